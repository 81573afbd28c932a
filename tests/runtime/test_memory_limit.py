"""Queries on more data than the limit holds. DuckDB gives the answers."""

import os
import random
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from threading import Event

import duckdb
import polars as pl
import psutil
import pytest

from dagengine.errors import CancelledError
from dagengine.runtime import memory
from dagengine.runtime.cache import CACHE
from dagengine.runtime.edges import ShuffleWriter
from dagengine.runtime.memory import Budget, admitted
from dagengine.runtime.spill import MemoryPiece
from formats.errors import HiveError
from formats.values.sizes import size_of
from planner.physical.operators import Movement
from planner.tuning import Tuning

LIMIT = 128 << 10
ROWS = 1500


def table(seed):
    """Half the rows have the key 7."""
    pick = random.Random(seed)
    keys = [7 if pick.random() < 0.5 else pick.choice([None, *range(300)]) for _ in range(ROWS)]
    values = [pick.choice([None, *range(40)]) for _ in keys]
    return pl.DataFrame({"id": range(ROWS), "k": keys, "v": values, "s": [f"a longer string {v}" for v in values]})


@pytest.fixture
def scratch(tmp_path):
    return tmp_path / "scratch"


@pytest.fixture
def peer(session, hive, tmp_path, scratch):
    connection = duckdb.connect()
    for seed, name in enumerate("ab"):
        (tmp_path / name).mkdir()
        table(seed).write_parquet(tmp_path / name / "rows")
        columns = "id BIGINT, k BIGINT, v BIGINT, s STRING"
        hive(f"CREATE EXTERNAL TABLE {name} ({columns}) STORED AS PARQUET LOCATION '{tmp_path / name}'")
        connection.execute(f"CREATE TABLE {name} AS FROM read_parquet('{tmp_path / name / 'rows'}')")
    hive(f"SET dagengine.memory.limit={LIMIT}; SET hive.exec.local.scratchdir={scratch}")
    return lambda sql: connection.execute(sql).fetchall()


def rounded(rows):
    return [tuple(round(float(value), 6) if isinstance(value, int | float) else value for value in row) for row in rows]


def open_spill_files(scratch, pid=None):
    folder = f"/proc/{pid or os.getpid()}/fd"
    links = [os.path.realpath(os.path.join(folder, name)) for name in os.listdir(folder)]
    return [link for link in links if link.startswith(str(scratch))]


PAIRS = "count(*), count(a.id), count(b.id), sum(a.id * 3 + b.id), max(a.s), min(b.s)"
ORDER = "PARTITION BY k ORDER BY v NULLS FIRST"
QUERIES = [
    *(
        f"SELECT {PAIRS} FROM a {kind} JOIN b ON {condition}"
        for kind in ("INNER", "LEFT", "FULL")
        for condition in ("a.id = b.id AND a.s = b.s", "a.k = b.k AND a.v > b.v + 37", "a.id = b.k")
    ),
    f"SELECT {PAIRS} FROM a LEFT JOIN b ON a.id + b.id < 9",
    "SELECT s, id FROM a WHERE EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.s = b.s AND a.id < b.id)",
    "SELECT s, id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.s = b.s AND a.id < b.id)",
    "SELECT DISTINCT id % 700, s FROM a",
    "SELECT k, count(DISTINCT v), count(DISTINCT s), sum(id) FROM a GROUP BY k",
    "SELECT id % 900, var_pop(v), min(s) FROM a GROUP BY id % 900",
    "SELECT id % 500, s, sum(v) FROM a GROUP BY ROLLUP (id % 500, s)",
    f"""SELECT id, s, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, sum(id) OVER w,
        count(v) OVER w, max(s) OVER w, var_pop(id) OVER w, first_value(v) OVER w FROM a WINDOW w AS ({ORDER})""",
    f"""SELECT id, row_number() OVER w, ntile(7) OVER w, lag(s, 3) OVER w, lead(id, 90) OVER w,
        sum(v) OVER ({ORDER}, id ROWS UNBOUNDED PRECEDING), min(id) OVER ({ORDER}, id ROWS BETWEEN 5 PRECEDING AND 2
        FOLLOWING), last_value(id) OVER ({ORDER}, id ROWS BETWEEN 1 PRECEDING AND UNBOUNDED FOLLOWING)
        FROM a WINDOW w AS ({ORDER}, id)""",
    "SELECT id, s, avg(v) OVER (), count(*) OVER (PARTITION BY k), rank() OVER (ORDER BY id % 2 DESC) FROM a",
    f"SELECT id, s, sum(v) OVER ({ORDER} RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) FROM a",
]


