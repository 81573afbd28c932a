"""What the run record proves about each engine."""

from itertools import combinations, pairwise

import polars as pl
import pytest

from planner.physical.operators import Movement

GROUPED = "SELECT k, sum(v) FROM t GROUP BY k"


@pytest.fixture
def run(session, hive):
    """Run a query on 600 rows, and return its rows and record."""
    hive("CREATE TABLE t AS SELECT i * 37 % 50 k, i v FROM (SELECT posexplode(split(space(599), ' ')) AS (i, x)) n")

    def run(sql, **settings):
        for name, value in {"dagengine.cache.size": 0, **settings}.items():
            session.settings.set(name, str(value))
        result = session.execute(sql)
        return result.rows(), result.record

    return run


MR = {"hive.execution.engine": "mr", "keep.failed.task.files": "true"}
MANY = {"mapreduce.job.reduces": 4, "mapreduce.input.fileinputformat.split.maxsize": 1000}
SLOW = """(SELECT TRANSFORM (k) USING 'sh -c "sleep 0.2; cat"' AS k FROM t)"""
TWO_BRANCHES = f"""
    SELECT count(*) FROM (SELECT k FROM {SLOW} a GROUP BY k) x FULL JOIN (SELECT k FROM {SLOW} b GROUP BY k) y
    ON x.k = y.k"""


def spans(record):
    return {name: (vertex.start, vertex.end) for name, vertex in record.vertices.items()}


def test_independent_vertices_overlap_on_tez(run):
    rows, record = run(TWO_BRANCHES)
    first, second = (spans(record)[v.name] for v in record.dag.vertices if not record.dag.inputs[v.name])
    assert rows == [(50,)]
    assert max(first[0], second[0]) < min(first[1], second[1])


def test_mr_jobs_never_overlap_and_reducers_wait_for_every_mapper(run):
    rows, record = run(TWO_BRANCHES, **MR)
    times = spans(record)
    assert rows == [(50,)]
    for a, b in combinations(record.dag.vertices, 2):
        if a.job < b.job or (b.is_reducer and not a.is_reducer):
            assert times[a.name][1] <= times[b.name][0]


@pytest.mark.parametrize(
    ("sql", "phases"),
    [
        ("SELECT * FROM t WHERE v > 5", ["F"]),
        ("SELECT k FROM t UNION ALL SELECT v FROM t", ["M"]),
        (GROUPED, ["MR"]),
        (GROUPED + " ORDER BY 2", ["MR", "MR"]),
        ("SELECT a.v FROM t a JOIN t b ON a.v = b.v", ["LM"]),
        ("SELECT a.v FROM t a FULL JOIN t b ON a.v = b.v", ["MMR"]),
    ],
)
def test_an_mr_job_is_one_map_phase_and_at_most_one_reduce_phase(run, sql, phases):
    dag = run(sql, **MR)[1].dag
    jobs = sorted({vertex.job for vertex in dag.vertices})
    assert ["".join(v.name[0] for v in dag.vertices if v.job == job) for job in jobs] == phases
    assert all(edge.on_disk for edge in dag.edges)


def test_mr_map_output_is_on_disk_sorted_and_partitioned_by_key(run):
    _, record = run(GROUPED, **MR, **MANY)
    (edge,) = record.dag.edges
    keys = [pl.read_ipc(file)[edge.keys[0].key] for file in record.edges[edge.number].files]
    mappers = record.vertices[edge.source].task_count
    assert mappers > 1 and len(keys) == mappers * 4
    assert all(part.is_sorted() for part in keys)
    by_reducer = [set(pl.concat(keys[reducer::4])) for reducer in range(4)]
    assert all(by_reducer) and sum(map(len, by_reducer)) == len(set().union(*by_reducer)) == 50
    assert record.counters.scratch_bytes_written == record.counters.scratch_bytes_read > 0


def test_tez_reducers_get_disjoint_keys_and_write_nothing(run):
    rows, record = run(GROUPED, **MANY)
    reducers = record.vertices["Reducer 2"].tasks
    assert len(reducers) == 4 and all(task.counters.output_rows for task in reducers)
    assert sum(task.counters.output_rows for task in reducers) == len({k for k, _ in rows}) == 50
    assert sum(total for _, total in rows) == 599 * 600 // 2
    assert record.counters.scratch_bytes_written == 0


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_sorted_output_stays_right_across_several_reducers(run, engine):
    rows, record = run(GROUPED + " ORDER BY 2 DESC", **MANY, **{"hive.execution.engine": engine})
    assert record.vertices["Reducer 2"].task_count == 4
    assert len(rows) == 50 and all(a[1] >= b[1] for a, b in pairwise(rows))


def test_every_task_gets_a_whole_broadcast(run):
    rows, record = run("SELECT count(*) FROM t a JOIN (SELECT v FROM t WHERE v < 100) b ON a.v = b.v", **MANY)
    edge = next(edge for edge in record.dag.edges if edge.movement is Movement.BROADCAST)
    probe = record.vertices[edge.target]
    assert rows == [(100,)]
    assert probe.task_count > 1 and all(task.counters.input_rows >= 100 for task in probe.tasks)


def test_an_edge_is_freed_when_its_consumer_ends(run):
    sql = "SELECT * FROM t"
    for step in range(6):
        sql = f"SELECT k, v + 1 AS v FROM ({sql}) s{step} DISTRIBUTE BY v"
    record = run(sql)[1]
    sizes = [edge.bytes for edge in record.edges.values()]
    assert len(sizes) == 6 and record.peak_edge_bytes == 2 * max(sizes)


@pytest.mark.parametrize("file_format", ["textfile", "orc", "parquet", "avro", "sequencefile", "rcfile", "jsonfile"])
@pytest.mark.parametrize(
    ("setting", "value", "size"), [("hive.vectorized.execution.enabled", "false", 1), ("dagengine.batch.size", 16, 16)]
)
def test_batches_have_the_size_asked_for_in_every_format(run, hive, file_format, setting, value, size):
    hive(f"CREATE TABLE f STORED AS {file_format} AS SELECT * FROM t")
    rows, record = run("SELECT sum(v) FROM f WHERE k >= 0", **{setting: value, "dagengine.batch.count": "true"})
    counters = record.counters
    assert rows == [(599 * 600 // 2,)]
    assert (counters.batch_rows, counters.largest_batch) == (600, size)
    assert counters.batches >= 600 / size
