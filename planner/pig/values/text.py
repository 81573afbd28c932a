"""Values as DUMP and PigStorage print them, and as PigStorage reads them: `(a,1)`, `{(a),(b)}` and `[key#value]`."""

from collections.abc import Sequence

import polars as pl

from formats.conversion.conform import struct_where
from formats.types import BOOLEAN as HIVE_BOOLEAN
from formats.values import floats, text
from formats.values.batches import deferred, over_batches
from formats.values.maps import distinct_entries
from planner.pig.values import datetimes, types

_DEEPEST = 8  # brackets within one field of a tuple, bag or map
_BIG_NUMBERS = {types.BIGINTEGER: r"^\+?(-?\d+)$", types.BIGDECIMAL: r"^\+?(-?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)$"}


def to_text(value: pl.Expr, kind: types.PigType) -> pl.Expr:
    """NULL stays null; inside a tuple, bag or map it prints as nothing."""
    match kind:
        case types.Tuple(slots):
            fields = join_fields([value.struct[place] for place in range(len(slots))], kind, ",")
            return pl.when(value.is_not_null()).then("(" + fields + ")")
        case types.Bag(row):
            return "{" + value.list.eval(to_text(pl.element(), row).fill_null("")).list.join(",") + "}"
        case types.Map(item):
            entry = pl.element().struct[0] + "#" + to_text(pl.element().struct[1], item).fill_null("")
            return "[" + value.list.eval(entry).list.join(",") + "]"
    return datetimes.iso_text(value) if kind is types.DATETIME else text.to_text(value, kind.hive)


def join_fields(fields: Sequence[pl.Expr], row: types.Tuple, delimiter: str) -> pl.Expr:
    def printed(field: pl.Expr, kind: types.PigType) -> pl.Expr:
        if kind is types.REST:
            joined = field.list.eval(pl.element().fill_null("")).list.join(delimiter)
            return pl.when(field.list.len() > 0).then(joined)
        return to_text(field, kind).fill_null("")

    parts = [printed(field, slot.type) for field, slot in zip(fields, row.slots, strict=True)]
    return pl.concat_str(parts, separator=delimiter, ignore_nulls=True)


def null_if_empty(field: pl.Expr) -> pl.Expr:
    return pl.when(field != "").then(field)


def split_fields(line: pl.Expr, delimiter: str) -> pl.Expr:
    return line.str.split(delimiter).list.eval(null_if_empty(pl.element()))


def from_text(field: pl.Expr, kind: types.PigType, zone: str) -> pl.Expr:
    """Text that is not a value of the type gives null."""
    if kind in (types.INT, types.LONG):
        return over_batches(lambda fields: _integers(fields, kind), [field], kind.hive.dtype)
    if kind in (types.FLOAT, types.DOUBLE):
        return floats.parse_float(field, kind.hive.dtype)
    if kind is types.BOOLEAN:
        return text.from_text(field, HIVE_BOOLEAN)
    if kind is types.DATETIME:
        return datetimes.parse_iso(field, zone)
    if kind in (types.BIGINTEGER, types.BIGDECIMAL):
        return field.str.extract(_BIG_NUMBERS[types.BIGINTEGER if kind is types.BIGINTEGER else types.BIGDECIMAL])
    if isinstance(kind, types.Tuple | types.Bag | types.Map):
        return deferred(lambda batch: _nested(batch, kind, zone), [field], kind.hive.dtype)
    return field


def _integers(fields: pl.Series, kind: types.PigType) -> pl.Series:
    plain = fields.cast(kind.hive.dtype, strict=False)
    if plain.null_count() == fields.null_count():
        return plain
    bare = pl.when(pl.lit(plain).is_null()).then(pl.lit(fields)).str.strip_chars(floats.BLANKS)
    bare = bare.str.strip_suffix("L").str.strip_suffix("l") if kind is types.LONG else bare
    whole = floats.parse_float(bare, pl.Float64()).cast(kind.hive.dtype, strict=False)
    return pl.select(pl.coalesce(pl.lit(plain), bare.cast(kind.hive.dtype, strict=False), whole)).to_series()


def _nested(field: pl.Expr, kind: types.Tuple | types.Bag | types.Map, zone: str) -> pl.Expr:
    if isinstance(kind, types.Tuple):
        items = _items(field, r"\(", r"\)").list.eval(null_if_empty(pl.element()))
        members = {
            f"f{place}": items.list.slice(place)
            if slot.type is types.REST
            else from_text(items.list.get(place, null_on_oob=True), slot.type, zone)
            for place, slot in enumerate(kind.slots)
        }
        return struct_where(items.is_not_null(), members)
    if isinstance(kind, types.Bag):
        return _items(field, r"\{", r"\}").list.eval(from_text(pl.element(), kind.row, zone)).list.drop_nulls()
    pair = pl.element().str.splitn("#", 2)
    entry = pl.struct(key=pair.struct[0], value=from_text(null_if_empty(pair.struct[1]), kind.value, zone))
    items = _items(field, r"\[", r"\]")
    well_formed = items.list.eval(pl.element().str.contains("#", literal=True)).list.all()
    return distinct_entries(pl.when(well_formed).then(items).list.eval(entry))


def _items(field: pl.Expr, opening: str, closing: str) -> pl.Expr:
    """The pieces between the brackets, cut at the commas that are inside no further bracket."""
    group = r"[^\s\S]"
    for _ in range(_DEEPEST):
        group = rf"[(\[{{](?:[^()\[\]{{}}]|{group})*[)\]}}]"
    inside = field.str.extract(rf"(?s)^\s*{opening}(.*){closing}\s*$")
    ended = pl.when(inside == "").then(inside).otherwise(inside + ",")
    return ended.str.extract_all(rf"(?:{group}|[^,])*,").list.eval(pl.element().str.strip_suffix(","))