@pytest.mark.parametrize("sql", QUERIES)
def test_an_answer_does_not_depend_on_the_limit(session, peer, sql):
    result = session.execute(sql)
    assert sorted(rounded(result.rows()), key=str) == sorted(rounded(peer(sql)), key=str)
    assert result.record.counters.spills and result.record.peak_edge_bytes <= LIMIT // 4


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_a_sort_in_ranges_keeps_ties_in_their_order(session, hive, peer, engine):
    hive(f"SET hive.execution.engine={engine}")
    rows = session.execute("SELECT k, id, s FROM a ORDER BY k DESC NULLS FIRST").rows()
    assert rows == peer("SELECT k, id, s FROM a ORDER BY k DESC NULLS FIRST, id")


@pytest.mark.parametrize("kind", ["LEFT", "FULL"])
def test_an_outer_join_on_a_random_condition_gives_each_row_matched_or_padded(session, peer, kind):
    sql = f"SELECT a.id, b.id, a.s, b.s FROM a {kind} JOIN b ON a.k = b.k AND rand() * (a.id + b.id + 3000) < 5"
    rows = session.execute(sql).rows()
    for side in range(2 if kind == "FULL" else 1):
        matched = {row[side] for row in rows if None not in row[:2]}
        padded = [row[side] for row in rows if row[1 - side] is None]
        assert sorted([*matched, *padded]) == list(range(ROWS))


MAP_JOINS = [
    "SELECT count(*), max(b.s) FROM a JOIN b ON a.id = b.id",
    "SELECT a.id, b.s FROM a LEFT JOIN b ON a.k = b.id AND a.v < b.v",
    "SELECT a.k, max(b.s), min(c.s) FROM a JOIN b ON a.id = b.id JOIN b c ON a.v = c.id GROUP BY a.k",
    "SELECT a.id, b.s FROM a JOIN b ON a.id = b.id ORDER BY a.id DESC LIMIT 5",
]


@pytest.mark.parametrize("sql", MAP_JOINS)
def test_a_broadcast_that_proves_too_large_becomes_a_shuffle(session, hive, peer, sql):
    hive("SET mapreduce.job.reduces=3; SET dagengine.cache.size=0")
    result = session.execute(sql)
    assert sorted(result.rows(), key=str) == sorted(peer(sql), key=str)
    record, planned = result.record, session.plan(sql)
    assert record.reshuffled
    assert set(record.reshuffled) == {edge.number for edge in planned.edges if edge.movement is Movement.BROADCAST}
    for edge in (edge for edge in record.dag.edges if edge.number in record.reshuffled):
        (shuffle,) = record.dag.outputs[edge.target]
        assert record.vertices[edge.target].counters.input_rows == record.edges[edge.number].rows  # read once
        assert record.vertices[shuffle.target].task_count == 3
    assert any("too large to broadcast" in line for line in hive(f"EXPLAIN ANALYZE {sql}"))


def test_a_write_goes_on_after_its_broadcast_became_a_shuffle(session, hive, peer):
    assert session.execute(
        "CREATE TABLE j AS SELECT a.id, a.s, b.s AS t FROM a JOIN b ON a.id = b.id"
    ).record.reshuffled
    assert hive("SELECT count(*), count(DISTINCT id) FROM j") == [f"{ROWS}\t{ROWS}"]


