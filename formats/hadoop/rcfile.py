"""RCFile: groups of rows, each stored column by column, as text (ColumnarSerDe) or as LazyBinary values."""

from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO

import numpy as np
import polars as pl

from formats import types
from formats.binary import cells
from formats.binary.cells import Cells
from formats.binary.compression import codec_named
from formats.binary.synced import SyncedReader
from formats.conversion.arrow import Numbers
from formats.conversion.conform import frame_of, refuse_types
from formats.errors import DataError
from formats.hadoop import rcfile_groups, writables
from formats.hadoop.binary_reading import decode_values
from formats.hadoop.binary_writing import encode_values
from formats.hadoop.writables import Buffer, FileHeader
from formats.interface import Encoding, Request, WriteOptions
from formats.registry import COLUMNAR_SERDE
from formats.scanning.streaming import Piece, with_offset
from formats.serdes import delimited
from formats.serdes.delimiters import delimiters_of
from formats.serdes.fields import format_field, hide_escaped, parse_fields
from formats.types import Field, HiveType
from formats.values import utf8

MATCHES_BY_NAME = False
_EMPTY_STRING = b"\xbf"  # in binary columns, where no bytes mean NULL


def check(encoding: Encoding, writing: bool) -> None:
    if encoding.storage.serde == COLUMNAR_SERDE:
        delimited.check(encoding, writing)
    else:
        refuse_types(encoding.columns, "A binary RCFile", types.VOID)


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    groups = (group for batch in batches for group in _encode_groups(batch, encoding))
    rcfile_groups.write_groups(groups, path, options.codec, {rcfile_groups.COLUMN_COUNT: str(len(encoding.columns))})


def null_value(encoding: Encoding) -> bytes:
    return cells.to_bytes(_encode(pl.Series([None], dtype=pl.String), Field("null", types.STRING), encoding))


def _encode_groups(batch: pl.DataFrame, encoding: Encoding) -> Iterator[rcfile_groups.Group]:
    columns = [_encode(values, column, encoding) for values, column in zip(batch, encoding.columns, strict=True)]
    size = sum(int(cells.sizes(column).sum()) for column in columns)
    step = -(-batch.height // (size // rcfile_groups.GROUP_BYTES + 1))
    for start in range(0, batch.height, step):
        parts = [column[start : start + step] for column in columns]
        yield rcfile_groups.Group(
            len(parts[0]),
            [rcfile_groups.Column(cells.to_bytes(part), _encode_sizes(cells.sizes(part))) for part in parts],
        )


def _encode(values: pl.Series, column: Field, encoding: Encoding) -> Cells:
    if encoding.storage.serde == COLUMNAR_SERDE:
        texts = values.to_frame().select(format_field(pl.nth(0), column.type, delimiters_of(encoding)))
        return cells.from_series(texts.to_series())
    if column.type == types.BINARY and (values.alias("").bin.size() == 0).any():
        raise DataError(f"A binary RCFile cannot tell the empty value in {column.name} from NULL. Use ORC instead.")
    encoded = encode_values(values, column.type, with_length=False)
    if column.type == types.STRING and (empty := (values == "").fill_null(False).to_numpy()).any():
        return cells.join(encoded, cells.from_sizes(_EMPTY_STRING * int(empty.sum()), empty.astype(np.int64)))
    return encoded


def _encode_sizes(sizes: Numbers) -> bytes:
    """A size that repeats is followed by the complement of its number of repeats."""
    firsts = np.flatnonzero(np.diff(sizes, prepend=-1))
    pairs = np.column_stack([sizes[firsts], ~(np.diff(firsts, append=len(sizes)) - 1)]).ravel()
    return cells.to_bytes(writables.vint_cells(pairs[pairs != -1]))


def _decode_sizes(data: bytes, rows: int) -> Numbers:
    numbers = Buffer(data).all_vints()
    repeats = numbers < 0
    counts = np.where(repeats, ~numbers, 1)
    if counts.sum() != rows:
        raise ValueError("a column has the wrong number of values")
    return np.repeat(np.where(repeats, np.roll(numbers, 1), numbers), counts)


def _decode(request: Request, header: FileHeader, data: bytes, offset: int) -> Piece:
    expand = codec_named(header.codec).decompress if header.codec else bytes
    places = {column.name: place for place, column in enumerate(request.encoding.columns)}
    source = BytesIO(data)
    for start, (rows, stored) in rcfile_groups.read_groups(source, header, len(data)):
        if not header.codec and source.tell() == len(data):
            _check_tail(stored, rows, request.encoding)
        columns = []
        for column in request.wanted:
            if places[column.name] < len(stored) and stored[places[column.name]].sizes:
                body, sizes = stored[places[column.name]]
                values = _decode_column(Buffer(expand(body)), _decode_sizes(sizes, rows), column, request.encoding)
            else:
                values = pl.Series(dtype=column.type.dtype).clear(rows)
            columns.append(values.alias(column.name))
        yield with_offset(request, frame_of(columns, rows), offset + start)


def _check_tail(stored: Sequence[tuple[bytes, bytes]], rows: int, encoding: Encoding) -> None:
    """Look for zeros where a crash lost the end of a file. With no checksum, only values that cannot be show it."""
    for place, (body, sizes) in reversed(list(enumerate(stored))):
        intact = len(body.rstrip(b"\0"))
        if intact < len(body) and place < len(encoding.columns):
            lengths = _decode_sizes(sizes, rows)
            zeroed = lengths[(np.cumsum(lengths) - lengths >= intact) & (lengths > 0)]
            if _cannot_be_zeros(set(zeroed.tolist()), encoding.columns[place].type, encoding):
                raise ValueError("it ends in zeros where values should be")
        if intact:
            return


def _cannot_be_zeros(lengths: set[int], hive_type: HiveType, encoding: Encoding) -> bool:
    """Say whether values of these lengths, all of whose bytes are zero, must be damaged."""
    if types.is_text(hive_type):
        return len(lengths) > 1  # a field of fixed width may be filled with NUL
    if encoding.storage.serde == COLUMNAR_SERDE:
        return bool(lengths) and not (types.is_complex(hive_type) or hive_type == types.BINARY)
    is_variable = hive_type in (types.INT, types.BIGINT, types.DATE) or isinstance(hive_type, types.DecimalType)
    return is_variable and bool(lengths - {1})


def _decode_column(buffer: Buffer, sizes: Numbers, column: Field, encoding: Encoding) -> pl.Series:
    ends = np.cumsum(sizes)
    starts = ends - sizes
    if encoding.storage.serde == COLUMNAR_SERDE:
        delimiters = delimiters_of(encoding)
        texts = hide_escaped(utf8.decode_series(buffer.slices(starts, ends)), delimiters)
        return parse_fields(texts.to_frame("text").lazy(), {"text": column}, delimiters)["text"]
    if column.type == types.STRING:
        ends = ends - ((sizes == 1) & (buffer.signed[starts].view(np.uint8) == _EMPTY_STRING[0]))
    return decode_values(buffer, (starts, ends, sizes > 0), column.type)


_READER = SyncedReader(rcfile_groups.read_header, _decode)
split_points, scan, summarize = _READER.split_points, _READER.scan, _READER.summarize
