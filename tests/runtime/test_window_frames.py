"""Every kind of window call over seeded random frames gives DuckDB's answer."""

import random
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from polars.testing import assert_series_equal

from dagengine.runtime.operators.window import apply_window
from formats.types import DOUBLE, INT, STRING, DecimalType
from planner.functions import window_call
from planner.functions.lowering import lower
from planner.plan.expressions import TRUE, Column, Frame, Literal, SortKey, WindowCall, walk
from planner.plan.operators import Values, Window
from planner.tuning import Tuning

ID, PART, KEY, N = (Column(name, INT) for name in ("id", "part", "key", "n"))
X, D, WIDE, S = (
    Column("x", DOUBLE),
    Column("d", DecimalType(6, 2)),
    Column("w", DecimalType(35, 2)),
    Column("s", STRING),
)
COLUMNS = (ID, PART, KEY, N, X, D, WIDE, S)
CALLS = {
    "count(*)": ("count",),
    "count(s)": ("count", S),
    "count(DISTINCT s)": ("count", S),
    "sum(n)": ("sum", N),
    "sum(DISTINCT n)": ("sum", N),
    "sum(x)": ("sum", X),
    "sum(d)": ("sum", D),
    "sum(w)": ("sum", WIDE),
    "avg(n)": ("avg", N),
    "min(n)": ("min", N),
    "max(x)": ("max", X),
    "max(d)": ("max", D),
    "min(s)": ("min", S),
    "var_samp(x)": ("var_samp", X),
    "covar_pop(x, n)": ("covar_pop", X, N),
    "median(n)": ("percentile", N, Literal(0.5, DOUBLE)),
}
CALLS_BY_ROW = {
    "first_value(s)": ("first_value", S),
    "last_value(s)": ("last_value", S),
    "first_value(n IGNORE NULLS)": ("first_value", N, TRUE),
    "last_value(n IGNORE NULLS)": ("last_value", N, TRUE),
    "lag(s, 2, s)": ("lag", S, Literal(2, INT), S),
    "ntile(4)": ("ntile", Literal(4, INT)),
}


def table(draw, size):
    def column(make, nulls=0.25):
        return [None if draw.random() < nulls else make() for _ in range(size)]

    def cents():
        return Decimal(draw.randrange(-999, 999)) / 100

    values = [
        range(size),
        column(lambda: draw.randrange(2), nulls=0.1),
        column(lambda: draw.randrange(25), nulls=0),  # Hive and DuckDB differ on frames around a NULL key
        column(lambda: draw.randrange(-3, 6)),
        column(lambda: draw.uniform(-5, 5)),
        column(cents),
        column(cents),
        column(lambda: draw.choice("abcdé")),
    ]
    return pl.DataFrame([pl.Series(c.key, v, c.type.dtype) for c, v in zip(COLUMNS, values, strict=True)])


def evaluate(rows, exprs, partition_by, order_by, **tuning):
    calls = {node: Column("call", node.type) for expr in exprs for node in walk(expr) if isinstance(node, WindowCall)}
    window = Window(Values(COLUMNS, ()), partition_by, order_by, {column: call for call, column in calls.items()})
    result = apply_window(rows, window, Tuning(**tuning)).sort(ID.key)
    known = {call: pl.col(column.key) for call, column in calls.items()}
    return [result.select(lower(expr, known)).to_series() for expr in exprs]


def standard_frame(frame):
    """Hive's RANGE leaves out the rows exactly at an end that precedes, or at a start that follows."""

    def bound(offset, unbounded):
        return (
            f"UNBOUNDED {unbounded}"
            if offset is None
            else f"{abs(offset)} {'PRECEDING' if offset < 0 else 'FOLLOWING'}"
        )

    start, end = frame.start, frame.end
    if frame.by_range:
        start, end = start and start + (start > 0), end and end - (end < 0)
    return f"{'RANGE' if frame.by_range else 'ROWS'} BETWEEN {bound(start, 'PRECEDING')} AND {bound(end, 'FOLLOWING')}"


