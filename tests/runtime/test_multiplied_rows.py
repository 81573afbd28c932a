"""Queries whose input is small, but whose joins, explodes or windows make more of it than the limit holds."""

import subprocess
import sys

import duckdb
import polars as pl
import pytest

from dagengine.runtime.operators.window import lists

ROWS = 240


@pytest.fixture
def peer(hive, tmp_path):
    """Run a query in DuckDB. Both have a table `t`, in which half the rows have the key 0."""
    i = pl.col("i")
    rows = pl.select(i=pl.int_range(ROWS)).with_columns(
        k=pl.when(i % 2 == 0).then(0).when(i % 11 > 0).then(i % 7), v=pl.when(i % 5 > 0).then(i * i % 23)
    )
    (folder := tmp_path / "t").mkdir()
    rows.with_columns(s="text " + pl.col("v").cast(pl.String)).write_parquet(folder / "rows")
    hive(f"CREATE EXTERNAL TABLE t (i BIGINT, k BIGINT, v BIGINT, s STRING) STORED AS PARQUET LOCATION '{folder}'")
    hive(f"SET hive.exec.local.scratchdir={tmp_path / 'scratch'}")
    connection = duckdb.connect()
    connection.execute(f"CREATE TABLE t AS FROM read_parquet('{folder / 'rows'}')")
    return lambda sql: connection.execute(sql).fetchall()


def unordered(rows):
    return sorted(rows, key=str)


@pytest.mark.parametrize("limit", ["0", "24k"])
@pytest.mark.parametrize(
    "frame",
    [
        "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
        "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW",
        "ROWS BETWEEN UNBOUNDED PRECEDING AND 2 PRECEDING",
        "ROWS BETWEEN 3 FOLLOWING AND UNBOUNDED FOLLOWING",
        "RANGE BETWEEN 9 PRECEDING AND 4 FOLLOWING",
    ],
)
def test_lists_over_a_window_and_functions_of_them(session, hive, peer, frame, limit):
    window = f"FROM t WINDOW w AS (PARTITION BY k ORDER BY i {frame})"
    expected = []
    for i, v, median, numbers, texts in peer(f"SELECT i, v, median(v) OVER w, list(v) OVER w, list(s) OVER w {window}"):
        numbers, texts = ([value for value in each or () if value is not None] for each in (numbers, texts))
        once = list(dict.fromkeys(texts))
        expected.append((i, numbers, once, len(numbers), len(once), len(once), ",".join(once), v in numbers, median))
    hive(f"SET dagengine.memory.limit={limit}")
    result = session.execute(f"""SELECT i, collect_list(v) OVER w, collect_set(s) OVER w, size(collect_list(v) OVER w),
        size(collect_set(s) OVER w), size(collect_set(if(v IS NULL, NULL, array(s))) OVER w),
        concat_ws(',', collect_set(s) OVER w), array_contains(collect_list(v) OVER w, v), percentile(v, 0.5) OVER w
        {window}""")
    assert unordered(result.rows()) == unordered(expected)


@pytest.mark.parametrize(
    ("value", "most_lists"),
    [
        ("size(collect_set(i) OVER (PARTITION BY k ORDER BY i)) + 1", 0),
        ("size(collect_list(i) OVER (PARTITION BY k ORDER BY i))", 0),
        ("size(collect_set(i) OVER (PARTITION BY k))", 0),
        ("percentile(i, 0.5) OVER (PARTITION BY k)", 8),
        ("length(concat_ws(',', sort_array(collect_set(s) OVER (PARTITION BY k))))", 8),
    ],
)
def test_a_function_of_a_list_needs_no_list_for_each_row(session, peer, monkeypatch, value, most_lists):
    make, made = lists.FrameLists._lists, []
    monkeypatch.setattr(lists.FrameLists, "_lists", lambda *args: (made.append(args[2].height), make(*args))[1])
    sql = f"SELECT {value}, rank() OVER (PARTITION BY v ORDER BY i) FROM t"
    assert len(session.execute(sql).rows()) == ROWS
    assert sum(made) <= most_lists
    assert not [column for edge in session.plan(sql).edges for column in edge.columns if column.type.dtype == pl.List]


PAIRS = "count(*), count(a.i), count(b.i), sum(a.i * 3 + b.i), max(a.s), min(b.s)"
JOINED = "FROM t a JOIN t b ON a.k = b.k"


