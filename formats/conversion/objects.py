"""Columns from and to Python objects, for the libraries that work a row at a time.

A struct is a tuple, a map a dict and a union a pair of tag and value. A DATE is its days, a TIMESTAMP decimal seconds.
"""

from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import Any

import polars as pl

from formats import types
from formats.conversion.arrow import flatten, regroup
from formats.conversion.conform import layout
from formats.types import ArrayType, HiveType, MapType, StructType, UnionType


def primitives_from_python(values: Sequence[Any], hive_type: HiveType) -> pl.Series:
    if hive_type == types.DATE:
        return pl.Series(values, dtype=pl.Int32).cast(pl.Date)
    return pl.Series(values, dtype=hive_type.dtype)


def from_python(
    values: Sequence[Any],
    hive_type: HiveType,
    primitives: Callable[[Sequence[Any], HiveType], pl.Series] = primitives_from_python,
) -> pl.Series:
    if isinstance(hive_type, MapType):
        values = [None if value is None else list(value.items()) for value in values]
    elif isinstance(hive_type, UnionType):
        tags = range(len(hive_type.alternatives))
        values = [pair and (pair[0], *(pair[1] if pair[0] == tag else None for tag in tags)) for pair in values]
    match layout(hive_type):
        case ArrayType(element):
            lengths = pl.Series([None if value is None else len(value) for value in values], dtype=pl.Int64)
            return regroup(from_python(list(chain.from_iterable(filter(None, values))), element, primitives), lengths)
        case StructType(members):
            parts = {
                member.name: from_python([value[place] if value else None for value in values], member.type, primitives)
                for place, member in enumerate(members)
            }
            return make_struct(parts, pl.Series([value is not None for value in values], dtype=pl.Boolean))
    return primitives(values, hive_type)


def make_struct(members: dict[str, pl.Series], present: pl.Series) -> pl.Series:
    return pl.select(pl.when(present).then(pl.DataFrame(members).to_struct())).to_series()


def to_python(series: pl.Series, hive_type: HiveType) -> list[Any]:
    match layout(hive_type):
        case ArrayType(element):
            elements = iter(to_python(flatten(series), element))
            collect: Any = dict if isinstance(hive_type, MapType) else list
            return [None if size is None else collect(islice(elements, size)) for size in series.list.len()]
        case StructType(members):
            rows = zip(*(to_python(series.struct[n], each.type) for n, each in enumerate(members)), strict=True)
            return [row if present else None for row, present in zip(rows, series.is_not_null(), strict=True)]
    return (series.to_physical() if hive_type == types.DATE else series).to_list()
