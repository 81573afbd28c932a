"""ORC, through Arrow. Stripes are skipped by their statistics and decoded side by side."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import polars as pl

from formats import types
from formats.conversion.conform import match_names, match_places, refuse_types
from formats.errors import FileError
from formats.interface import Condition, Demand, Encoding, Request, Split, WriteOptions
from formats.layout import DataFile
from formats.orc.batching import Batching, choose_batching, decoded_bytes
from formats.orc.footer import read_footer
from formats.orc.statistics import read_statistics
from formats.scanning.blocks import UNKNOWN, combine, keeps_values, may_match, split_between, with_distinct
from formats.scanning.sampling import sample_counts, scale_distinct
from formats.scanning.streaming import Piece, stream_splits, with_offset
from formats.statistics import ColumnStatistics, Statistics
from formats.types import Field
from formats.values.utf8 import encode

MATCHES_BY_NAME = True
_SAMPLE_ROWS = 4096
_TRANSACTIONAL = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"]


def split_points(file: DataFile, encoding: Encoding, max_bytes: int) -> Iterable[int]:
    return split_between(read_footer(file).stripe_offsets, file.size, max_bytes)


def scan(request: Request) -> pl.LazyFrame:
    splits = request.splits
    is_alone = request.demand is Demand.ALONE and len(splits) == 1 and splits[0].file.store.is_local
    # Many files are never decoded at once, so their footers can wait until each is reached.
    is_few = len(splits) == 1 or sum(split.length for split in splits) <= request.tuning.orc_small_files_bytes
    small = is_few and sum(decoded_size(request, split.file) for split in splits) <= request.tuning.orc_read_ahead_bytes
    return stream_splits(request, _pieces, is_alone and small, expands=not small)


def decoded_size(request: Request, file: DataFile) -> int:
    return int(decoded_bytes(file, frozenset(_find_columns(file, request.encoding, request.wanted).values())))


def summarize(request: Request) -> Statistics:
    files = [split.file for split in request.splits]
    counts = [read_footer(file).rows for file in files]
    rows = sum(counts)
    wanted = tuple(column for column in request.wanted if not types.is_complex(column.type))
    columns = {}
    if wanted and rows:
        largest = request.splits[counts.index(max(counts))]
        sampled, _, distinct = sample_counts(_sample, largest, request.encoding, wanted)
        for column in wanted:
            parts = [(_statistics(file, request.encoding, column), read_footer(file).rows) for file in files]
            known = combine(parts)
            if column.type in (types.STRING, types.TIMESTAMP):
                known = replace(known, low=None, high=None)
            guess = scale_distinct(*distinct[column.name], sampled, rows)
            columns[column.name] = with_distinct(known, column.type, rows, guess)
    return Statistics(rows, sum(file.size for file in files), True, columns)


def check(encoding: Encoding, writing: bool) -> None:
    if writing:
        refuse_types(encoding.columns, "ORC", types.VOID)


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    from formats.orc.writing import write_orc

    write_orc(batches, path, encoding, options)


def _find_columns(file: DataFile, encoding: Encoding, wanted: tuple[Field, ...]) -> Mapping[str, str]:
    names = list(read_footer(file).columns)
    if names == _TRANSACTIONAL and [column.name for column in encoding.columns][-1:] != ["row"]:
        raise FileError(f"{file.path} is a file of a transactional table, which is not supported. Export it with Hive.")
    unnamed = all(re.fullmatch(r"_col\d+", name) for name in names)
    if unnamed or encoding.is_set("orc.force.positional.evolution"):
        return match_places(wanted, encoding.columns, names)
    return match_names(wanted, names)


def _statistics(file: DataFile, encoding: Encoding, column: Field, stripe: int | None = None) -> ColumnStatistics:
    name = _find_columns(file, encoding, (column,)).get(column.name)
    if name is None or not keeps_values(read_footer(file).columns[name], column.type):
        return UNKNOWN
    return read_statistics(file, name, stripe)


def _pieces(request: Request, split: Split) -> Iterator[Piece]:
    footer = read_footer(split.file)
    sources = _find_columns(split.file, request.encoding, request.wanted)
    conditions = [condition for condition in request.conditions if not _has_invalid_text(condition)]
    names = {condition.column for condition in conditions}
    tested = [column for column in request.encoding.columns if column.name in names]
    start_small = request.demand is Demand.FIRST_ROWS and split is request.splits[0]
    for stripe in footer.stripes_in(split):
        offset, rows = footer.stripe_offsets[stripe], footer.stripe_rows[stripe]
        scope = stripe if rows < footer.rows else None
        known = {column.name: _statistics(split.file, request.encoding, column, scope) for column in tested}
        if may_match(known, rows, conditions):
            batching = choose_batching(split.file, stripe, frozenset(sources.values()), request.tuning, start_small)
            piece = _with_offsets(request, _read(split.file, stripe, request.wanted, sources, batching), offset)
            yield from (iter([batch]) for batch in piece) if batching.streamed else [piece]
            start_small = False


def _has_invalid_text(condition: Condition) -> bool:
    """The characters that stand for invalid bytes do not sort as those bytes did when the file was written."""
    values = condition.value if condition.operator == "in" else [condition.value]
    return any(isinstance(value, str) and not value.isascii() and encode(value) != value.encode() for value in values)


def _with_offsets(request: Request, batches: Piece, offset: int) -> Piece:
    return (with_offset(request, batch, offset) for batch in batches)


def _read(
    file: DataFile, stripe: int, wanted: tuple[Field, ...], sources: Mapping[str, str], batching: Batching
) -> Piece:
    if not wanted:  # counting rows needs no pyarrow
        rows = read_footer(file).stripe_rows[stripe]
        step = batching.rows if batching.streamed else max(rows, 1)
        return (pl.DataFrame(height=min(step, rows - start)) for start in range(0, rows or 1, step))
    from formats.orc.stripes import read_stripe

    return read_stripe(file, stripe, wanted, sources, batching)


def _sample(request: Request, split: Split) -> tuple[pl.DataFrame, float]:
    sources = _find_columns(split.file, request.encoding, request.wanted)
    rows = min(_SAMPLE_ROWS, choose_batching(split.file, 0, frozenset(sources.values()), request.tuning).rows)
    return next(_read(split.file, 0, request.wanted, sources, Batching(rows))), 0
