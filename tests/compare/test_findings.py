from dataclasses import replace

import pytest

from dagengine.tools.compare import compare, findings, variants
from dagengine.tools.compare.report import html_report
from dagengine.tools.compare.results import Side, WaterfallStep
from dagengine.tools.rehearsal import Rehearsal
from planner.explain import analysis
from planner.physical.mr_relaxed import BARRIERS, DISK, SORTING

SET_UP = """CREATE TABLE t AS SELECT i, i % 3 AS k FROM (SELECT posexplode(split(space(99), ' ')) AS (i, x)) s;
    CREATE TABLE few AS SELECT 1 AS k;"""
GROUPING, JOIN = "SELECT k, sum(i) FROM t GROUP BY k", "SELECT i FROM t JOIN few ON t.k = few.k"


@pytest.fixture
def compared(tmp_path):
    def run(sql, vary, runs=2, **settings):
        script = Rehearsal(SET_UP + sql, {"hive.metastore.warehouse.dir": str(tmp_path), **settings})
        [comparison] = compare(script, variants({key: values.split(",") for key, values in vary.items()}), runs)
        return comparison

    return run


@pytest.mark.parametrize(
    ("sql", "name", "values", "has_effect"),
    [
        (GROUPING, "hive.auto.convert.join", "true,false", False),
        (JOIN, "hive.auto.convert.join", "true,false", True),
        (JOIN, "hive.auto.convert.join.noconditionaltask.size", "1m,2m", False),
        (JOIN, "hive.map.aggr", "true,false", False),
        (GROUPING + " WITH ROLLUP", "hive.exec.reducers.max", "4,8", False),
        (GROUPING, "hive.map.aggr", "true,false", True),
        (GROUPING, "mapreduce.job.reduces", "1,2", True),
        (GROUPING, "hive.exec.compress.output", "true,false", False),
        (GROUPING, "dagengine.batch.size", "8,1024", True),
        (GROUPING, "dagengine.tasks.parallel", "1,2", True),
    ],
)
def test_a_setting_without_effect_is_named_and_not_timed(compared, sql, name, values, has_effect):
    comparison = compared(sql, {name: values})
    assert (f"Varying {name} has no effect" in findings.verdict(comparison)) != has_effect
    assert ("median time" in [row[0] for row in findings.table(comparison)]) == has_effect
    assert len(comparison.sides[0].runs) == (2 if has_effect else 1)


def test_a_report_of_a_setting_without_effect_has_no_times(compared):
    page = html_report([compared(GROUPING, {"hive.auto.convert.join": "true,false"})])
    assert "has no effect" in page and " ms" not in page


def test_one_of_two_settings_may_have_no_effect(compared):
    comparison = compared(GROUPING, {"hive.map.aggr": "true,false", "hive.auto.convert.join": "true,false"})
    assert comparison.has_effect and comparison.without_effect == ["hive.auto.convert.join"]
    assert "hive.auto.convert.join has no effect" in next(findings.reasons(comparison))


def test_one_run_names_no_winner(compared):
    comparison = compared(GROUPING, {}, runs=1)
    assert findings.verdict(comparison).startswith("One run names no winner: mr took")
    assert findings.as_data(comparison)["winner"] is None


def test_the_number_of_parallel_tasks_can_change_within_a_session(session, hive):
    hive(SET_UP + "SET dagengine.tasks.parallel=4; SET mapreduce.job.reduces=16; SET dagengine.tasks.map=16")
    hive(GROUPING + "; SET dagengine.tasks.parallel=1")
    (result := session.execute(GROUPING)).frame()
    assert {task.worker for task in result.record.vertices["Map 1"].tasks} == {"task_0"}


FILTERED = """CREATE TABLE sale (n int) PARTITIONED BY (d int); INSERT INTO sale PARTITION (d = 1) SELECT i FROM t;
    INSERT INTO sale PARTITION (d = 2) SELECT i FROM t; SET hive.auto.convert.join=false;
    SELECT n % 7 AS m, count(*) FROM sale JOIN few ON d = k GROUP BY n % 7"""


def test_each_step_of_the_waterfall_changes_what_it_names(compared):
    comparison = compared(FILTERED, {}, runs=3)
    disk, sorting, barriers, plan, filters, shared = comparison.waterfall
    assert [disk.before, shared.after] == comparison.sides and not shared.applies

    def change(step, measure):
        return measure(step.before.record), measure(step.after.record)

    assert change(disk, lambda run: run.counters.scratch_bytes_written > 0) == (True, False)
    assert change(sorting, lambda run: any(edge.sort_keys for edge in run.dag.edges)) == (True, False)
    assert change(barriers, lambda run: analysis.barriers(run.dag)) == (3, 0)
    assert change(plan, lambda run: len(run.vertices)) == (5, 4)
    assert change(filters, lambda run: any(edge.movement.value == "broadcast" for edge in run.dag.edges)) == (
        False,
        True,
    )
    assert all(len(step.after.runs) == 3 for step in comparison.waterfall)
    assert "one difference at a time" in html_report([comparison])


@pytest.mark.parametrize("without", [(DISK,), (DISK, SORTING), (DISK, SORTING, BARRIERS)])
def test_mr_without_its_rules_keeps_the_order_that_a_query_asks_for(session, hive, without):
    hive(SET_UP + "SET hive.execution.engine=mr; SET mapreduce.job.reduces=3")
    session.settings.tuning = session.settings.tuning._replace(mr_without=without)
    sql = "SELECT t.k, sum(i) FROM t LEFT JOIN few ON t.k = few.k GROUP BY t.k ORDER BY t.k DESC"
    assert hive(sql) == [f"{k}\t{sum(range(k, 100, 3))}" for k in (2, 1, 0)]


def test_the_verdict_names_the_largest_steps_and_not_noise(compared):
    comparison = compared(GROUPING, {})
    record = comparison.sides[0].record

    def timed(name, *milliseconds):
        return Side({"hive.execution.engine": name}, runs=[(each / 1000, record) for each in milliseconds])

    mr, no_disk = timed("mr", 98, 99, 100, 101, 102), timed("mr", 88, 89, 90, 91, 92)
    unsorted, tez = timed("mr", 85, 86, 87, 93, 95), timed("tez", 28, 29, 30, 31, 86)
    way = [("disk", mr, no_disk), ("sorting", no_disk, unsorted), ("runtime filters", unsorted, tez)]
    steps = [WaterfallStep(*step) for step in (*way, ("shared scans", tez, tez))]
    comparison = replace(comparison, sides=[mr, tez], waterfall=steps)
    assert findings.verdict(comparison).endswith("The largest steps are runtime filters (57 ms) and disk (10 ms).")
    assert list(findings.reasons(comparison))[2:] == [
        "Within noise: sorting.",
        "No change to this query: shared scans.",
    ]
