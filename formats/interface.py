"""What every file format and every row SerDe implements, and what each is handed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Protocol

import polars as pl

from formats.layout import DataFile
from formats.statistics import Statistics
from formats.table import Partition, Storage
from formats.tuning import DEFAULT_TUNING, FormatTuning
from formats.types import Field

FILE_NAME = "input__file__name"
OFFSET = "block__offset__inside__file"
DEFAULT_ROOM = 1 << 27


@dataclass(frozen=True)
class Split:
    """A byte range of a file. It holds the lines, row groups, stripes or blocks that start inside it."""

    partition: Partition
    file: DataFile
    start: int
    length: int

    @property
    def end(self) -> int:
        return self.start + self.length


@dataclass(frozen=True)
class Condition:
    """A hint that only rows with `column operator value` matter. The caller still filters."""

    column: str
    operator: str  # =, <, <=, >, >= or in
    value: Any  # in the form of a literal; several for `in`


@dataclass(frozen=True)
class Encoding:
    """How a directory's rows are stored."""

    columns: tuple[Field, ...]
    storage: Storage
    properties: Mapping[str, str] = field(hash=False)  # the SerDe's and the table's together

    def is_set(self, name: str, default: bool = False) -> bool:
        return self.properties.get(name, str(default)).lower() == "true"


class Demand(Enum):
    """How a scan's rows are wanted, which decides the size of its batches."""

    FIRST_ROWS = "a LIMIT or a client awaits them, so batches start small"
    STREAM = "all rows, beside those of other scans"
    ALONE = "all rows and no other scan's, so that one piece may be decoded at once and held"


@dataclass(frozen=True, eq=False)
class Request:
    """One scan of splits that share an encoding."""

    splits: Sequence[Split]
    encoding: Encoding
    wanted: tuple[Field, ...]  # some of the encoding's columns
    conditions: Sequence[Condition] = ()
    constants: pl.DataFrame = field(default_factory=pl.DataFrame)  # a row per split, to repeat beside its rows
    offsets: bool = False  # whether to add the column OFFSET
    demand: Demand = Demand.STREAM
    room: float = DEFAULT_ROOM  # bytes that may be decoded in one piece
    tuning: FormatTuning = DEFAULT_TUNING

    @property
    def schema(self) -> dict[str, pl.DataType]:
        stored = {column.name: column.type.dtype for column in self.wanted}
        return {**stored, **({OFFSET: pl.Int64()} if self.offsets else {}), **self.constants.schema}


@dataclass(frozen=True)
class WriteOptions:
    """The session's settings that shape a written file. A table's own properties come first."""

    codec: str | None = None  # the Hadoop codec of text, SequenceFile and RCFile output; None leaves it plain
    avro_codec: str = "null"
    orc_codec: str = "zlib"
    parquet_codec: str = "snappy"
    extension: str = ""
    room: float = float("inf")  # bytes of rows that the writing task may hold
    threads: int = 0  # that may encode one file; 0 for one on each core
    tuning: FormatTuning = DEFAULT_TUNING


class Format(Protocol):
    """A file format. Each is a module with these names."""

    MATCHES_BY_NAME: bool  # files name their columns, so a partition's older schema plays no part

    def split_points(self, file: DataFile, encoding: Encoding, max_bytes: int) -> Iterable[int]:
        """Give the offsets, in order and from 0, at which the file's splits start."""

    def scan(self, request: Request) -> pl.LazyFrame:
        """Give the rows in split order, with the columns of `request.schema`."""

    def summarize(self, request: Request) -> Statistics:
        """Describe the whole files of the request, cheaply."""

    def check(self, encoding: Encoding, writing: bool) -> None:
        """Raise StorageError if the encoding cannot work."""

    def write(self, batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
        """Write one file, which is valid even without rows."""


class RowSerDe(Protocol):
    """Turns the records of a text file or SequenceFile into rows. Each is a module with these names."""

    RECORD: pl.DataType  # String or Binary

    def decode(self, records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame: ...

    def encode(self, rows: pl.DataFrame, encoding: Encoding) -> pl.Series: ...

    def check(self, encoding: Encoding, writing: bool) -> None: ...
