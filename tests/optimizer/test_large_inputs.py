"""The optimisations that start only at large sizes: each takes effect on small tables, and agrees with DuckDB."""

import random
import time
from collections import Counter
from datetime import date, timedelta

import duckdb
import polars as pl
import pytest

from dagengine.runtime.cache.index import RowIndex
from dagengine.runtime.operators import pipeline
from dagengine.runtime.operators.lookup import filter_decoded
from formats.values.ranges import Range
from planner.plan.expressions import Call
from planner.plan.expressions import walk as parts_of
from planner.plan.operators import Join, Scan, Sort, walk
from planner.tuning import Tuning

ROWS = 6000
LOWERED = Tuning(
    runtime_filter_min_rows=0,
    top_n_min_rows=0,
    shared_scan_min_rows=0,
    cached_scan_min_rows=0,
    rollup_min_rows=0,
)
COLUMNS = {
    "id": ("INT", pl.Int32, lambda n: n),
    "low": ("INT", pl.Int32, lambda n: n - 2**31),
    "high": ("BIGINT", pl.Int64, lambda n: 2**63 - 1 - n),
    "tiny": ("TINYINT", pl.Int8, lambda n: n % 256 - 128),
    "born": ("DATE", pl.Date, lambda n: date(1969, 12, 1) + timedelta(n)),
    "name": ("STRING", pl.String, lambda n: f"name{n}"),
}


@pytest.fixture
def check(session, hive, tmp_path):
    """Run a query on `fact` and `dim`, compare its rows with DuckDB's, and return them and its counters."""
    session.settings.tuning = LOWERED
    chance, oracle = random.Random(1), duckdb.connect()
    draws = {
        "fact": lambda name: range(ROWS) if name == "id" else chance.choices([None, *range(256)], k=ROWS),
        "dim": lambda name: [*range(256), None],
    }
    for table, draw in draws.items():
        (path := tmp_path / table / "rows").parent.mkdir()
        pl.DataFrame(
            pl.Series(name, [None if n is None else value(n) for n in draw(name)], dtype)
            for name, (_, dtype, value) in COLUMNS.items()
        ).write_parquet(path)
        declared = ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())
        hive(f"CREATE EXTERNAL TABLE {table} ({declared}) STORED AS PARQUET LOCATION '{path.parent}'")
        oracle.execute(f"CREATE TABLE {table} AS FROM read_parquet('{path}')")
    hive("SET dagengine.cache.size=0")

    def run(sql):
        result = session.execute(sql)
        rows = result.rows()
        assert rows
        assert Counter(rows) == Counter(oracle.execute(sql).fetchall())
        return rows, result.record.counters

    return run


def operators(dag, kind):
    return [node for vertex in dag.vertices for node in walk(vertex.root) if isinstance(node, kind)]


def test_an_index_ignores_keys_that_repeat_or_lie_outside():
    values = pl.Series([127, None, -128, 5, 127, -128], dtype=pl.Int8)
    index, keys = RowIndex.of(values, Range.of(values)), pl.Series([127, 128, None, -129, 0, -128, 127])
    assert index.find(keys, most=4).to_list() == [2, 5, 0, 4]
    assert index.find(keys, most=3) is None


@pytest.mark.parametrize("key", ["low", "high", "tiny", "born"])
def test_an_index_reads_only_the_matching_rows_and_keeps_their_order(check, hive, key):
    time.sleep(0.03)  # a file is not cached while it could still change within one tick of the clock
    hive("SET dagengine.cache.size=-1; SET dagengine.cache.after.reads=0")
    rows, work = check(f"SELECT f.id, f.name FROM fact f JOIN dim d ON f.{key} = d.{key} WHERE d.id IN (0, 99, 255)")
    assert work.input_rows < ROWS / 4
    assert rows == sorted(rows, key=lambda row: row[0])


@pytest.mark.parametrize(
    "sources",
    [
        ["fact f WHERE tiny = 1", "fact f WHERE low IS NULL", "fact f WHERE tiny = 1 OR tiny = -128"],
        [f"fact f JOIN dim d ON f.born = d.born WHERE d.id = {n}" for n in (0, 7, 255)],
    ],
)
def test_selective_scans_of_one_table_share_a_read(check, session, sources):
    sql = " UNION ALL ".join(f"SELECT {n}, f.id, f.name, f.high FROM {source}" for n, source in enumerate(sources))
    assert [scan.table.name for scan in operators(session.plan(sql), Scan)].count("fact") == 1
    check(sql)