def check(rows, calls, frame, partition_by, order_by, **tuning):
    exprs = [window_call(*call, frame=frame, distinct="DISTINCT" in sql) for sql, call in calls.items()]
    over = "PARTITION BY part" * len(partition_by)
    if order_by:
        over += " ORDER BY " + ", ".join(key.column.name + " DESC" * key.descending for key in order_by)
    named = rows.rename({column.key: column.name for column in COLUMNS})
    with duckdb.connect(config={"threads": 1}) as reference:
        reference.register("t", named)
        items = ", ".join(f"{sql} OVER w" for sql in calls)
        expected = reference.sql(f"SELECT {items} FROM t WINDOW w AS ({over} {standard_frame(frame)}) ORDER BY id").pl()
    for sql, expr, found, wanted in zip(
        calls, exprs, evaluate(rows, exprs, partition_by, order_by, **tuning), expected, strict=True
    ):
        assert found.dtype == expr.type.dtype, sql
        assert_series_equal(found.alias(sql), wanted.cast(found.dtype).alias(sql), rel_tol=1e-9, abs_tol=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_frame(seed):
    draw = random.Random(seed)
    start, end = sorted(draw.choices([-40, -7, -3, -1, 0, 0, 1, 2, 5, 40], k=2))
    frame = Frame(draw.random() < 0.5, draw.choice([start, start, None]), draw.choice([end, end, None]))
    order_by = (SortKey(KEY, descending=draw.random() < 0.5), *[SortKey(ID)] * (not frame.by_range))
    calls = CALLS if frame.by_range else CALLS | CALLS_BY_ROW
    check(table(draw, draw.choice([1, 30, 90])), calls, frame, (PART,) * draw.randrange(2), order_by)


@pytest.mark.parametrize("partition_by", [(), (PART,)])
def test_totals_of_many_rows_need_no_sort(partition_by, monkeypatch):
    monkeypatch.delattr("dagengine.runtime.operators.window.sort_stably")
    check(table(random.Random(0), 50), CALLS, Frame(False, None, None), partition_by, (), window_ordered_rows=10)


def test_a_huge_or_infinite_double_spoils_only_the_frames_that_hold_it():
    rows = table(random.Random(0), 6).with_columns(pl.Series(X.key, [1e300, 1, 2, float("nan"), 3, 4], pl.Float64))
    exprs = [window_call(name, X, frame=Frame(False, -1, 0)) for name in ("sum", "max", "min")]
    found = [str(series.to_list()) for series in evaluate(rows, exprs, (), (SortKey(ID),))]
    assert found == [
        "[1e+300, 1e+300, 3.0, nan, nan, 7.0]",
        "[1e+300, 1e+300, 2.0, nan, nan, 4.0]",
        "[1e+300, 1.0, 1.0, 2.0, 3.0, 3.0]",
    ]


@pytest.mark.parametrize("size", [1, 7, 64])
def test_slices_of_whole_partitions_give_the_same_answers(size):
    rows = table(random.Random(size), 150)
    frames = [Frame(by_range=True, start=None, end=0), Frame(by_range=False, start=-2, end=1)]
    calls = [("sum", N), ("min", S), ("count",), ("last_value", S), ("lag", S), ("ntile", Literal(3, INT))]
    exprs = [window_call(*call, frame=frame, distinct=False) for call in calls for frame in frames]
    windows = [((PART, N), (SortKey(KEY),)), ((PART,), (SortKey(KEY),)), ((), (SortKey(KEY),))]
    whole = [evaluate(rows, exprs, *window) for window in windows]
    for window, expected in zip(windows, whole, strict=True):
        for found, values in zip(evaluate(rows, exprs, *window, window_slice_rows=size), expected, strict=True):
            assert_series_equal(found, values, check_names=False)
