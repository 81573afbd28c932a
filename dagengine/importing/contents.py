"""A file as columns of Hive's types, and the names that they get."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from dagengine.importing.options import ImportFailure, ImportOptions
from formats import types
from formats.types import ArrayType, Field, HiveType, MapType, StructType
from planner.errors import did_you_mean
from planner.hiveql.types import parse_type


@dataclass(frozen=True)
class Contents:
    columns: tuple[Field, ...]
    rows: pl.LazyFrame  # its columns go by position
    notices: list[str] = field(default_factory=list)  # what was left out, or read in a way that may surprise


def column_names(headings: Sequence[str | None], options: ImportOptions) -> list[str]:
    if options.names and len(options.names) != len(headings):
        raise ImportFailure(f"It has {len(headings)} columns, but --names gives {len(options.names)}.")
    return identifiers(options.names or headings)


def identifiers(headings: Iterable[str | None]) -> list[str]:
    """Make distinct names of lower-case letters, digits and underscores: `Unit Price ($)` becomes `unit_price`."""
    names: dict[str, None] = {}
    for position, heading in enumerate(headings, 1):
        text = unicodedata.normalize("NFKC", heading or "").lower()
        # Many scripts write vowels as marks, which \w does not match.
        kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" else "_" for letter in text)
        name = stem = re.sub("_+", "_", kept).strip("_") or f"col{position}"
        copies = 1
        while name in names:
            copies += 1
            name = f"{stem}_{copies}"
        names[name] = None
    return list(names)


def declared_types(names: Sequence[str], options: ImportOptions) -> dict[str, HiveType]:
    """Return the types given with --type, by column name."""
    declared = {}
    for heading, text in options.types.items():
        if (name := identifiers([heading])[0]) not in names:
            raise ImportFailure(f"--type names '{heading}', and there is no such column.{did_you_mean(name, names)}")
        declared[name] = parse_type(text)
    return declared


def storable(hive_type: HiveType) -> HiveType:
    """Return the type with names that DDL can spell, and STRING where only NULLs were seen."""
    match hive_type:
        case ArrayType(element):
            return ArrayType(storable(element))
        case MapType(key, value):
            return MapType(storable(key), storable(value))
        case StructType(members):
            names = identifiers(member.name for member in members)
            return StructType(tuple(Field(name, storable(m.type)) for name, m in zip(names, members, strict=True)))
    return types.STRING if hive_type == types.VOID else hive_type


def tidied(text: pl.Expr, options: ImportOptions) -> pl.Expr:
    if options.exact_text:
        return text
    return text.str.normalize("NFC").str.replace_all("\u00a0", " ", literal=True).str.strip_chars()


def check_nothing_lost(
    before: pl.Series, after: pl.Series, column: Field, place: Callable[[int], str], advice: str = ""
) -> None:
    """Refuse a conversion that made a value NULL. `place` says where the value at an index stands in the file."""
    if len(lost := (before.is_not_null() & after.is_null()).arg_true()):
        value = str(before[lost[0]])[:60]
        raise ImportFailure(f"Column {column.name} cannot be {column.type}: {place(lost[0])} holds {value!r}.{advice}")
