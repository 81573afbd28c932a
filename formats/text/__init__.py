"""Text files: one record per line, or per delimiter that a setting gives, decoded by any row SerDe."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate

import polars as pl

from formats import filesystem
from formats.binary.compression import codec_named, codec_of_file
from formats.errors import DataError, FileError, reading
from formats.interface import OFFSET, Demand, Encoding, Request, Split, WriteOptions
from formats.layout import DataFile
from formats.parallel import encode_in_parallel
from formats.registry import TEXT, check_row_serde, row_serde
from formats.scanning.sampling import SAMPLE_BYTES, summarize_sample, with_ranges
from formats.scanning.streaming import Piece, add_columns, stream, stream_splits
from formats.serdes import charset, delimited
from formats.serdes.delimiters import delimiter_byte, delimiters_of
from formats.serdes.fields import parse_lazily
from formats.serdes.lines import join_lines, split_lines
from formats.serdes.plain import Bulk, decode_plain
from formats.statistics import Statistics
from formats.table import Storage
from formats.text.lines import block_count, count_in_place, count_lines, line_count, read_blocks, unify_line_ends
from formats.text.records import delimiter_of, read_records
from formats.types import STRING, Field, is_complex, is_text
from formats.values import utf8

MATCHES_BY_NAME = False
check = check_row_serde
_TYPICAL_COMPRESSION = 4


@dataclass(frozen=True)
class _Block:
    place: int  # of its split in the request
    offset: int
    data: bytes


def split_points(file: DataFile, encoding: Encoding, max_bytes: int) -> Iterable[int]:
    if codec_of_file(file.path) or line_count(encoding, "footer") or delimiter_of(encoding):
        return [0]
    return range(0, file.size, max_bytes)


def scan(request: Request) -> pl.LazyFrame:
    if delimiter_of(request.encoding):
        return stream_splits(request, _record_pieces)
    late, at_once = _parsed_late(request), request.demand is Demand.ALONE and _is_one_piece(request)
    if not late:
        return stream(request, _pieces, at_once)
    texts = tuple(Field(column.name, STRING) if column.name in late else column for column in request.wanted)
    frame, delimiters = stream(replace(request, wanted=texts), _pieces, at_once), delimiters_of(request.encoding)
    stages = [[late.pop(each.column)] for each in request.conditions if each.column in late]
    for columns in filter(None, [*stages, list(late.values())]):
        frame = parse_lazily(frame, columns, delimiters, _size(request) >= request.tuning.text_bulk_bytes)
    return frame


def summarize(request: Request) -> Statistics:
    if delimiter_of(request.encoding):
        return summarize_sample(request, _record_sample)
    statistics = summarize_sample(request, _sample)
    first, last = request.splits[0], request.splits[-1]
    is_small = statistics.file_bytes < request.tuning.text_batch_bytes
    if is_small or codec_of_file(first.file.path) or codec_of_file(last.file.path):
        return statistics
    # Both ends, since a column may rise or fall through the files.
    tail = min(last.length, SAMPLE_BYTES)
    ends = replace(first, length=min(first.length, SAMPLE_BYTES)), replace(last, start=last.end - tail, length=tail)
    return with_ranges(statistics, _sample, ends, request)


def write(batches: Iterable[pl.DataFrame], path: str, encoding: Encoding, options: WriteOptions) -> None:
    codec = codec_named(options.codec) if options.codec else None
    ending = utf8.encode(delimiter_byte(encoding.properties.get("line.delim"), ord("\n")))

    def encode(batch: pl.DataFrame) -> bytes:
        data = _encode(batch, encoding) if ending == b"\n" else _encode_records(batch, encoding, ending)
        return codec.compress(data) if codec else data

    with filesystem.open_output(path) as sink:
        sink.writelines(encode_in_parallel(encode, batches, options))


def encode_rows(frame: pl.DataFrame, columns: Sequence[Field], storage: Storage) -> bytes:
    """Give the lines of a frame whose columns are taken by position, as for a script's input."""
    return _encode(frame, Encoding(tuple(columns), storage, storage.properties))


