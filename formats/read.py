"""Cuts a table's files into splits, and reads splits as one lazy frame, whatever their formats and schemas."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import polars as pl

from formats import filesystem
from formats.conversion.conform import evolve, named, project
from formats.errors import FileError, OutageError, RereadError, reading
from formats.interface import DEFAULT_ROOM, FILE_NAME, OFFSET, Condition, Demand, Encoding, Request, Split
from formats.layout import DataFile, Listing
from formats.registry import AVRO, ORC, encoding_of, reader_for
from formats.scanning.sampling import sample_files
from formats.scanning.zones import machine_zone
from formats.statistics import Statistics
from formats.table import DEFAULT_PARTITION, Partition, Table
from formats.tuning import DEFAULT_TUNING, FormatTuning
from formats.types import STRING, Field
from formats.values.convert import convert


def make_splits(table: Table, partition: Partition, files: Iterable[DataFile], max_bytes: int) -> list[Split]:
    """Cut files, in order, into splits of about `max_bytes`, as far as their format allows. Empty files give none."""
    splits = []
    for file in files:
        if file.size > max_bytes:
            with reading(file.path):
                starts = reader_for(partition.storage).split_points(file, encoding_of(table, partition), max_bytes)
                splits += [Split(partition, file, start, end - start) for start, end in pairwise([*starts, file.size])]
        elif file.size:
            splits.append(Split(partition, file, 0, file.size))
    return splits


def whole_files(listings: Iterable[Listing]) -> list[Split]:
    """Give one split for each file that is not empty."""
    return [Split(partition, file, 0, file.size) for partition, files in listings for file in files if file.size]


def read_splits(
    table: Table,
    splits: Sequence[Split],
    columns: Sequence[str],
    conditions: Sequence[Condition] = (),
    demand: Demand = Demand.ALONE,
    room: float = DEFAULT_ROOM,
    tuning: FormatTuning = DEFAULT_TUNING,
) -> pl.LazyFrame:
    """Give the rows in split order and in the table's types.

    `columns` may name partition columns, FILE_NAME and OFFSET. With none, the frame still has its height.
    A block of rows that decodes to more than `room` bytes is read in parts.
    """
    alike = groupby(_merge_adjacent(splits), lambda split: (split.partition.storage, split.partition.columns))
    runs = [list(run) for _, run in alike]
    if demand is Demand.ALONE and len(runs) > 1:
        demand = Demand.STREAM
    frames = [_read_same_format(table, run, columns, conditions, demand, room, tuning) for run in runs]
    if not frames:
        dtypes = {column.name: column.type.dtype for column in table.columns + table.partition_columns}
        dtypes |= {FILE_NAME: pl.String(), OFFSET: pl.Int64()}
        return pl.LazyFrame(schema={name: dtypes[name] for name in columns})
    return frames[0] if len(frames) == 1 else pl.concat(frames)


def first_rows(table: Table, listings: Sequence[Listing], columns: Sequence[str], most: int) -> pl.DataFrame:
    splits = whole_files(listings)
    try:
        return read_splits(table, splits, columns, demand=Demand.FIRST_ROWS).head(most).collect()
    except pl.exceptions.PolarsError as error:
        raise explain_failure(table, splits, error) or error from None


def read_statistics(
    table: Table, partition: Partition, files: Sequence[DataFile], columns: Sequence[str]
) -> Statistics:
    """Describe files from their footers or a small sample. Columns that the files do not store are left out."""
    if not (splits := whole_files([(partition, files)])):
        return Statistics(0, 0, exact=True)
    encoding = encoding_of(table, partition)
    sources = _stored_columns(table, encoding, columns)
    request = Request(splits, encoding, tuple(stored for column, stored in sources if stored and _same(stored, column)))
    return reader_for(partition.storage).summarize(request)


def external_dependencies(table: Table, partitions: Sequence[Partition]) -> list[str | None]:
    """Give what else decoded values depend on, besides the files and the DDL: the time zone and Avro schemas."""
    found: list[str | None] = [machine_zone()]
    for partition in {each.storage: each for each in partitions if each.storage.serde == AVRO.serde}.values():
        from formats.avro.schema import declared_schema

        found.append(declared_schema(encoding_of(table, partition).properties))
    return found


def decoded_bytes(table: Table, splits: Sequence[Split], columns: Sequence[str]) -> int:
    """Estimate the memory that these columns take, where the files tell. Only ORC and Parquet files do."""
    filled = [split for split in splits if split.length and (_is_parquet(split) or _is_orc(split))]
    if not filled:
        return 0

    def size(split: Split) -> int:
        if _is_parquet(split):
            from formats.parquet.sizes import decoded_size
        else:
            from formats.orc import decoded_size

        encoding = encoding_of(table, split.partition)
        wanted = tuple(stored for _, stored in _stored_columns(table, encoding, columns) if stored)
        return decoded_size(Request([split], encoding, wanted), split.file) * split.length // split.file.size

    sampled = sample_files(filled)
    sizes = [size(split) for split in filled if split.file in sampled]
    return sum(sizes) * len(filled) // max(len(sizes), 1)


def partition_values(columns: Sequence[Field], texts: Sequence[Sequence[str]]) -> pl.DataFrame:
    """Give a row for each partition, typed as a scan gives its values. `texts` has the values of each column."""
    return pl.DataFrame([_partition_column(column, values) for column, values in zip(columns, texts, strict=True)])


def explain_failure(table: Table, splits: Sequence[Split], error: BaseException) -> FileError | None:
    """After Polars failed in a pipeline that scans these splits, find the file at fault, if any."""
    if isinstance(error, FileError):
        return error
    try:
        changed = choose_readers(table, splits, suspect="parquet:" in str(error))
    except FileError as found:
        return found
    if not changed:
        return None
    return RereadError(
        f"Cannot read {changed[0].path} with the usual Parquet reader. Run the statement again in this session, "
        "or save its rows with CREATE TABLE AS: both use the other reader."
    )


def choose_readers(table: Table, splits: Sequence[Split], suspect: bool = False) -> list[DataFile]:
    """Try each Parquet split with Polars' reader. Switch the files that fail to Arrow's, and return them.

    With `suspect`, Polars' reader has just failed, so a file that it is not tried on here counts as failing.
    The other formats are decoded by Python callbacks, which name a bad file themselves.
    """
    from formats.parquet import scans_in_place
    from formats.parquet.footer import leave_to_arrow

    def read_through(split: Split) -> None:
        with reading(split.file.path):
            read_splits(table, [split], [column.name for column in table.columns]).sink_batches(lambda batch: None)

    changed = []
    for split in filter(_is_parquet, splits):
        encoding = encoding_of(table, split.partition)
        if scans_in_place(Request([split], encoding, encoding.columns), split.file):
            try:
                read_through(split)
                continue
            except OutageError:
                raise
            except FileError:
                leave_to_arrow(split.file)
            read_through(split)
        elif suspect:
            leave_to_arrow(split.file)
        else:
            continue
        changed.append(split.file)
    return changed


def _is_parquet(split: Split) -> bool:
    return "parquet" in split.partition.storage.input_format


def _is_orc(split: Split) -> bool:
    return split.partition.storage.input_format == ORC.input_format


def _read_same_format(
    table: Table,
    splits: Sequence[Split],
    columns: Sequence[str],
    conditions: Sequence[Condition],
    demand: Demand,
    room: float,
    tuning: FormatTuning,
) -> pl.LazyFrame:
    encoding = encoding_of(table, splits[0].partition)
    sources = _stored_columns(table, encoding, columns)
    wanted = tuple(stored for _, stored in sources if stored)
    constants = _constants(table, splits, columns)
    reader = reader_for(encoding.storage)
    reader.check(encoding, False)
    request = Request(splits, encoding, wanted, conditions, constants, OFFSET in columns, demand, room, tuning)
    frame = reader.scan(request)
    changed = {
        column.name: evolve(named(stored.name), stored.type, column.type) if stored else pl.lit(None, column.type.dtype)
        for column, stored in sources
        if not (stored and _same(stored, column))
    }
    if not changed and list(request.schema) == list(columns):
        return frame
    return project(frame, changed, columns)


def _same(stored: Field, column: Field) -> bool:
    return stored is column or (stored.name == column.name and stored.type == column.type)


def _stored_columns(table: Table, encoding: Encoding, names: Sequence[str]) -> list[tuple[Field, Field | None]]:
    """Pair the named columns of the table with those in the same place of a partition's schema."""
    stored = encoding.columns
    return [
        (column, stored[place] if place < len(stored) else None)
        for place, column in enumerate(table.columns)
        if column.name in names
    ]


def _constants(table: Table, splits: Sequence[Split], names: Sequence[str]) -> pl.DataFrame:
    """Give the partition values and file name of each split."""
    columns = [
        _partition_column(column, [split.partition.values[place] for split in splits])
        for place, column in enumerate(table.partition_columns)
        if column.name in names
    ]
    if FILE_NAME in names:
        columns.append(pl.Series(FILE_NAME, [filesystem.uri(split.file.path) for split in splits]))
    return pl.DataFrame(columns)


def _partition_column(column: Field, values: Sequence[str]) -> pl.Series:
    if column.type == STRING:  # Hive shows the default partition's name
        return pl.Series(column.name, values, pl.String)
    texts = pl.DataFrame(
        {"text": [None if each == DEFAULT_PARTITION else each for each in values]}, {"text": pl.String}
    )
    return texts.select(convert(pl.col("text"), STRING, column.type).alias(column.name)).to_series()


def _merge_adjacent(splits: Sequence[Split]) -> Iterator[Split]:
    current = None
    for split in splits:
        if current and current.end == split.start and current.file == split.file:
            current = replace(current, length=current.length + split.length)
            continue
        if current:
            yield current
        current = split
    if current:
        yield current
