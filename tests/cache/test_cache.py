import json
import os
import random
import time
from datetime import datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest

from dagengine.runtime.cache import CACHE
from dagengine.runtime.cache.narrow import encode
from dagengine.runtime.operators.ranges import Packing
from formats.types import STRING
from formats.values.ranges import Range
from planner.tuning import Tuning
from tests.cache.support import read


@pytest.fixture
def file(hive, tmp_path):
    (path := tmp_path / "t" / "rows").parent.mkdir()
    path.write_text("1\n2\n")
    hive(f"CREATE EXTERNAL TABLE t (n BIGINT) LOCATION '{path.parent}'")
    time.sleep(0.03)  # a file is not cached while it could still change within one tick of the clock
    return path


def test_a_column_is_cached_on_reuse_only(session, file):
    before = CACHE.bytes
    session.execute("EXPLAIN SELECT sum(n) FROM t")
    assert read(session, "SELECT sum(a.n) FROM t a JOIN t b ON a.n = b.n") == ([(3,)], True)
    assert CACHE.bytes == before
    assert read(session, "SELECT max(n) FROM t") == ([(2,)], False)


def test_showing_a_plan_neither_fills_the_cache_nor_counts_as_a_read(session, hive, file):
    def shows_cache():
        session.plan("SELECT sum(n) FROM t")
        return any("the column cache" in line for line in hive("EXPLAIN SELECT sum(n) FROM t"))

    before = CACHE.bytes
    assert not shows_cache()
    assert read(session, "SELECT sum(n) FROM t") == ([(3,)], True)
    assert not shows_cache() and CACHE.bytes == before
    assert read(session, "SELECT sum(n) FROM t") == ([(3,)], False)
    assert shows_cache()
    file.write_text("4\n")
    assert not shows_cache()


def test_a_change_of_the_same_size_and_time_is_seen(session, hive, file):
    hive("SET dagengine.cache.after.reads=0")
    assert read(session, "SELECT sum(n) FROM t") == ([(3,)], False)
    status = file.stat()
    file.write_text("7\n8\n")
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert hive("SELECT sum(n) FROM t") == ["15"]


def test_a_changed_definition_is_seen(hive, file):
    hive("SET dagengine.cache.after.reads=0; SELECT sum(n) FROM t")
    hive("ALTER TABLE t SET TBLPROPERTIES ('skip.header.line.count'='1')")
    assert hive("SELECT sum(n) FROM t") == ["2"]


def test_the_budget_evicts_the_least_recently_used(session, hive):
    hive("""
        CREATE TABLE w STORED AS PARQUET AS
        SELECT i % 7 AS a, i % 5 AS b, i % 3 AS c FROM (SELECT posexplode(split(space(9999), ' ')) AS (i, x)) s;
        SET dagengine.cache.after.reads=0; SET dagengine.cache.size=100000; SET dagengine.cache.disk.size=0;
        SELECT max(a) FROM w; SELECT max(b) FROM w; SELECT max(a) FROM w; SELECT max(c) FROM w;
        SET dagengine.cache.after.reads=1""")
    assert CACHE.bytes <= 100000
    assert [read(session, f"SELECT max({name}) FROM w")[1] for name in "acb"] == [False, False, True]
    assert read(session, "SELECT max(a + b + c) FROM w") == ([(12,)], True)


QUERIES = [
    "SELECT sum(x), sum(y), min(x), max(y) FROM e",
    "SELECT x + y, x - y, x * y, -x FROM e ORDER BY id",
    "SELECT k, sum(x * y), sum(CASE WHEN x > y THEN x ELSE 0 END), count(DISTINCT x) FROM e GROUP BY k ORDER BY k",
    "SELECT id FROM e WHERE x > y OR x IN (21474836.47, -0.01) OR y < 0.0005 ORDER BY id",
    "SELECT k + 1, k * 2 FROM e WHERE k < 4000000000 AND abs(k) < 2000000000000 ORDER BY id",
    "SELECT sum(a.x), count(*) FROM e a JOIN e b ON a.k = b.k AND a.id % 3 = b.id % 3",
    "SELECT v FROM (SELECT x AS v FROM e UNION ALL SELECT y AS v FROM e) u ORDER BY v",
    "SELECT a.k, b.k, count(*) FROM e a LEFT JOIN e b ON a.k = b.id GROUP BY a.k, b.k ORDER BY 1, 2",
]


