"""Which writers are known to have stored wrong statistics, and for which columns."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

_CREATED_BY = re.compile(rb"parquet-(mr|cpp-arrow|cpp)(?: version (\d{1,9})\.(\d{1,9}))?")


@dataclass(frozen=True)
class Writer:
    name: str = ""  # empty for one without known faults
    version: tuple[int, int] = (0, 0)
    kept_arrow_types: bool = False

    @staticmethod
    def of(footer: bytes) -> "Writer":
        """The writer's name is a footer's last string. To mistake another string for it costs only speed."""
        if not (found := _CREATED_BY.findall(footer)):
            return Writer()
        name, major, minor = found[-1]
        return Writer(name.decode(), (int(major or 0), int(minor or 0)), b"ARROW:schema" in footer)

    @property
    def is_recent(self) -> bool:
        """Say whether it is later than every known fault."""
        return not (self.name == "cpp" or self._before("cpp-arrow", 12, 0) or self._before("mr", 1, 10))

    def is_trusted(self, dtype: Any) -> bool:
        """Say whether the bounds and NULL counts of a column of this type can be relied on."""
        if isinstance(dtype, pl.BaseExtension):
            return self.is_trusted(dtype.ext_storage())
        if isinstance(dtype, pl.Struct):  # Polars also skips by the statistics of members
            return all(self.is_trusted(member.dtype) for member in dtype.fields)
        is_dictionary = isinstance(dtype, pl.Categorical | pl.Enum)
        is_bytes = is_dictionary or isinstance(dtype, pl.String | pl.Binary)
        # Values were compared as signed (PARQUET-686), and their bytes could be overwritten (PARQUET-251).
        if self._before("mr", 1, 10) or self._before("cpp", 1, 3):
            return not (is_bytes or dtype.is_unsigned_integer() or dtype.is_decimal())
        # Decimals were compared byte by byte, each as signed (PARQUET-1655). Arrow wrote "parquet-cpp" until 4.0.
        if dtype.is_decimal():
            return not (self.name == "cpp" or self._before("cpp-arrow", 4, 0))
        # Dictionary arrays got wrong bounds and NULL counts (ARROW-12513, Arrow's GH-15042 and GH-34106).
        if is_dictionary or (is_bytes and not self.kept_arrow_types):
            return not (self.name == "cpp" or self._before("cpp-arrow", 12, 0))
        return True

    def _before(self, name: str, major: int, minor: int) -> bool:
        return self.name == name and self.version < (major, minor)
