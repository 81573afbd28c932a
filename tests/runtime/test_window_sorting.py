"""The window operator's quick sorts against Polars' stable one."""

import random
from datetime import date
from decimal import Decimal
from types import SimpleNamespace

import polars as pl
import pytest

from dagengine.runtime.operators.window.sorting import sort_stably
from planner.plan.expressions import SortKey
from planner.tuning import Tuning

VALUES = {
    "small": pl.Series([-128, 0, 127], dtype=pl.Int8),
    "long": pl.Series([-(2**63), 5, 2**63 - 1, None]),
    "far": pl.Series([2**62, 2**62 + 1]),
    "day": pl.Series([date(1, 1, 1), date(2020, 1, 1), None]),
    "text": pl.Series(["", "b", "B", "é", None]),
    "wide": pl.Series([Decimal("-9e37"), Decimal(1), Decimal("9e37")], dtype=pl.Decimal(38, 0)),
    "price": pl.Series([Decimal("-1.5"), Decimal("2.5"), None], dtype=pl.Decimal(38, 1)),
    "nothing": pl.Series([None], dtype=pl.Int32),
}


@pytest.mark.parametrize("seed", range(30))
def test_rows_come_as_from_a_stable_sort(seed):
    rng = random.Random(seed)
    names = rng.sample(sorted(VALUES), rng.randint(1, 3))
    columns = {name: VALUES[name].sample(20_000, with_replacement=True, seed=rng.getrandbits(30)) for name in names}
    rows = pl.DataFrame(columns).with_row_index()
    for _ in range(4):  # each sort starts from the one before, which is in order or nearly so
        descending, nulls_last = ([rng.random() < 0.2 for _ in names] for _ in range(2))
        keys = list(map(SortKey, [SimpleNamespace(key=name) for name in names], descending, nulls_last))
        expected = rows.sort(names, descending=descending, nulls_last=nulls_last, maintain_order=True)
        rows = sort_stably(rows, keys, Tuning())
        assert rows.equals(expected)


def test_disorder_between_two_checked_stretches_is_seen():
    rows = pl.DataFrame({"n": [*range(10_000), *range(10_001)]})
    assert sort_stably(rows, [SortKey(SimpleNamespace(key="n"))], Tuning(window_order_check_rows=10_000)).equals(
        rows.sort("n")
    )
