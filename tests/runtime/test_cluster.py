"""A real Dask scheduler with two worker processes, on loopback. DAGENGINE_KILLS sets how many runs lose a worker."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date
from importlib.util import find_spec
from itertools import pairwise
from threading import Timer

import duckdb
import polars as pl
import psutil
import pytest

from dagengine.errors import CancelledError, ExecutionError
from dagengine.runtime import splitting
from dagengine.runtime.memory import Budget
from dagengine.tools.drawing.timeline import draw_timeline
from formats.errors import DataError
from formats.layout import DataFile
from planner.plan.operators import Scan, walk
from tests.support import MANY_TASKS
from tests.test_sql import FOLDER, cases, problem

if not find_spec("distributed") and "CI" not in os.environ:
    pytest.skip("needs the dask extra", allow_module_level=True)

import distributed

from dagengine.runtime.executors.cluster import connection, driver
from dagengine.runtime.executors.cluster.state import ClusterState
from dagengine.session import Session
from planner.tuning import Tuning

ROWS = 6000
TOTAL = ROWS * (ROWS - 1) // 2
GROUPED = "SELECT k, count(*), sum(id) FROM t GROUP BY k ORDER BY k"
GROUPS = [(k, ROWS // 50, sum(range(k, ROWS, 50))) for k in range(50)]


@pytest.fixture(scope="module", autouse=True)
def _stop_cluster():
    yield
    connection.disconnect()


@pytest.fixture
def client(session, hive, tmp_path):
    """The table t is four files, each for a task of its own."""
    (tmp_path / "t").mkdir()
    rows = pl.DataFrame({"id": range(ROWS)}).with_columns(k=pl.col("id") % 50)
    for number, part in enumerate(rows.iter_slices(ROWS // 4)):
        part.write_parquet(tmp_path / "t" / str(number))
    hive(f"CREATE EXTERNAL TABLE t (id BIGINT, k BIGINT) STORED AS PARQUET LOCATION '{tmp_path / 't'}'")
    for name, value in (MANY_TASKS | {"dagengine.executor": "dask", "hive.exec.local.scratchdir": tmp_path}).items():
        session.settings.set(name, str(value))
    client = connection.state_for(session.settings).client
    until(lambda: len(client.nthreads()) == 2)
    return client


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def task_count(client):
    return len(client.cluster.scheduler.tasks)


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_both_workers_run_tasks_over_tls_and_keep_nothing(session, hive, client, engine):
    hive(f"SET hive.execution.engine={engine}")
    result = session.execute(GROUPED)
    assert result.rows() == GROUPS
    assert {task.worker for run in result.record.vertices.values() for task in run.tasks} == {"worker 0", "worker 1"}
    assert " on worker 1: " in draw_timeline({"run": result.record}).body
    assert all(address.startswith("tls://127.0.0.1:") for address in [client.scheduler.address, *client.nthreads()])
    until(lambda: not task_count(client))


@pytest.mark.parametrize("topic", ["collections", "window_frames"])
def test_answers_are_hives(session, hive, client, topic):
    hive("DROP TABLE t; RESET; SET dagengine.executor=dask")
    assert not [found for case in cases(FOLDER / f"{topic}.test") if (found := problem(hive, *case))]


def test_a_reducer_gets_only_its_own_partition_and_the_driver_none(session, client, monkeypatch):
    submit, seen = driver.Cluster.submit, []

    def watched(self, task, *rest):
        seen.append([block for blocks in task.input.blocks.values() for block in blocks])
        return submit(self, task, *rest)

    monkeypatch.setattr(driver.Cluster, "submit", watched)
    result = session.execute("SELECT id FROM t DISTRIBUTE BY id")
    assert sorted(result.rows()) == [(id,) for id in range(ROWS)]
    assert not any(block.pieces for blocks in seen for block in blocks)
    inputs = [task.counters.input_rows for task in result.record.vertices["Reducer 2"].tasks]
    assert len(inputs) == 3 and sum(inputs) == ROWS


def read(session, sql):
    """Return a query's rows, and whether it read any file."""
    result = session.execute(sql)
    return result.rows(), result.record.counters.table_bytes_read > 0


