"""Reads a split of a text file as blocks of whole lines, which end in LF, CRLF or a bare CR."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from math import ceil
from mmap import ACCESS_READ, mmap
from typing import BinaryIO

import polars as pl

from formats.binary.compression import codec_of_file
from formats.errors import StorageError
from formats.interface import Encoding, Split
from formats.layout import DataFile
from formats.serdes.lines import looks_special
from formats.tuning import FormatTuning

Blocks = Iterator[tuple[int, bytes]]  # each with its offset in the uncompressed file

_POLARS_COUNT_BYTES = 1 << 17  # Python counts less sooner than Polars starts


def line_count(encoding: Encoding, end: str) -> int:
    """Give how many lines of each file are its "header" or "footer"."""
    name = f"skip.{end}.line.count"
    text = encoding.properties.get(name, "0").strip()
    if not (text.isascii() and text.isdigit()):
        raise StorageError(f"The table property {name} must be a number of lines, not '{text}'.")
    return int(text)


def read_blocks(split: Split, encoding: Encoding, tuning: FormatTuning, *, start_small: bool) -> Blocks:
    """With `start_small`, the first rows come at once. A compressed file always starts so."""
    start = split.start
    if header := line_count(encoding, "header"):
        start = max(start, _end_of_lines(_blocks(split, 0, split.file.size, True, tuning), header))
    blocks = _blocks(split, start, split.end, start_small, tuning)
    footer = line_count(encoding, "footer")
    for offset, data in _without_footer(blocks, footer) if footer else blocks:
        if offset == 0 and data.startswith(BOM_UTF8):
            data = data[len(BOM_UTF8) :]
        if data:
            yield offset, data


def read_pieces(file: DataFile, tuning: FormatTuning) -> Iterator[bytes]:
    """Give a file's uncompressed bytes in pieces of bounded size, which may end anywhere."""
    codec = codec_of_file(file.path)
    with file.open() as source:
        yield from codec.expand(source) if codec else iter(partial(source.read, tuning.text_first_bytes), b"")


def block_count(split: Split, tuning: FormatTuning) -> int:
    """Give how many blocks a plain file's split has, unless they start small. A short rest is not worth one."""
    return max(1, split.length // tuning.text_block_bytes)


def unify_line_ends(data: bytes) -> bytes:
    """End every line, the last too, with LF."""
    if b"\r" in data:
        has_bare = re.search(rb"\r(?!\n)", data)  # without one, the far quicker search for single bytes will do
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if has_bare else data.replace(b"\r", b"")
    return data if data.endswith(b"\n") else data + b"\n"


def count_lines(data: bytes) -> int:
    if len(data) < _POLARS_COUNT_BYTES or looks_special(data) or not data.isascii():
        return data.count(b"\n")
    return int(pl.scan_lines(data).select(pl.len()).collect().item())


def count_in_place(split: Split, encoding: Encoding, tuning: FormatTuning) -> int | None:
    """Count a large local file's lines without copying it, or give None unless it is plain and they all end in LF."""
    file = split.file
    if split.length < max(file.size, tuning.text_block_bytes) or not file.store.is_local or codec_of_file(file.path):
        return None
    if line_count(encoding, "header") or line_count(encoding, "footer"):
        return None
    with file.open() as source, mmap(source.fileno(), 0, access=ACCESS_READ) as data:
        head = data[:4]  # from which Polars guesses at compression
        if len(data) != file.size or not head.isascii() or looks_special(head) or data.find(b"\r") >= 0:
            return None
        lines = pl.scan_csv(source, has_header=False, quote_char=None, schema={"line": pl.String})
        return int(lines.select(pl.len()).collect().item())


def _blocks(split: Split, start: int, end: int, start_small: bool, tuning: FormatTuning) -> Blocks:
    """Give the lines that start in a range. A compressed file has one split, and is read to its end."""
    codec = codec_of_file(split.file.path)
    with split.file.open() as source:
        if codec:
            for offset, data in _cut_after_lines(codec.expand(source), tuning):
                yield max(offset, start), data[max(0, start - offset) :]
            return
        largest = ceil(split.length / block_count(split, tuning))
        size = tuning.text_first_bytes if start_small else largest
        position = _next_line(source, start, tuning)
        while position < end:
            stop = min(position + size, end)
            stop = stop if stop == split.file.size else _next_line(source, stop, tuning)
            source.seek(position)
            if not (data := source.read(stop - position)):
                raise EOFError("it has shrunk")
            yield position, data
            position, size = stop, min(size * 16, largest)


def _next_line(source: BinaryIO, position: int, tuning: FormatTuning) -> int:
    """Find the first line that starts at or after a position."""
    if position == 0:
        return 0
    position = source.seek(position - 1)
    while data := source.read(tuning.text_peek_bytes):
        line = data.splitlines(keepends=True)[0]
        position += len(line)
        if line.endswith((b"\n", b"\r")):
            return position + (data == line and line.endswith(b"\r") and source.read(1) == b"\n")
    return position


def _cut_after_lines(pieces: Iterator[bytes], tuning: FormatTuning) -> Blocks:
    held: list[bytes] = []
    offset, size, wanted = 0, 0, tuning.text_first_bytes
    for piece in pieces:
        size += len(piece)
        # A CR at the very end may be half of a CRLF.
        if size >= wanted and (cut := piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1):
            data = b"".join([*held, piece[:cut]])
            yield offset, data
            offset += len(data)
            held, size, wanted = [piece[cut:]], len(piece) - cut, min(wanted * 4, tuning.text_block_bytes)
        else:
            held.append(piece)
    yield offset, b"".join(held)


def _end_of_lines(blocks: Blocks, count: int) -> int:
    end = 0
    for offset, data in blocks:
        lines = data.splitlines(keepends=True)[:count]
        end = offset + sum(map(len, lines))
        if not (count := count - len(lines)):
            break
    return end


def _without_footer(blocks: Blocks, count: int) -> Blocks:
    held = b""
    for offset, data in blocks:
        offset, data = offset - len(held), held + data
        cut = len(data)
        for _ in range(min(count, cut)):
            cut -= 2 if data.endswith(b"\r\n", 0, cut) else min(cut, 1)
            feed = data.rfind(b"\n", 0, cut) + 1
            cut = max(feed, data.rfind(b"\r", feed, cut) + 1)
        yield offset, data[:cut]
        held = data[cut:]
