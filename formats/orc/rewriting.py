"""Rewrites ORC files by their own schema. A table's columns may name less than its files hold, or narrower types."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl
import pyarrow as pa
from pyorc import TypeKind

from formats import types
from formats.conversion.conform import contains
from formats.errors import reading
from formats.interface import WriteOptions
from formats.layout import DataFile
from formats.orc.batching import choose_batching
from formats.orc.footer import open_rows, read_footer
from formats.orc.recorded import CPP, read_tail
from formats.orc.statistics import gathered, may_have_null_keys
from formats.orc.stripes import arrow_batches, read_whole
from formats.registry import ORC
from formats.tuning import DEFAULT_TUNING
from formats.types import CharType, Field, VarcharType
from formats.write import write_file

_WRITER_NOTES = {"org.apache.spark.version"}  # metadata that describes the writer, and not the rows
_GREGORIAN_START = {TypeKind.DATE: -141_427, TypeKind.TIMESTAMP: -141_426 * 86_400}


def own_columns(file: DataFile) -> tuple[Field, ...] | None:
    """Give the columns by which a file can be written again, or None if our writer would lose some of it."""
    footer = read_footer(file)
    with open_rows(file) as reader:
        if footer.bare or set(reader.user_metadata) - _WRITER_NOTES or not _keeps(file, reader.schema):
            return None
    columns = tuple(Field(name, stored) for name, stored in footer.columns.items())
    return columns if _has_plain_values(file) else None


def merge(
    files: Iterable[DataFile], path: str, columns: Sequence[Field], properties: Mapping[str, str], options: WriteOptions
) -> None:
    """Write as one the files that have these `own_columns`."""

    def batches() -> Iterator[pl.DataFrame]:
        for file in files:
            with reading(file.path):
                yield from read_whole(file, columns, options.tuning)

    write_file(batches(), path, columns, ORC, properties, options)


def _keeps(file: DataFile, description: Any) -> bool:
    """Say whether our writer keeps a type, and all the types inside it."""
    if description.attributes:
        return False
    match kind := description.kind:
        case TypeKind.STRUCT:
            names = {name.lower() for name in description.fields}
            distinct = 0 < len(names) == len(description.fields)
            return distinct and all(_keeps(file, member) for member in description.fields.values())
        case TypeKind.LIST:
            return _keeps(file, description.type)
        case TypeKind.MAP:
            return _keeps(file, description.key) and _keeps(file, description.value)
        case TypeKind.DECIMAL:  # without a precision, each value has a scale of its own
            return bool(description.precision)
        case TypeKind.DATE | TypeKind.TIMESTAMP if read_tail(file).writer != CPP:
            # Such a file may count its earliest days by the Julian calendar, which ours cannot say.
            found = gathered(file, description.column_id)
            return not found or found.low is None or bool(found.low >= _GREGORIAN_START[kind])
    return kind not in (TypeKind.UNION, TypeKind.TIMESTAMP_INSTANT)


def _has_plain_values(file: DataFile) -> bool:
    """Look for invalid UTF-8 and for maps with a NULL key, which we read but do not write back."""
    footer = read_footer(file)
    if any(may_have_null_keys(file, name) for name in footer.columns):
        return False
    kinds = (types.STRING, CharType, VarcharType)
    names = [name for name, stored in footer.columns.items() if any(contains(stored, kind) for kind in kinds)]
    with reading(file.path):
        try:
            for stripe in range(len(footer.stripe_rows)) if names else ():
                rows = choose_batching(file, stripe, frozenset(names), DEFAULT_TUNING).rows
                for batch in arrow_batches(file, stripe, names, rows):
                    batch.validate(full=True)
        except (pa.ArrowInvalid, pa.ArrowCapacityError):
            return False
    return True
