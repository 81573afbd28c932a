"""Settings of the server and the studio."""

import re
from dataclasses import dataclass

from planner.settings.registry import Setting

_NANOSECONDS = {
    "d|days?": 86_400 * 10**9,
    "h|hours?": 3600 * 10**9,
    "m|mins?|minutes?": 60 * 10**9,
    "|l|s|secs?|seconds?": 10**9,
    "ms|msecs?|milliseconds?": 10**6,
    "us|usecs?|microseconds?": 10**3,
    "ns|nsecs?|nanoseconds?": 1,
}


@dataclass(frozen=True)
class Seconds(Setting[int]):
    """A time with one of Hive's units, rounded down to whole seconds as in Hive."""

    @property
    def default_text(self) -> str:
        return f"{self.default}s"

    def _parse(self, text: str) -> object:
        for unit, nanoseconds in _NANOSECONDS.items():
            if match := re.fullmatch(rf"(-?\d{{1,19}})\s*(?:{unit})", text, re.IGNORECASE):
                return int(match[1]) * nanoseconds // 10**9
        raise ValueError("a whole number of seconds, or one with a unit such as 90s, 5m or 2h")


QUERY_TIMEOUT = Seconds(
    "hive.query.timeout.seconds", 0, "How long a statement may run on the server or in the studio. 0 means no limit."
)