def held_columns(client):
    def held():
        from dagengine.runtime.executors.cluster.worker import _CACHE

        return [(key, str(entry.held.values.dtype), entry.held.info.rows) for key, entry in _CACHE._entries.items()]

    return [column for columns in client.run(held).values() for column in columns]


def forget_shards(client):
    def forget():
        from dagengine.runtime.executors.cluster.worker import _CACHE

        _CACHE._entries.clear()

    client.run(forget)


def test_workers_hold_each_row_once_and_narrowed_and_notice_a_change(session, hive, client, tmp_path):
    hive("RESET dagengine.cache.size")
    forget_shards(client)
    time.sleep(0.05)  # files this new could still change unseen
    assert read(session, "SELECT sum(id) FROM t") == ([(TOTAL,)], True) and not held_columns(client)
    assert read(session, "SELECT sum(id) FROM t") == ([(TOTAL,)], False)
    assert [column[1:] for column in held_columns(client)] == [("Int32", ROWS // 4)] * 4
    pl.DataFrame({"id": [0], "k": [0]}).write_parquet(tmp_path / "t" / "0")
    assert hive("SELECT sum(id) FROM t") == [str(TOTAL - sum(range(ROWS // 4)))]


def test_a_sessions_tuning_reaches_the_workers(session, hive, client):
    hive("CREATE TABLE words AS SELECT 'a' AS word; RESET dagengine.cache.size; SET dagengine.cache.after.reads=0")
    forget_shards(client)
    with Session(dict(session.settings), tuning=Tuning(dictionary_max_merged_entries=0)) as tuned:
        assert tuned.execute("SELECT max(word) FROM words").rows() == [("a",)]
    assert [dtype for _, dtype, _ in held_columns(client)] == ["String"]


def test_a_new_driver_finds_what_an_earlier_one_read(session, hive, client):
    hive("RESET dagengine.cache.size")
    time.sleep(0.05)
    link = connection.state_for(session.settings)
    hive("SELECT sum(id) FROM t")
    scans = [node for node in walk(session.plan("SELECT sum(id) FROM t").vertices[0].root) if isinstance(node, Scan)]
    link.publish(link.cache.note_reads(scans))
    until(lambda: client.get_events("dagengine-reads"))
    connection._states[2] = ClusterState(client)
    assert read(session, "SELECT sum(id) FROM t") == ([(TOTAL,)], False)


UNLIKE_SHARDS = [
    "SELECT s, count(*), sum(n), sum(d * d), min(day) FROM u GROUP BY s ORDER BY s",
    "SELECT upper(s), n, d FROM u WHERE s > 'b' OR s IS NULL ORDER BY 1, 2, 3",
    "SELECT count(*), sum(a.d), max(b.s) FROM u a JOIN u b ON a.n = b.n",
    "SELECT count(*), sum(b.n) FROM u a JOIN u b ON a.s = b.s",
    "SELECT count(*) FROM u",
    "SELECT count(*) FROM (SELECT s FROM u WHERE n > 1 UNION ALL SELECT s FROM u WHERE d < 0) both_",
]


def test_shards_that_differ_agree_on_one_form_also_when_read_again(session, hive, client, tmp_path):
    (folder := tmp_path / "u").mkdir()
    shards = [
        {"s": ["b", "c", "b"], "n": [1, 2, 3], "d": ["1.25", "2.50", None], "day": [date(2020, 1, 2)] * 3},
        {"s": ["a", "d", None], "n": [3, 1 << 40, 5], "d": ["-99999999.99", "0", "7"], "day": [None] * 3},
        {"s": [None], "n": [None], "d": [None], "day": [date(1999, 1, 1)]},
        {"s": [], "n": [], "d": [], "day": []},
        {"s": [f"e{n}" for n in range(200)], "n": range(6, 206), "d": ["3"] * 200, "day": [None] * 200},
    ]
    for number, rows in enumerate(shards):
        frame = pl.DataFrame(rows, {"s": pl.String, "n": pl.Int64, "d": pl.String, "day": pl.Date})
        frame.cast({"d": pl.Decimal(15, 2)}).write_parquet(folder / str(number))
    hive(f"""CREATE EXTERNAL TABLE u (s STRING, n BIGINT, d DECIMAL(15,2), day DATE) STORED AS PARQUET
        LOCATION '{folder}'; RESET dagengine.cache.size; SET dagengine.cache.after.reads=0""")
    oracle = duckdb.connect(config={"default_null_order": "nulls_first"})
    oracle.execute(f"CREATE TABLE u AS SELECT s, n, d::DECIMAL(19,2) AS d, day FROM read_parquet('{folder}/*')")
    for _ in range(2):
        for sql in UNLIKE_SHARDS:
            assert read(session, sql) == (oracle.execute(sql).fetchall(), False), sql
        forget_shards(client)
    assert len(session.execute("SELECT s FROM u LATERAL VIEW explode(array(1)) e AS x LIMIT 300").rows()) == 207


def test_a_long_dictionary_and_long_columns_travel_between_workers(session, hive, client):
    hive("""CREATE TABLE w STORED AS PARQUET AS SELECT concat('word ', i) AS s, i, CAST(i AS DECIMAL(30, 2)) AS d
        FROM (SELECT posexplode(split(space(59999), ' ')) AS (i, x)) e DISTRIBUTE BY i;
        RESET; SET dagengine.executor=dask; SET dagengine.cache.after.reads=0;
        SET mapreduce.input.fileinputformat.split.maxsize=100000""")
    rows = [(f"word {i}", i, 2 * i) for i in range(60000)]
    assert read(session, "SELECT s, i, d + d FROM w ORDER BY s") == (sorted(rows), False)


def test_a_broadcast_that_proves_too_large_becomes_a_shuffle(session, hive, client, tmp_path):
    """The small side's edge filters the scan below the large join, and feeds a join above it."""
    (folder := tmp_path / "f").mkdir()
    pl.DataFrame({"id": range(60_000)}).with_columns(k=pl.col("id") % 50).write_parquet(
        folder / "0", row_group_size=20_000
    )
    hive(f"""CREATE EXTERNAL TABLE f (id BIGINT, k BIGINT) STORED AS PARQUET LOCATION '{folder}';
        CREATE TABLE small AS SELECT CAST(7 AS BIGINT) AS k; SET dagengine.optimizer.disabled.rules=order_joins;
        RESET hive.auto.convert.join; SET dagengine.memory.limit=1m""")
    result = session.execute("SELECT count(*), sum(t.k) FROM f JOIN t ON f.id = t.id JOIN small ON f.k = small.k")
    assert result.rows() == [(ROWS // 50, 7 * ROWS // 50)]
    record = result.record
    assert len(record.reshuffled) == 1 and len(record.dag.edges) == 6
    assert record.vertices[f"Reducer {len(record.dag.vertices)}"].task_count == 3


def test_folders_left_by_a_killed_process_go_at_the_next_start(tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    started, environment = tmp_path / "started", os.environ | {"TMPDIR": str(temporary)}
    command = [sys.executable, "-m", "dagengine", "-S", f"--hiveconf=hive.metastore.warehouse.dir={tmp_path}/w", "-e"]
    script = f"""SET dagengine.executor=dask; SET dagengine.dask.workers=1;
        SELECT TRANSFORM (1) USING 'sh -c "echo $$ > {started} && exec sleep 60"' AS x"""
    with subprocess.Popen([*command, script], env=environment) as process:
        until(lambda: started.exists() and started.read_text())
        subprocess.run([*command, "SELECT 1"], env=environment, check=True)
        in_use = list(temporary.iterdir())
        processes = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
        for each in processes:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    until(lambda: not any(map(has_files_open, processes)))
    assert len(in_use) == 2 and all(map(os.path.exists, in_use))
    subprocess.run([*command, "SELECT 1"], env=environment, check=True)
    assert not list(temporary.iterdir())


def has_files_open(process):
    with suppress(psutil.Error):
        return process.num_fds() or process.num_threads() > 1


def test_vertices_of_one_task_travel_together_and_each_has_its_record(session, hive, client, monkeypatch):
    hive("RESET; SET dagengine.executor=dask")
    submit, chains = driver.Cluster.submit, []

    def watched(self, task, *rest):
        chains.append(len(task.chained))
        return submit(self, task, *rest)

    monkeypatch.setattr(driver.Cluster, "submit", watched)
    result = session.execute(GROUPED)
    assert result.rows() == GROUPS and chains == [2]
    runs = list(result.record.vertices.values())
    assert [run.counters.output_rows for run in runs] == [50] * 3
    assert all(first.start < first.end <= second.start for first, second in pairwise(runs))
    hive("""CREATE TABLE a (k BIGINT); CREATE TABLE b (n BIGINT);
        FROM (SELECT k, count(*) AS n FROM t GROUP BY k) g INSERT INTO a SELECT k INSERT INTO b SELECT sum(n)""")
    assert hive("SELECT count(*), max(n) FROM a CROSS JOIN b") == [f"50\t{ROWS}"]


def test_only_a_long_result_costs_a_round_trip_of_its_own(session, hive, client, monkeypatch):
    hive("RESET; SET dagengine.executor=dask; SET dagengine.cache.size=0")  # filling it would fetch facts
    result, fetched = distributed.Future.result, []
    monkeypatch.setattr(distributed.Future, "result", lambda self: (fetched.append(self.key), result(self))[1])
    assert all(session.execute(GROUPED).rows() == GROUPS for _ in range(5))
    assert len(fetched) < 5  # a task's end may overtake its report
    fetched.clear()
    assert session.execute("SELECT id, k FROM t ORDER BY id").rows() == [(id, id % 50) for id in range(ROWS)]
    assert len(fetched) == 1


@pytest.mark.parametrize(("files", "count"), [(3, 1), (7, 1), (8, 2), (13, 3), (24, 4)])
def test_no_shard_is_too_small_to_be_worth_its_task(session, hive, files, count):
    session.settings.tuning = Tuning(min_shard_bytes=400)
    hive("CREATE TABLE s (n BIGINT)")
    listed = [(None, [DataFile(str(number), 100, (0, 0, 0)) for number in range(files)])]
    table, budget = session.warehouse.table("default", "s"), Budget.of(session.settings)
    assert len(splitting.split_into_shards(table, listed, session.settings, budget, slots=4)) == count


def test_a_users_error_gets_one_attempt(session, hive, client, tmp_path):
    log = tmp_path / "attempts"
    with pytest.raises(ExecutionError, match="exited with code 3"):
        hive(f"""SELECT TRANSFORM (1) USING 'sh -c "echo >> {log}; exit 3"' AS x""")
    assert log.read_text() == "\n"
    with pytest.raises(DataError):
        hive("SELECT assert_true(id < 5999) FROM t")


def test_a_task_that_kills_its_worker_gets_four_attempts(session, hive, client, tmp_path):
    log = tmp_path / "attempts"
    with pytest.raises(ExecutionError, match="died in each of 4 attempts"):
        hive(f"""SELECT TRANSFORM (1) USING 'sh -c "echo >> {log}; kill -9 $PPID"' AS x""")
    assert log.read_text() == "\n" * 4


def test_a_cancel_stops_the_task_on_its_worker(session, hive, client, tmp_path):
    marker = tmp_path / "pid"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(hive, f"""SELECT TRANSFORM (1) USING 'sh -c "echo $$ > {marker}; sleep 100"' AS x""")
        until(lambda: marker.exists() and marker.read_text())
        session.cancel()
        with pytest.raises(CancelledError):
            running.result()
    until(lambda: not os.path.exists(f"/proc/{marker.read_text().strip()}"))


@pytest.mark.parametrize(("key", "starts"), [("id", 1), ("rand()", 2)])
def test_lost_rows_are_made_again_and_none_comes_twice(session, hive, client, monkeypatch, key, starts):
    """One reducer has finished when a worker dies with rows that the others have yet to read."""
    submit, submitted = driver.Cluster.submit, []

    def staged(self, task, *rest):
        if task.input_edges and len(submitted) < 2:
            if submitted:
                submitted[0].result()
                transfers = self._sources(task.input.blocks[0])
                until(lambda: all(transfer.done() for transfer in transfers))
                (address,) = client.who_has(transfers[:1])[transfers[0].key]
                os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)
            submitted.append(submit(self, task, *rest))
            return submitted[-1]
        return submit(self, task, *rest)

    monkeypatch.setattr(driver.Cluster, "submit", staged)
    shuffled = f"SELECT id, {key} AS r FROM t DISTRIBUTE BY r"
    result = session.execute(f"CREATE TABLE copy STORED AS PARQUET AS SELECT id FROM ({shuffled}) s")
    assert hive("SELECT count(*), count(DISTINCT id), sum(id) FROM copy") == [f"{ROWS}\t{ROWS}\t{TOTAL}"]
    assert result.record.starts == starts


@pytest.mark.parametrize("seed", range(int(os.environ.get("DAGENGINE_KILLS", "3"))))
def test_a_worker_killed_at_any_moment_changes_no_answer(session, hive, client, seed):
    pick = random.Random(seed)
    hive(f"SET hive.execution.engine={pick.choice(['tez', 'mr'])}; SET hive.exec.dynamic.partition.mode=nonstrict")
    if seed % 2:
        hive("RESET dagengine.cache.size; SET dagengine.cache.after.reads=0")
    hive("CREATE TABLE p (id BIGINT) PARTITIONED BY (part BIGINT) STORED AS PARQUET")
    source = pick.choice(["t", f"(SELECT * FROM (SELECT *, rand() r FROM t DISTRIBUTE BY r) s LIMIT {ROWS})"])
    script = f"""INSERT OVERWRITE TABLE p PARTITION (part) SELECT a.id, b.k % 3 FROM {source} a JOIN t b ON a.id = b.id;
                 SELECT count(*), count(DISTINCT id), sum(id), sum(part) FROM p"""
    expected = [f"{ROWS}\t{ROWS}\t{TOTAL}\t{sum(id % 50 % 3 for id in range(ROWS))}"]
    began = time.monotonic()
    assert hive(script) == expected
    victim = pick.choice(sorted(client.run(os.getpid).items()))
    killer = Timer(pick.random() * min(time.monotonic() - began, 0.5), os.kill, (victim[1], signal.SIGKILL))
    killer.start()
    assert hive(script) == expected
    killer.join()
    until(lambda: victim[0] not in client.nthreads())


def test_an_address_joins_a_running_cluster(session, hive, client):
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=True, **options) as cluster:
        hive(f"SET dagengine.dask.address={cluster.scheduler_address}")
        assert session.execute(GROUPED).rows() == GROUPS
        connection.state_for(session.settings).client.close()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("tcp://scheduler.invalid:8786", "needs TLS"),
        ("tls://127.0.0.1:8786", "ca-file"),
        *((address, "an address like") for address in ("ws://x", "tcp://me@127.0.0.1:8786", "tcp://127.0.0.1:8786/x")),
    ],
)
def test_an_unsafe_address_is_refused_before_any_connection(hive, monkeypatch, address, message):
    monkeypatch.setattr(connection, "Client", None)
    with pytest.raises(ExecutionError, match=message):
        hive(f"SET dagengine.executor=dask; SET dagengine.dask.address={address}; SELECT 1")
