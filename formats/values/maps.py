"""A map is held as a list of entries with distinct keys."""

import polars as pl


def distinct_entries(entries: pl.Expr) -> pl.Expr:
    """Make lists of entries into maps: a repeated key keeps its first place and takes its last value."""
    key, value = pl.element().struct.field("key"), pl.element().struct.field("value")
    merged = pl.struct(key, value.last().over(key)).filter(key.is_first_distinct())
    repeats = entries.list.eval(key).list.n_unique() < entries.list.len()
    return pl.when(repeats).then(pl.when(repeats).then(entries).list.eval(merged)).otherwise(entries)