def test_scans_of_every_row_are_not_shared(check, session):
    sql = "SELECT a.name, b.low FROM fact a JOIN fact b ON a.id = b.id + 1"
    assert len(operators(session.plan(sql), Scan)) == 2
    check(sql)


@pytest.mark.parametrize("sets", ["ROLLUP(tiny, born, name)", "CUBE(tiny, born, name)"])
def test_grouping_sets_roll_up_from_one_another(check, monkeypatch, sets):
    calls, roll_up = [], pipeline.roll_up
    monkeypatch.setattr(pipeline, "roll_up", lambda *args: calls.append(args) or roll_up(*args))
    check(f"""SELECT tiny, born, name, grouping(tiny), count(*), count(low), sum(low), avg(id), min(high), max(high)
        FROM (SELECT id, low, high, tiny, born, substr(name, 1, 5) AS name FROM fact WHERE tiny IS NULL OR tiny > 120) f
        GROUP BY {sets}""")
    assert calls


@pytest.mark.parametrize("kind", ["JOIN", "LEFT JOIN"])
def test_the_small_side_of_a_condition_is_computed_before_the_join(check, session, kind):
    sql = f"SELECT f.id, d.id FROM fact f {kind} dim d ON f.born = d.born AND f.id > coalesce(d.id, 0) * 20 + 1"
    (join,) = operators(session.plan(sql), Join)
    assert [part.name for part in parts_of(join.condition) if isinstance(part, Call)] == [">"]
    check(sql)


@pytest.mark.parametrize("key", ["low", "born", "name"])
@pytest.mark.parametrize("test", ["EXISTS", "NOT EXISTS"])
def test_a_long_list_of_keys_is_tested_after_decoding(check, session, key, test):
    session.settings.tuning = LOWERED._replace(reader_filter_keys=0, reader_filter_max_integers=0)
    check(f"SELECT id FROM fact f WHERE {test} (SELECT 1 FROM dim d WHERE d.{key} = f.{key} AND d.id % 9 = 0)")


def test_a_reader_is_not_handed_a_filter_of_decoded_rows(tmp_path):
    pl.DataFrame({"n": [1, 2]}).write_parquet(path := tmp_path / "rows")
    assert "SELECTION" in pl.scan_parquet(path).filter(pl.col("n") > 1).explain()
    assert "SELECTION" not in filter_decoded(pl.scan_parquet(path), pl.col("n") > 1).explain()


@pytest.mark.parametrize("order", ["ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"])
@pytest.mark.parametrize("limit", [1, 3])
def test_the_first_ranks_by_a_double_count_nan_as_the_largest(check, order, limit):
    special = "CASE id % 7 WHEN 0 THEN 'NaN' WHEN 1 THEN 'NaN' WHEN 2 THEN 'Infinity' WHEN 3 THEN NULL ELSE '1.5' END"
    ranked = f"rank() OVER (PARTITION BY tiny ORDER BY CAST({special} AS DOUBLE) * (id + 1) {order}) AS place"
    check(f"SELECT id, place FROM (SELECT id, {ranked} FROM fact WHERE id < 900) r WHERE place <= {limit}")


@pytest.mark.parametrize("cached", [False, True])
@pytest.mark.parametrize("key", COLUMNS)
def test_a_wide_top_n_reads_its_key_first(check, session, hive, key, cached):
    if cached:
        hive("SET dagengine.cache.size=-1; SET dagengine.cache.after.reads=0")
    for order in ("ASC NULLS FIRST", "ASC NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"):
        for rest in ("ORDER BY {} LIMIT 40", "WHERE id < 30 ORDER BY {} LIMIT 40", "WHERE id > 9 ORDER BY {} LIMIT 3"):
            check(sql := "SELECT * FROM fact " + rest.format(f"{key} {order}, id"))
    sorts = [node for vertex in session.plan(sql).vertices for node in walk(vertex.root) if isinstance(node, Sort)]
    assert [sort.threshold_column.name for sort in sorts] == [key]
