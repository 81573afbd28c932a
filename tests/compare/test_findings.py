import pytest

from dagengine.tools.compare import compare, findings, variants
from dagengine.tools.compare.report import html_report
from dagengine.tools.rehearsal import Rehearsal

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