def test_a_broadcast_stays_one_under_a_limit_and_each_task_partitions_it(session, peer):
    result = session.execute("SELECT a.id, a.s, b.s FROM a JOIN b ON a.id = b.id LIMIT 5000")
    assert sorted(result.rows()) == sorted(peer("SELECT a.id, a.s, b.s FROM a JOIN b ON a.id = b.id"))
    assert not result.record.reshuffled and result.record.counters.spills > 2


FRAMES = [
    *(
        f"{unit} BETWEEN {ends}"
        for unit in ("ROWS", "RANGE")
        for ends in (
            "UNBOUNDED PRECEDING AND CURRENT ROW",
            "CURRENT ROW AND UNBOUNDED FOLLOWING",
            "UNBOUNDED PRECEDING AND 3 FOLLOWING",
            "UNBOUNDED PRECEDING AND 2 PRECEDING",
            "2 PRECEDING AND UNBOUNDED FOLLOWING",
            "4 FOLLOWING AND UNBOUNDED FOLLOWING",
        )
    ),
    *(
        f"RANGE BETWEEN {ends}"
        for ends in ("CURRENT ROW AND CURRENT ROW", "2 PRECEDING AND 1 FOLLOWING", "5 PRECEDING AND 2 PRECEDING")
    ),
]


@pytest.mark.parametrize(("number", "frame"), list(enumerate(FRAMES)))
def test_a_long_partition_gives_what_one_in_memory_does(session, hive, peer, number, frame):
    """Hive's frames are not DuckDB's at NULL keys and exact distances. The SQL tests hold the operator to Hive's."""
    order = ["v", "v DESC NULLS FIRST", "v NULLS LAST", "v DESC"][(number + number // 4) % 4]
    sql = f"""SELECT id, s, sum(id) OVER w, first_value(rare, true) OVER w, last_value(rare, true) OVER w,
        first_value(id) OVER w, last_value(id) OVER w FROM (SELECT *, if(id % 97 = 0, id, NULL) AS rare FROM a) r
        WINDOW w AS (ORDER BY {order} {frame})"""
    sliced = sorted(session.execute(sql).rows())
    hive("RESET dagengine.memory.limit")
    assert sliced == sorted(session.execute(sql).rows())


@pytest.fixture
def no_allowance(session, hive, peer):
    """The values of one key's rows take more than the limit."""
    session.settings.tuning = Tuning(always_allowed_bytes=0)
    hive("SET dagengine.memory.limit=32k")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(DISTINCT id), count(DISTINCT s), sum(DISTINCT v + 1), count(DISTINCT 1), max(s) FROM a",
        "SELECT k = 7, count(DISTINCT id), count(DISTINCT s), avg(DISTINCT v), count(*) FROM a GROUP BY k = 7",
        "SELECT count(DISTINCT id), count(DISTINCT s) FROM a WHERE v + id < 0",
        "SELECT id, count(DISTINCT s) OVER (), sum(DISTINCT id) OVER () FROM a",
        "SELECT id, max(s) OVER (ORDER BY id RANGE 3 PRECEDING), last_value(s) OVER (ORDER BY id) FROM a",
    ],
)
def test_one_large_key_is_never_held_whole(session, peer, no_allowance, sql):
    assert sorted(rounded(session.execute(sql).rows()), key=str) == sorted(rounded(peer(sql)), key=str)


def test_a_value_too_large_for_memory_is_a_clear_error(hive, no_allowance):
    assert hive("SELECT size(collect_set(s)) FROM a") == ["41"]
    with pytest.raises(HiveError, match=r"One group's collect_list needs .* Raise dagengine\.memory\.limit"):
        hive("SELECT size(collect_list(s)) FROM a")
    with pytest.raises(HiveError, match="One window frame of count needs"):
        hive("SELECT count(DISTINCT s) OVER (ORDER BY id) FROM a")


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_a_map_task_sends_a_long_list_in_pieces_and_the_reducer_joins_them_in_order(session, hive, peer, engine):
    hive(f"SET hive.execution.engine={engine}; SET dagengine.cache.size=0")
    result = session.execute("SELECT collect_list(s), collect_set(v) FROM a")
    rows = table(0)
    assert result.rows() == [(rows["s"].to_list(), rows["v"].drop_nulls().unique(maintain_order=True).to_list())]
    assert result.record.edges[0].rows > 1
    grouped = "SELECT k, size(collect_list(s)) FROM a GROUP BY k"
    assert set(session.execute(grouped).rows()) == set(peer("SELECT k, count(s) FROM a GROUP BY k"))


