"""The prefilter and the packed sort of large windows, against DuckDB."""

import random
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import product

import duckdb
import polars as pl
import pytest

from dagengine.runtime.operators import pipeline
from planner.tuning import Tuning

ROWS = 2000
INFINITY, NAN = float("inf"), float("nan")
COLUMNS = {
    "dense": ("TINYINT", pl.Int8, range(-128, -118)),
    "top": ("BIGINT", pl.Int64, range(2**63 - 9, 2**63)),
    "sparse": ("BIGINT", pl.Int64, [-(2**63), 2**63 - 1, *range(2**60, 2**60 + 40), *range(40)]),
    "name": ("STRING", pl.String, ["", *(f"name {n}" for n in range(30))]),
    "stamp": ("STRING", pl.String, ["2024-é", "2024-è", *(f"2024-07-{n:02} 00:00:{n % 7}" for n in range(60))]),
    "ratio": ("DOUBLE", pl.Float64, [NAN, -NAN, INFINITY, -INFINITY, 0.0, -0.0, 5e-324, *range(-30, 30)]),
    "small": ("FLOAT", pl.Float32, [NAN, -INFINITY, 0.0, -0.0, -1.5, 2.5]),
    "price": ("DECIMAL(38,2)", pl.Decimal(38, 2), [Decimal("9" * 36), *map(Decimal, range(-50, 50))]),
    "born": ("DATE", pl.Date, [date(1969, 12, 1) + timedelta(n) for n in range(60)]),
    "whole": ("TIMESTAMP", pl.Datetime("us"), [datetime(1969, 12, 31, 23, 59) + timedelta(0, n) for n in range(99)]),
    "fine": ("TIMESTAMP", pl.Datetime("us"), [datetime(9999, 1, 1, microsecond=n * 999) for n in range(99)]),
}


@pytest.fixture
def check(session, hive, tmp_path):
    session.settings.tuning = Tuning(rank_prefilter_min_rows=0, window_slice_rows=700, window_packed_sort_min_rows=0)
    draw, oracle = random.Random(1), duckdb.connect()
    (path := tmp_path / "t" / "rows").parent.mkdir()
    pl.DataFrame(
        pl.Series(name, draw.choices([None, *values], k=ROWS), dtype) for name, (_, dtype, values) in COLUMNS.items()
    ).with_columns(id=pl.int_range(ROWS)).write_parquet(path)
    declared = ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())
    hive(f"CREATE EXTERNAL TABLE t (id BIGINT, {declared}) STORED AS PARQUET LOCATION '{path.parent}'")
    oracle.execute(f"CREATE TABLE t AS FROM read_parquet('{path}')")

    def run(window, limit):
        sql = f"SELECT id, r FROM (SELECT id, rank() OVER ({window}) AS r FROM t) u WHERE r <= {limit}"
        assert Counter(session.execute(sql).rows()) == Counter(oracle.execute(sql).fetchall()), sql

    return run


@pytest.mark.parametrize("order", ["sparse", "name", "stamp", "ratio", "small", "price", "born", "whole", "fine"])
def test_every_kind_of_sort_key(check, order):
    for direction, nulls, limit in product(["ASC", "DESC"], ["FIRST", "LAST"], [1, 9, ROWS]):
        check(f"PARTITION BY dense ORDER BY {order} {direction} NULLS {nulls}", limit)


@pytest.mark.parametrize("keys", ["dense", "top", "sparse", "name", "ratio", "price", "dense, small", "name, name", ""])
def test_every_kind_of_partition_drops_most_rows_early(check, monkeypatch, keys):
    prefilter, kept = pipeline.prefilter_by_rank, []

    def counting(*args):
        kept.append((rows := prefilter(*args).collect()).height)
        return rows.lazy()

    monkeypatch.setattr(pipeline, "prefilter_by_rank", counting)
    for limit in (1, 3):
        check(f"{keys and 'PARTITION BY'} {keys} ORDER BY born DESC NULLS LAST, id", limit)
    assert 0 < kept[0] < ROWS / 2


@pytest.mark.parametrize(
    "key", ["array(dense, NULL)", "struct(dense, small)", "CAST(name AS BINARY)", "id > 9", "NULL"]
)
def test_a_partition_key_of_another_type_keeps_one_row_for_each_group(check, hive, key):
    rows = f"(SELECT id, {key} AS k FROM t) u"
    ranked = f"SELECT id, row_number() OVER (PARTITION BY k ORDER BY id) AS r FROM {rows}"
    firsts = hive(f"SELECT id FROM ({ranked}) v WHERE r = 1")
    assert sorted(firsts) == sorted(hive(f"SELECT min(id) FROM {rows} GROUP BY k"))
