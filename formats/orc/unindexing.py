"""Takes the stripe and row-group statistics out of use in a file where they may be wrong.

ORC's C++ writer compares strings only as far as their first NUL, and Hive would skip rows by the bounds that result.
"""

import os

import polars as pl
import pyorc

from formats.binary.varints import write_varint

# Of two values for a field of a Protocol Buffers message the last counts, so these are simply appended.
_NO_ROW_INDEX = b"\x40\0"  # Footer.rowIndexStride
_NO_STRIPE_STATISTICS = b"\x28\0"  # PostScript.metadataLength
_FOOTER_LENGTH = b"\x08"  # PostScript.footerLength, before its value
_MAGIC = b"\x82\xf4\x03\x03ORC"  # PostScript.magic, which readers expect at its end


def misleads_writer(batch: pl.DataFrame) -> bool:
    """Look for text that goes on after a NUL, in the columns that a reader can skip rows by."""
    return any(map(_has_inner_nul, batch))


def _has_inner_nul(values: pl.Series) -> bool:
    values = values.alias("")  # Polars may take a name for a pattern
    if isinstance(values.dtype, pl.Struct):
        return misleads_writer(values.struct.unnest())
    return values.dtype == pl.String and values.str.contains(r"\x00[^\x00]").any()


def unindex(path: str) -> None:
    with open(path, "r+b") as file:
        reader = pyorc.Reader(file)
        lengths, added = reader.bytes_lengths, _NO_ROW_INDEX
        if reader.compression != pyorc.CompressionKind.NONE:  # a chunk that is stored as it is
            added = (2 * len(added) + 1).to_bytes(3, "little") + added
        start = file.seek(-1 - lengths["file_postscript_length"], os.SEEK_END)
        postscript = file.read()[:-1].removesuffix(_MAGIC) + _NO_STRIPE_STATISTICS
        postscript += _FOOTER_LENGTH + write_varint(lengths["file_footer_length"] + len(added)) + _MAGIC
        file.seek(start)
        file.write(added + postscript + bytes([len(postscript)]))