@pytest.mark.parametrize("value", [["a"] * 100, [["a"] * 10] * 10, [{"key": "a", "value": "b"}] * 50])
def test_strings_inside_a_value_count_as_those_in_a_column_do(value):
    assert size_of(pl.DataFrame({"nested": [value]})) >= size_of(pl.DataFrame({"flat": ["a"] * 100}))


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_a_small_file_of_very_many_rows_is_not_held_whole(session, hive, tmp_path, scratch, engine, monkeypatch):
    (folder := tmp_path / "runs").mkdir()
    rows = 1_000_000
    pl.select(n=pl.int_range(rows) // (rows // 4)).write_parquet(folder / "rows")
    hive(f"""CREATE EXTERNAL TABLE runs (n BIGINT) STORED AS PARQUET LOCATION '{folder}';
        SET dagengine.memory.limit=16m; SET hive.exec.local.scratchdir={scratch}; SET hive.execution.engine={engine}""")
    add, heights = ShuffleWriter.add, []
    monkeypatch.setattr(ShuffleWriter, "add", lambda self, batch: (heights.append(batch.height), add(self, batch)))
    assert hive("SELECT sum(n) FROM (SELECT n FROM runs DISTRIBUTE BY n) r") == [str(rows // 4 * 6)]
    assert max(heights) < rows


def test_partitions_that_prove_small_share_a_reducer(session, hive, peer):
    hive("RESET dagengine.memory.limit; SET hive.exec.reducers.bytes.per.reducer=2000")
    sql = "SELECT id, count(*) FROM a WHERE length(s) + v = 20 GROUP BY id"
    result = session.execute(sql)
    assert sorted(result.rows()) == sorted(peer(sql))
    assert len(result.record.edges[0].partition_rows) > result.record.vertices["Reducer 2"].task_count == 1


def test_a_write_to_thousands_of_partitions_finishes(session, hive, peer):
    hive("""SET hive.exec.dynamic.partition.mode=nonstrict; SET hive.exec.max.dynamic.partitions=5000;
            SET hive.exec.max.dynamic.partitions.pernode=5000; CREATE TABLE p (s STRING) PARTITIONED BY (id BIGINT);
            INSERT INTO p PARTITION (id) SELECT s, id FROM a UNION ALL SELECT s, id + 500 FROM b DISTRIBUTE BY id""")
    assert hive("SELECT count(*), count(DISTINCT id) FROM p") == ["3000\t2000"]


def test_a_lower_limit_empties_the_cache(hive, peer):
    hive("RESET dagengine.memory.limit; SET dagengine.cache.after.reads=0; SELECT max(s), sum(id), sum(k) FROM a")
    assert CACHE.bytes > 4096
    hive("SET dagengine.memory.limit=4k; SELECT count(*) FROM b")
    assert CACHE.bytes <= 4096 * 3 // 8


@pytest.mark.parametrize(("limit", "is_cached"), [("40k", False), ("64k", True)])
def test_a_column_is_cached_only_if_there_is_memory_to_load_it(session, hive, peer, limit, is_cached):
    """The column's 12,000 bytes fit in the cache under either limit."""
    session.settings.tuning = Tuning(always_cacheable_bytes=0)
    hive("SET dagengine.memory.limit=1k; SELECT count(*) FROM b")  # empties the cache
    hive(f"SET dagengine.memory.limit={limit}; SET dagengine.cache.after.reads=0")
    assert hive("SELECT sum(id + 1) FROM a") == [str(ROWS * (ROWS + 1) // 2)]
    assert is_cached == (CACHE.bytes > ROWS)


def test_a_statements_first_large_task_waits_while_freed_memory_goes_back(monkeypatch):
    readings = [megabytes << 20 for megabytes in (900, 600, 400, 399, 399)]
    monkeypatch.setattr(memory, "_resident_bytes", lambda: readings.pop(0))
    budget = Budget(512 << 20, 0, "", Tuning())
    for size, unread in ((1 << 20, 5), (200 << 20, 1), (200 << 20, 1)):
        with admitted(size, budget, Event()):
            assert len(readings) == unread


def test_large_tasks_take_turns_and_small_ones_do_not():
    budget, spans = Budget(800, 0, "", Tuning()), []

    def task(size):
        with admitted(size, budget, Event()):
            began = time.monotonic()
            time.sleep(0.02)
            spans.append((began, time.monotonic()))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(task, [100, 5000, 60]))
    assert all(first[1] <= second[0] for first, second in pairwise(sorted(spans)))
    with admitted(40, budget, Event()), admitted(40, budget, stopped := Event()):
        stopped.set()
        with pytest.raises(CancelledError), admitted(40, budget, stopped):
            pass


@pytest.mark.parametrize("ending", ["success", "failure", "cancel"])
def test_nothing_is_left_in_memory_or_on_disk(session, peer, scratch, ending):
    held = MemoryPiece.total
    check = "assert_true(r < 1400)" if ending == "failure" else "r"
    sql = f"SELECT {check}, s FROM (SELECT s, row_number() OVER (ORDER BY id) AS r FROM a) t"
    batches = session.execute(sql).batches
    assert open_spill_files(scratch) and not list(scratch.glob("*.*"))
    assert scratch.stat().st_mode & 0o077 == 0
    if ending == "cancel":
        session.cancel()
    if ending == "success":
        assert sum(batch.height for batch in batches) == ROWS
    else:
        with pytest.raises(HiveError):
            list(batches)
    deadline = time.monotonic() + 5
    while (open_spill_files(scratch) or MemoryPiece.total > held) and time.monotonic() < deadline:
        pl.Series([])  # what Polars' threads have dropped is freed at the next call into it
        time.sleep(0.01)
    assert not open_spill_files(scratch) and MemoryPiece.total <= held


SORT = "SELECT * FROM (SELECT posexplode(split(space(200000), ' ')) AS (i, s)) t DISTRIBUTE BY i SORT BY i DESC"


def command(tmp_path, scratch):
    settings = {"hive.metastore.warehouse.dir": tmp_path, "hive.exec.local.scratchdir": scratch}
    options = [f"--hiveconf={name}={value}" for name, value in settings.items()]
    return [sys.executable, "-m", "dagengine", "-S", *options, "-e", f"SET dagengine.memory.limit=2m; {SORT}"]


def test_a_killed_process_leaves_no_spill_file(hive, tmp_path, scratch):
    with subprocess.Popen(command(tmp_path, scratch), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"200000\t\n"
        assert open_spill_files(scratch, process.pid)
        process.send_signal(signal.SIGKILL)
    (left_by_polars := scratch / f"polars-{os.uname().nodename}" / str(process.pid)).mkdir(parents=True, exist_ok=True)
    (left_by_polars / "groups").touch()
    hive("SELECT 1")
    assert not [path for path in scratch.rglob("*") if path.is_file()]


def test_a_scratch_disk_with_no_room_is_a_clear_error(tmp_path, scratch):
    with psutil.Popen(command(tmp_path, scratch), stderr=subprocess.PIPE, text=True) as process:
        process.rlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        message = process.stderr.read()
    assert message.startswith(f"FAILED: IOException Cannot write to the scratch directory {scratch}: ")
    assert "hive.exec.local.scratchdir" in message and message.count("\n") == 1
