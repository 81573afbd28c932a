"""One delimited field to a value of any type, and back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import polars as pl

from formats import types
from formats.cancellation import unchecked
from formats.conversion.conform import struct_where
from formats.serdes.delimiters import Delimiters
from formats.serdes.primitives import parse_primitive, shortcut
from formats.types import ArrayType, Field, HiveType, MapType, StructType, UnionType
from formats.values.batches import interleave, over_batches
from formats.values.text import to_text

_STAND_INS = 0xFFE00  # private-use code points, which hide escaped delimiters while a record is split
_VALUE = " value"
_AS_WRITTEN = pl.QueryOptFlags.none(projection_pushdown=True)

# Takes a shortcut's values and their texts, and parses again, as Hive does, those that it left null.
_Mender = Callable[[pl.Series, pl.Series], pl.Series]


def hide_escaped(records: pl.Series, delimiters: Delimiters) -> pl.Series:
    if delimiters.escape is None:
        return records
    escape = delimiters.escape
    return records.str.replace_many({escape + real: escape + hidden for real, hidden in _stand_ins(delimiters).items()})


def parse_fields(
    texts: pl.LazyFrame,
    columns: Mapping[str, Field],
    delimiters: Delimiters,
    *,
    bulk: bool = False,
    spells_null: bool = True,
    text_of: Callable[[str], pl.Series] | None = None,
) -> dict[str, pl.Series]:
    """Parse the named columns of text, in which `hide_escaped` has hidden what is escaped. Others are passed on.

    `bulk` says that there are many rows, and `spells_null` that a field may be the spelling of NULL. A number may come
    as its `number_dtype`, if `text_of` can read the column again.
    """
    plan = _plan(tuple(columns.items()), delimiters, bulk, spells_null)
    for step in filter(None, (plan.attempts, plan.checks)):
        texts = texts.with_columns(step)
    # Shortcuts share no work, so optimising the plan again for each of a scan's pieces would only take time.
    rows = texts.collect(optimizations=_AS_WRITTEN) if bulk and plan.is_simple else texts.collect()
    found = {series.name: series for series in rows}
    for name, mend in plan.mends.items():
        given, values = found[name], found.pop(name + _VALUE).alias(name)
        if values.null_count() > given.null_count():
            values = mend(values, text_of(name) if text_of and given.dtype != pl.String else given)
        found[name] = values
    return found


def parse_lazily(texts: pl.LazyFrame, columns: Sequence[Field], delimiters: Delimiters, bulk: bool) -> pl.LazyFrame:
    """Parse columns of text that hold no escapes, in steps that a filter on other columns can be pushed below."""
    attempts, values = _lazy_plan(tuple(columns), delimiters, bulk)
    return texts.with_columns(attempts.values()).with_columns(values).drop(list(attempts))


@lru_cache(maxsize=256)
@unchecked
def _lazy_plan(
    columns: tuple[Field, ...], delimiters: Delimiters, bulk: bool
) -> tuple[dict[str, pl.Expr], list[pl.Expr]]:
    attempts, values = {}, []
    for place, column in enumerate(columns):
        text, attempt = pl.selectors.by_name(column.name).as_expr(), f"\0attempt {place}"
        if quick := shortcut(text, pl.col(attempt), column.type, bulk):
            attempts[attempt] = quick.attempt.alias(attempt)
            results = [pl.col(attempt) if quick.check is None else quick.check, text]
            values.append(over_batches(_mender(column.type, delimiters), results, column.type.dtype).alias(column.name))
        else:
            values.append(_parse(text, column.type, delimiters, 1).alias(column.name))
    return attempts, values


@dataclass
class _Plan:
    attempts: list[pl.Expr]
    checks: list[pl.Expr]
    mends: dict[str, _Mender]  # for each column that took a shortcut
    is_simple: bool = True  # no column needs one of Hive's own parsers


@lru_cache(maxsize=256)
@unchecked
def _plan(columns: tuple[tuple[str, Field], ...], delimiters: Delimiters, bulk: bool, spells_null: bool) -> _Plan:
    plan = _Plan([], [], {})
    for name, column in columns:
        text, attempt = pl.col(name), name + _VALUE
        nullable = pl.when(text != delimiters.null).then(text) if spells_null else text
        # A shortcut makes nothing of most spellings of NULL, so it need not be shielded from them.
        if quick := shortcut(nullable if delimiters.null_is_a_value else text, pl.col(attempt), column.type, bulk):
            plan.attempts.append(quick.attempt.alias(attempt))
            plan.checks.extend([] if quick.check is None else [quick.check.alias(attempt)])
            plan.mends[name] = _mender(column.type, delimiters)
        else:
            plan.attempts.extend([nullable] if spells_null else [])
            if (value := _parse(text, column.type, delimiters, 1)) is not text:
                plan.checks.append(value.alias(name))
                plan.is_simple = False
    return plan


def _mender(hive_type: HiveType, delimiters: Delimiters) -> _Mender:
    careful = cache(lambda: _parse(pl.nth(0), hive_type, delimiters, 1))

    def mend(values: pl.Series, texts: pl.Series) -> pl.Series:
        if values.null_count() == texts.null_count():
            return values
        failed = texts.filter(values.is_null())
        if not (failed.ne("") & failed.ne(delimiters.null)).any():
            return values
        doubt = values.is_null() & (texts.ne("") & texts.ne(delimiters.null)).fill_null(False)
        exact = texts.filter(doubt).to_frame().select(careful()).to_series()
        return interleave(doubt, exact, values.filter(~doubt)).alias(values.name)

    return mend


def format_field(value: pl.Expr, hive_type: HiveType, delimiters: Delimiters, level: int = 1) -> pl.Expr:
    def inner(value: pl.Expr, hive_type: HiveType, depth: int = 1) -> pl.Expr:
        return format_field(value, hive_type, delimiters, level + depth)

    separator = delimiters.separators[level] if types.is_complex(hive_type) else ""
    match hive_type:
        case ArrayType(element):
            text = value.list.eval(inner(pl.element(), element)).list.join(separator)
        case MapType(key, item):
            pair = inner(pl.element().struct[0], key, 2), inner(pl.element().struct[1], item, 2)
            text = value.list.eval(pl.concat_str(pair, separator=delimiters.separators[level + 1])).list.join(separator)
        case StructType(members):
            parts = [inner(value.struct[place], member.type) for place, member in enumerate(members)]
            text = pl.when(value.is_not_null()).then(pl.concat_str(parts, separator=separator))
        case UnionType(alternatives):
            tag = value.struct[0]
            parts = [pl.when(tag == n).then(inner(value.struct[n + 1], each)) for n, each in enumerate(alternatives)]
            text = pl.concat_str(tag, pl.coalesce(parts), separator=separator)
        case _:
            text = to_text(value, hive_type)
            if types.is_text(hive_type) and (escape := delimiters.escape) is not None:
                escaped = {special: escape + special for special in _stand_ins(delimiters)}
                line_ends = {"\n": escape + "n", "\r": escape + "r"} if delimiters.escapes_line_ends else {}
                text = text.str.replace_many(escaped | line_ends)
    return text.fill_null(delimiters.null)


def _parse(text: pl.Expr, hive_type: HiveType, delimiters: Delimiters, level: int) -> pl.Expr:
    def inner(text: pl.Expr, hive_type: HiveType, depth: int = 1) -> pl.Expr:
        return _parse(pl.when(text != delimiters.null).then(text), hive_type, delimiters, level + depth)

    if not types.is_complex(hive_type):
        if delimiters.escape is not None and types.is_text(hive_type):
            text = _unescape(text, delimiters.escape, delimiters)
        if delimiters.short_booleans and hive_type == types.BOOLEAN:
            text = text.replace(dict.fromkeys("tT1", "true") | dict.fromkeys("fF0", "false"))
        return parse_primitive(text, hive_type, delimiters.timestamp_formats)
    separator = delimiters.separators[level]
    items = pl.when(text == "").then(pl.lit([], pl.List(pl.String))).otherwise(text.str.split(separator))
    match hive_type:
        case ArrayType(element):
            return items.list.eval(inner(pl.element(), element))
        case MapType(key, value):
            pair = pl.element().str.splitn(delimiters.separators[level + 1], 2).struct.rename_fields(["key", "value"])
            entry = pair.struct.with_fields(
                key=inner(pl.field("key"), key, 2), value=inner(pl.field("value"), value, 2)
            )
            keys = pl.element().struct[0]
            return items.list.eval(entry).list.eval(pl.element().filter(keys.is_not_null() & keys.is_first_distinct()))
        case StructType(members):
            count = len(members)
            rest = delimiters.last_takes_rest
            parts = text.str.splitn(separator, count) if rest else text.str.split_exact(separator, count - 1)
            parsed = {f"field_{n}": inner(pl.field(f"field_{n}"), each.type) for n, each in enumerate(members)}
            struct = parts.struct.with_fields(**parsed).struct.rename_fields([member.name for member in members])
            return pl.when(text.is_not_null()).then(struct)
    assert isinstance(hive_type, UnionType)
    parts = text.str.splitn(separator, 2)
    tag = parts.struct[0].cast(pl.Int8, strict=False)
    options = enumerate(hive_type.alternatives)
    fields = {f"field{n}": inner(pl.when(tag == n).then(parts.struct[1]), each) for n, each in options}
    return struct_where(tag.is_between(0, len(fields) - 1), {"tag": tag, **fields})


def _stand_ins(delimiters: Delimiters) -> dict[str, str]:
    specials = dict.fromkeys([*delimiters.separators, delimiters.escape or "\\"])
    return {special: chr(_STAND_INS + place) for place, special in enumerate(specials)}


def _unescape(text: pl.Expr, escape: str, delimiters: Delimiters) -> pl.Expr:
    text = text.str.replace_many({escape + "n": "\n", escape + "r": "\r"})
    text = text.str.replace_all(rf"(?s)\x{{{ord(escape):x}}}(.)", "${1}")
    return text.str.replace_many({hidden: real for real, hidden in _stand_ins(delimiters).items()})
