"""Facts about a column's parts must add up to the facts about the whole."""

from threading import Event

import polars as pl
import pytest

from dagengine.errors import ExecutionError
from dagengine.runtime.cache import shards
from dagengine.runtime.cache.column import Shard
from dagengine.runtime.cache.narrow import describe, profile_of
from dagengine.runtime.memory import Budget
from formats.types import BIGINT, INT, STRING
from planner.tuning import Tuning


def described(parts, declared):
    return describe(
        [profile_of(pl.Series(part, dtype=declared.dtype), declared, Tuning(), len(parts)) for part in parts],
        declared,
        1,
        Tuning(),
    )


@pytest.mark.parametrize(("start", "distinct"), [(0, 50_000), (25_000, 75_000), (50_000, 100_000)])
def test_values_that_parts_share_count_once(start, distinct):
    column = described([range(50_000), range(start, start + 50_000)], BIGINT)
    assert column.statistics.distinct == pytest.approx(distinct, rel=0.1)
    assert (column.type, column.rows, column.unique) == (INT, 100_000, distinct == 100_000)


def test_dictionaries_merge_in_order():
    column = described([["b", "d"], [None], ["a", "d"]], STRING)
    assert column.dictionary.to_list() == ["a", "b", "d"] and not column.unique
    assert described([[None], []], STRING).type == STRING


@pytest.mark.parametrize(("declared", "old", "new"), [(BIGINT, 1, 2), (BIGINT, 1, None), (STRING, "a", "b")])
def test_a_shard_that_no_longer_fits_the_form_is_refused(session, hive, monkeypatch, declared, old, new):
    hive("CREATE TABLE t (c INT)")
    monkeypatch.setattr(shards, "read_columns", lambda *_: {"c": pl.Series([new], dtype=declared.dtype)})
    table, columns = session.warehouse.table("default", "t"), {"c": described([[old]], declared)}
    with pytest.raises(ExecutionError, match=r"default\.t changed"):
        shards.ShardCache().columns(table, Shard("key", 0, ()), columns, Budget.of(session.settings), Event())
