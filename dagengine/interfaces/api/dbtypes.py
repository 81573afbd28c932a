"""The constructors and type objects that PEP 249 asks for."""

import re
from datetime import date, datetime, time


class _Types:
    """Equals the type code, in a cursor's description, of any of its types."""

    def __init__(self, names: str) -> None:
        self._names = names.split()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and re.split(r"[(< ]", other)[0] in self._names)

    def __hash__(self) -> int:
        return id(self)


STRING = _Types("string varchar char")
BINARY = _Types("binary")
NUMBER = _Types("tinyint smallint int bigint float double decimal")
DATETIME = _Types("date timestamp")
ROWID = _Types("")

Binary = bytes
Date = date
Time = time
Timestamp = datetime
DateFromTicks = date.fromtimestamp
TimestampFromTicks = datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> time:
    return datetime.fromtimestamp(ticks).time()