@pytest.mark.parametrize("bits", [7, 15, 30, 31, 32, 53, 58])
def test_narrow_arithmetic_is_exact_at_the_edges_of_each_width(session, hive, tmp_path, bits):
    chance = random.Random(bits)
    edges = [sign * ((1 << bits) + step) for sign in (1, -1) for step in (-1, 0)] + [0, 1, -1, None]

    def column(scale):
        units = chance.choices(edges, k=60)
        return pl.Series([None if n is None else Decimal(n).scaleb(-scale) for n in units], dtype=pl.Decimal(18, scale))

    (path := tmp_path / "e" / "rows").parent.mkdir()
    keys = chance.choices(edges, k=60)
    pl.DataFrame({"id": range(60), "k": keys, "x": column(2), "y": column(3)}).write_parquet(path)
    hive(f"""CREATE EXTERNAL TABLE e (id BIGINT, k BIGINT, x DECIMAL(18,2), y DECIMAL(18,3))
        STORED AS PARQUET LOCATION '{path.parent}'; SET dagengine.cache.after.reads=0""")
    oracle = duckdb.connect(config={"default_null_order": "nulls_first"})
    oracle.execute(
        f"CREATE TABLE e AS SELECT id, k, x::DECIMAL(19,2) AS x, y::DECIMAL(19,3) AS y FROM read_parquet('{path}')"
    )
    for sql in QUERIES:
        assert read(session, sql) == (oracle.execute(sql).fetchall(), False), sql


def test_zones_skip_rows_of_a_clustered_column(session, hive):
    hive("""CREATE TABLE z AS SELECT i FROM (SELECT posexplode(split(space(199999), ' ')) AS (i, x)) s;
        SET dagengine.cache.after.reads=0""")
    for condition, count in [
        ("i BETWEEN 32767 AND 32768", 2),
        ("i IN (0, 199999)", 2),
        ("i > 199990", 9),
        ("i < 0", 0),
    ]:
        result = session.execute(f"SELECT count(*) FROM z WHERE {condition}")
        assert result.rows() == [(count,)]
        assert result.record.counters.input_rows < 70000


def test_short_strings_are_not_loaded_where_their_views_would_not_fit(session, hive):
    hive("""
        CREATE TABLE flags STORED AS PARQUET AS SELECT if(i % 2 = 0, 'a', 'b') AS flag
        FROM (SELECT posexplode(split(space(9999), ' ')) AS (i, x)) s;
        SET dagengine.cache.after.reads=0; SET dagengine.cache.size=60000""")
    assert read(session, "SELECT max(flag) FROM flags") == ([("b",)], True)
    hive("SET dagengine.cache.size=120000")
    assert read(session, "SELECT max(flag) FROM flags") == ([("b",)], False)


def test_a_changed_avro_schema_file_is_seen(hive, tmp_path):
    def write_schema(*more):
        fields = [{"name": "a", "type": "int"}, *more]
        (tmp_path / "schema").write_text(json.dumps({"type": "record", "name": "r", "fields": fields}))

    write_schema()
    hive(f"""CREATE TABLE t STORED AS AVRO TBLPROPERTIES ('avro.schema.url'='{tmp_path}/schema');
        INSERT INTO t VALUES (1); SET dagengine.cache.after.reads=0""")
    for default in (5, 6):
        write_schema({"name": "b", "type": "int", "default": default})
        hive(f"""CREATE EXTERNAL TABLE IF NOT EXISTS wider STORED AS AVRO LOCATION '{tmp_path}/warehouse/t'
            TBLPROPERTIES ('avro.schema.url'='{tmp_path}/schema')""")
        assert hive("SELECT max(b) FROM wider") == [str(default)]


def test_a_changed_machine_zone_is_seen(hive, tmp_path, monkeypatch):
    (folder := tmp_path / "t").mkdir()
    rows = pl.DataFrame({"t": [datetime(2020, 1, 1, 12)]})
    rows.write_parquet(folder / "rows", use_pyarrow=True, pyarrow_options={"use_deprecated_int96_timestamps": True})
    hive(f"""CREATE EXTERNAL TABLE t (t TIMESTAMP) STORED AS PARQUET LOCATION '{folder}';
        SET hive.parquet.timestamp.skip.conversion=false; SET dagengine.cache.after.reads=0""")
    for zone, hour in [("UTC", "12"), ("Asia/Tokyo", "21")]:
        monkeypatch.setenv("TZ", zone)
        assert hive("SELECT hour(max(t)) FROM t") == [hour]


def test_a_thousand_keys_are_not_packed_into_one_expression():
    assert Packing.of([Range(1, 1, nullable=False)] * 4) and not Packing.of([Range(1, 1, nullable=False)] * 1000)


def test_many_strings_that_seldom_repeat_get_no_dictionary():
    tuning = Tuning(small_dictionary_entries=5, exact_distinct_max_rows=100)

    def dictionary(distinct, rows):
        return encode(pl.Series("s", [f"v{row % distinct}" for row in range(rows)]), STRING, tuning).info.dictionary

    assert len(dictionary(5, 5)) == 5 and len(dictionary(8, 100)) == 8 and len(dictionary(20, 400)) == 20
    assert dictionary(50, 100) is None and dictionary(200, 400) is None