def decode_rows(data: bytes, columns: Sequence[Field], storage: Storage) -> pl.DataFrame:
    """Give the rows of whole lines, as for a script's output."""
    if not data:
        return pl.DataFrame(schema={column.name: column.type.dtype for column in columns})
    return _decode(unify_line_ends(data), Encoding(tuple(columns), storage, storage.properties), columns)


def _encode(rows: pl.DataFrame, encoding: Encoding) -> bytes:
    if _is_delimited(encoding) and (data := delimited.encode_plain(rows, encoding)) is not None:
        return charset.from_utf8(data, encoding)
    records = row_serde(encoding.storage).encode(rows, encoding)
    if records.dtype == pl.String:
        return charset.from_utf8(join_lines(records), encoding)
    if (records.bin.contains(b"\n") | records.bin.contains(b"\r")).any():
        raise DataError("A binary row holds a line end, so a text file would lose it. Use STORED AS SEQUENCEFILE.")
    return b"\n".join([*records, b""])


def _encode_records(rows: pl.DataFrame, encoding: Encoding, ending: bytes) -> bytes:
    records = charset.encode_records(row_serde(encoding.storage).encode(rows, encoding), encoding)
    return ending.join([*records, b""])


def _decode(data: bytes, encoding: Encoding, wanted: Sequence[Field], bulk: Bulk | None = None) -> pl.DataFrame:
    if not wanted:
        checked = _checks_lines(encoding)
        return pl.DataFrame(height=len(_decode(data, encoding, encoding.columns[:1])) if checked else count_lines(data))
    serde = row_serde(encoding.storage)
    if pl.Binary == serde.RECORD:
        return serde.decode(pl.Series(data.splitlines(), dtype=pl.Binary), encoding, wanted)
    # Polars checks UTF-8 itself, and sooner. Only the first bytes, from which it guesses at compression, must be safe.
    if _is_delimited(encoding) and charset.charset_of(encoding) == "utf-8" and data[:4].isascii():
        with suppress(pl.exceptions.ComputeError):
            if (rows := decode_plain(data, encoding, wanted, bulk)) is not None:
                return rows
    data = charset.to_utf8(data, encoding)
    if _is_delimited(encoding) and (rows := decode_plain(data, encoding, wanted, bulk)) is not None:
        return rows
    return serde.decode(split_lines(data), encoding, wanted)


def _checks_lines(encoding: Encoding) -> bool:
    """Say whether a line can be at fault, so that even a count must decode it."""
    return encoding.storage.serde.endswith("JsonSerDe")


def _is_delimited(encoding: Encoding) -> bool:
    return encoding.storage.serde == TEXT.serde


def _parsed_late(request: Request) -> dict[str, Field]:
    """Parsing costs as much as splitting, so all columns but the first condition's wait for the filters before them."""
    is_large = _size(request) >= request.tuning.text_batch_bytes
    if not (request.conditions and is_large and _is_delimited(request.encoding)):
        return {}
    if delimiters_of(request.encoding).escape is not None:
        return {}
    parsed = (each for each in request.wanted if not (is_text(each.type) or is_complex(each.type)))
    return {each.name: each for each in parsed if each.name != request.conditions[0].column}


def _size(request: Request) -> int:
    return sum(split.length for split in request.splits)


def _is_quick(request: Request, split: Split) -> bool:
    """Say whether a split reads so quickly that a small block would cost less than Polars' plan for it."""
    return _is_delimited(request.encoding) and split.file.store.is_local and not codec_of_file(split.file.path)


def _is_one_piece(request: Request) -> bool:
    first, *others = request.splits
    return not others and _is_quick(request, first) and block_count(first, request.tuning) == 1


