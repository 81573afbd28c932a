import pytest

from tests.python import test_programs, test_udfs


@pytest.fixture(scope="module", autouse=True)
def stop_the_cluster():
    from dagengine.runtime.executors.cluster.connection import disconnect

    yield
    disconnect()


@pytest.fixture
def on_dask(db):
    db.run_script("SET dagengine.executor=dask; SET mapreduce.job.reduces=2")
    return db


@pytest.mark.parametrize(
    "check", [test_udfs.check_every_kind, test_udfs.check_failure_names_the_line, test_programs.check_every_edge]
)
def test_functions_and_programs(on_dask, check):
    check(on_dask)


def test_added_files_travel_with_the_tasks(on_dask, tmp_path):
    test_udfs.add_files(test_udfs.fill(on_dask), tmp_path)
    on_dask.execute("CREATE TEMPORARY FUNCTION m AS 'udfs.mark'")
    (tmp_path / "udfs.py").unlink()
    cursor = on_dask.execute("SELECT m(k), count(*) FROM t GROUP BY m(k) ORDER BY 1")
    assert cursor.fetchall() == [("a?", 4), ("b?", 1), ("c?", 1)]
    assert not any(task.worker.startswith("task") for task in cursor.plan.record.vertices["Map 1"].tasks)
