"""mr plans the jobs that Hive plans, and runs them as MapReduce does."""

import json
import random
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from bench import mr_jobs
from dagengine.runtime.edges import merge_runs, sort_rows
from dagengine.warehouse.history.packing import pack_run
from dagengine.warehouse.history.unpacking import unpack_diagram
from formats.types import INT
from planner.explain.diagram import Diagram
from planner.plan.expressions import Column, SortKey

MAP_JOIN = "SELECT a.k, count(*) FROM t a JOIN t b ON a.v = b.v GROUP BY a.k"
SLOW = """(SELECT TRANSFORM (k) USING 'sh -c "sleep 0.2; cat"' AS k FROM t)"""
TWO_GROUPINGS = f"SELECT k FROM {SLOW} a GROUP BY k UNION ALL SELECT k FROM {SLOW} b GROUP BY k"


@pytest.fixture
def mr(session, hive):
    hive("CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 1), (1, 2), (2, 3); SET hive.execution.engine=mr")
    return session


def stages(session, sql):
    """Each stage's kind, and the stages that it depends on."""
    [(text,)] = session.execute(f"EXPLAIN FORMATTED {sql}").rows()
    plan = json.loads(text)
    needs = plan["STAGE DEPENDENCIES"]
    return [(*work, needs[name].get("DEPENDENT STAGES")) for name, work in plan["STAGE PLANS"].items()]


def record_of(session, sql):
    result = session.execute(sql)
    result.rows()
    return result.record


def test_job_counts_are_those_recorded_from_hive(tmp_path):
    known_differences = (
        "SORT BY id LIMIT",
        "NOT IN",
        "bucketed SELECT store",
        "g.n > 3",
        "name FROM sales s FULL JOIN refunds",
    )
    hive = {sql: jobs for sql, jobs in mr_jobs.recorded().items() if not any(part in sql for part in known_differences)}
    assert len(hive) > 100
    assert mr_jobs.plan_on_mr(list(hive), tmp_path) == hive


def test_a_map_joins_small_side_is_a_local_task_that_ends_before_its_job_starts(mr):
    assert stages(mr, MAP_JOIN) == [
        ("Map Reduce Local Work", None),
        ("Map Reduce", "Stage-1"),
        ("Fetch Operator", "Stage-2"),
    ]
    record = record_of(mr, "SELECT * FROM t c FULL JOIN (SELECT a.v FROM t a JOIN t b ON a.v = b.v) j ON c.k = j.v")
    local, *others = record.vertices.values()
    assert len(others) == 3 and all(local.end <= other.start for other in others)
    for diagram in (Diagram(record.dag, record), unpack_diagram(pack_run(record))):
        assert (diagram.title, diagram.frames) == ("mr: 1 job and 1 local task", ["Local task", "Job 1"])


@pytest.mark.parametrize(("conversion", "jobs"), [("more", [0, 0]), ("minimal", [0, 1]), ("none", [1, 1])])
def test_a_plain_read_needs_no_job(mr, conversion, jobs):
    mr.execute(f"SET hive.fetch.task.conversion={conversion}")
    assert [mr.plan(sql).job_count for sql in ("SELECT * FROM t LIMIT 1", "SELECT v + 1 FROM t")] == jobs


@pytest.mark.parametrize(
    ("parallel", "needs"), [(False, [None, "Stage-1", "Stage-2"]), (True, [None, None, "Stage-1, Stage-2"])]
)
def test_independent_jobs_overlap_only_with_hive_exec_parallel(mr, parallel, needs):
    mr.execute(f"SET hive.exec.parallel={parallel}")
    assert stages(mr, TWO_GROUPINGS)[:3] == [("Map Reduce", each) for each in needs]
    record = record_of(mr, TWO_GROUPINGS)
    assert (record.vertices["Map 3"].start < record.vertices["Map 1"].end) is parallel
    assert unpack_diagram(pack_run(record)).dag.parallel_jobs is parallel


VALUES = [
    pl.Series([-3, 0, 7], dtype=pl.Int8),
    pl.Series([None, -(2**63), -1, 0, 7]),
    pl.Series([None, float("nan"), float("-inf"), -0.0, 0.0, 1.5]),
    pl.Series([None, "", "a", "a\0", "ab", "é"]),
    pl.Series([None, b"", b"\0", b"\xff"]),
    pl.Series([None, True, False]),
    pl.Series([None, Decimal("-1.50"), Decimal("2.25")]),
    pl.Series([None, date(1, 1, 1), date(2024, 2, 29)]),
    pl.Series([None, [], [None], [1], [1, None], [1, 2]]),
    pl.Series([None, {"a": None, "b": "x"}, {"a": 1, "b": None}, {"a": 1, "b": "x"}]),
    pl.Series([None, None]),
]


@pytest.mark.parametrize("seed", range(66))
def test_merging_sorted_runs_gives_what_a_stable_sort_gives(seed):
    pick = random.Random(seed)
    keys = [SortKey(Column("k", INT), pick.random() < 0.5, pick.random() < 0.5) for _ in range(seed // 22 + 1)]
    kinds = [VALUES[seed % len(VALUES)], *pick.choices(VALUES, k=len(keys) - 1)]
    columns = [values.sample(90, with_replacement=True, seed=pick.randrange(999)) for values in kinds]
    rows = pl.DataFrame({key.column.key: column for key, column in zip(keys, columns, strict=True)}).with_row_index(
        "row"
    )
    runs = [sort_rows(part.lazy(), keys).collect() for part in rows.iter_slices(pick.randint(5, 50))]
    assert merge_runs(runs, keys)["row"].to_list() == sort_rows(rows.lazy(), keys).collect()["row"].to_list()