def _pieces(request: Request) -> Iterator[Piece]:
    held: list[_Block] = []
    size, awaited = 0, request.demand is Demand.FIRST_ROWS
    bulk = Bulk() if _size(request) >= request.tuning.text_bulk_bytes else None
    only_counts = not (request.schema or _checks_lines(request.encoding))
    for place, split in enumerate(request.splits):
        with reading(split.file.path):
            if only_counts and (count := count_in_place(split, request.encoding, request.tuning)):
                yield iter([pl.DataFrame(height=count)])
                continue
            start_small = awaited or not _is_quick(request, split)
            for offset, data in read_blocks(split, request.encoding, request.tuning, start_small=start_small):
                held.append(_Block(place, offset, data))
                size += len(data)
                enough = request.tuning.text_batch_bytes if start_small else request.tuning.text_large_batch_bytes
                if size >= enough or offset + len(data) < split.end:
                    yield _piece(request, held, bulk)
                    held, size, awaited = [], 0, False
    if held:
        yield _piece(request, held, bulk)


def _piece(request: Request, blocks: Sequence[_Block], bulk: Bulk | None) -> Piece:
    texts = [unify_line_ends(block.data) for block in blocks]
    try:
        with reading(request.splits[blocks[0].place].file.path):
            data = b"".join(texts)
            is_large = len(data) >= request.tuning.text_batch_bytes
            rows = _decode(data, request.encoding, request.wanted, bulk if is_large else None)
    except FileError:
        if len(blocks) > 1:
            for block in blocks:
                list(_piece(request, [block], None))  # raises with the name of the file at fault
        raise
    extra = []
    if request.offsets:
        starts = [accumulate(map(len, each.data.splitlines(True)[:-1]), initial=each.offset) for each in blocks]
        extra.append(pl.Series(OFFSET, [start for block in starts for start in block], pl.Int64))
    if len(blocks) == 1:
        extra += [column.new_from_index(blocks[0].place, rows.height) for column in request.constants]
    elif request.constants.width:
        counts = pl.DataFrame({"place": [each.place for each in blocks], "rows": [text.count(b"\n") for text in texts]})
        extra.extend(request.constants[counts.select(pl.col("place").repeat_by("rows").explode()).to_series()])
    yield add_columns(rows, extra)


def _record_pieces(request: Request, split: Split) -> Iterator[Piece]:
    def piece(batch: pl.DataFrame) -> Piece:
        rows = _decode_records(batch["record"], request.encoding, request.wanted)
        yield add_columns(rows, [batch[OFFSET]] if request.offsets else [])

    return map(piece, read_records(split.file, request.encoding, request.tuning))


def _decode_records(records: pl.Series, encoding: Encoding, wanted: Sequence[Field]) -> pl.DataFrame:
    if not wanted:
        if _checks_lines(encoding):
            _decode_records(records, encoding, encoding.columns[:1])
        return pl.DataFrame(height=len(records))
    serde = row_serde(encoding.storage)
    records = charset.decode_records(records, encoding) if pl.String == serde.RECORD else records
    return serde.decode(records, encoding, wanted)


def _record_sample(request: Request, split: Split) -> tuple[pl.DataFrame, float]:
    if (batch := next(read_records(split.file, request.encoding, request.tuning), None)) is None:
        return pl.DataFrame(), split.length
    size = batch[OFFSET][-1] + len(batch["record"][-1])
    taken = (
        split.length if size < SAMPLE_BYTES else size / (_TYPICAL_COMPRESSION if codec_of_file(split.file.path) else 1)
    )
    return _decode_records(batch["record"], request.encoding, request.wanted), taken


def _sample(request: Request, split: Split) -> tuple[pl.DataFrame, float]:
    _, data = next(read_blocks(split, request.encoding, request.tuning, start_small=True), (0, b""))
    if not data:
        return pl.DataFrame(), split.length
    whole = len(data) < SAMPLE_BYTES // 2
    data = data[: data.find(b"\n", SAMPLE_BYTES) + 1 or None]
    taken = split.length if whole else len(data) / (_TYPICAL_COMPRESSION if codec_of_file(split.file.path) else 1)
    if not request.wanted:
        return pl.DataFrame(height=len(data.splitlines())), taken
    return _decode(unify_line_ends(data), request.encoding, request.wanted), taken