@pytest.mark.parametrize("map_join", ["true", "false"])
@pytest.mark.parametrize(
    "sql",
    [
        *(
            f"SELECT {PAIRS} FROM t a {kind} JOIN t b ON {condition}"
            for kind in ("LEFT", "RIGHT", "FULL")
            for condition in ("a.k = b.k AND a.v <> b.v", "a.i < b.i AND a.v >= b.v")
        ),
        f"SELECT count(*), count(c.i) {JOINED} LEFT JOIN t c ON a.v = c.i AND b.i < c.i",
        f"SELECT count(*), count(c.i) {JOINED} FULL JOIN t c ON a.k = c.k AND a.i + b.i = c.i AND a.v < c.v",
        f"SELECT sum(r * i) FROM (SELECT a.i, rank() OVER (PARTITION BY a.k ORDER BY b.i) AS r {JOINED}) x",
        f"SELECT a.k, a.i, b.v, count(*) {JOINED} GROUP BY ROLLUP (a.k, a.i, b.v)",
        f"SELECT a.k, count(DISTINCT a.i * b.i), count(DISTINCT b.s) {JOINED} GROUP BY a.k",
        f"SELECT a.i, b.i {JOINED}",
    ],
)
def test_an_answer_does_not_depend_on_how_much_a_join_multiplies(session, hive, peer, sql, map_join):
    hive(f"SET dagengine.memory.limit=256k; SET hive.auto.convert.join={map_join}")
    assert unordered(session.execute(sql).rows()) == unordered(peer(sql))


def test_a_list_of_multiplied_rows_is_whole(session, hive, peer):
    hive("SET dagengine.memory.limit=256k")
    rows = session.execute(f"SELECT a.v, size(collect_list(b.i)) {JOINED} GROUP BY a.v").rows()
    assert unordered(rows) == unordered(peer(f"SELECT a.v, count(*) {JOINED} GROUP BY a.v"))


@pytest.mark.parametrize("array", ["l", "split(repeat('x,', k), ',')"])
def test_an_explode_in_small_batches_keeps_every_row_in_order(session, hive, peer, array):
    hive("CREATE TABLE lists STORED AS PARQUET AS SELECT cast(k AS INT) k, collect_list(v) l FROM t GROUP BY k")
    expected = [
        (values, place)
        for k, values in session.execute("SELECT k, l FROM lists").rows()
        for place in range(len(values) if array == "l" else 0 if k is None else k + 1) or [None]
    ]
    hive("SET dagengine.memory.limit=64k")
    assert (
        session.execute(f"SELECT l, p FROM lists LATERAL VIEW OUTER posexplode({array}) e AS p, x").rows() == expected
    )


def numbers(count):
    return f"(SELECT i, i % 3 AS k FROM (SELECT posexplode(split(space({count - 1}), ' ')) AS (i, s)) n)"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (f"SELECT max(n) FROM (SELECT size(collect_set(i) OVER (PARTITION BY k)) n FROM {numbers(30000)} t) x", 10000),
        (
            f"""SELECT count(*) FROM (SELECT i, collect_list(i) OVER (PARTITION BY k ORDER BY i) AS l
            FROM {numbers(24000)} t) x WHERE array_contains(l, i)""",
            24000,
        ),
        (f"SELECT count(*) FROM {numbers(15000)} a LEFT JOIN {numbers(15000)} b ON a.k = b.k AND a.i <> b.i", 74985000),
        (f"SELECT count(*) FROM {numbers(15000)} a JOIN {numbers(15000)} b ON a.i < b.i AND a.k <= b.k", 75000000),
        (
            f"""SELECT max(r) FROM (SELECT row_number() OVER (PARTITION BY a.i ORDER BY b.i) AS r
            FROM {numbers(7500)} a JOIN {numbers(7500)} b ON a.k = b.k) x""",
            2500,
        ),
        (f"SELECT count(*) FROM {numbers(10000)} t LATERAL VIEW posexplode(split(space(5000 + k), ' ')) e", 50019999),
        (
            f"""SELECT count(*) FROM (SELECT collect_list(i) AS l FROM {numbers(24000)} t GROUP BY k) x
            LATERAL VIEW explode(l) e AS i WHERE l[cast(i / 3 AS INT)] = i""",
            24000,
        ),
    ],
    ids=[
        "distinct count",
        "running list",
        "outer join",
        "two inequalities",
        "window after join",
        "explode",
        "copied list",
    ],
)
def test_the_process_stays_within_the_limit_and_its_allowance(tmp_path, sql, expected):
    script = f"""if True:
        import dagengine
        db = dagengine.connect({str(tmp_path / "warehouse")!r})
        db.execute("SET dagengine.memory.limit=100m")
        db.execute("SET hive.exec.local.scratchdir={tmp_path / "scratch"}")
        print(db.execute({sql!r}).fetchone()[0])
        print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))"""
    answer, peak_kb = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert answer == expected and peak_kb >> 10 < 100 + 500
