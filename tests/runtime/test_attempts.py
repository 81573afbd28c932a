"""A task that fails through no fault of the query's gets four attempts."""

import errno
from itertools import count

import pytest

from dagengine.errors import ExecutionError
from dagengine.runtime import execute
from planner.plan.operators import Fetch

NUMBERS = "(SELECT explode(array(1, 2, 3)) AS x) t"


def fail_after_some_rows(monkeypatch, times):
    batches, attempts = execute._batches, count(1)

    def failing(attempt, read_early):
        yield from batches(attempt, read_early) if not isinstance(attempt.task.root, Fetch) else ()
        if next(attempts) <= times:
            raise OSError(errno.EIO, "Input/output error")
        yield from batches(attempt, read_early) if isinstance(attempt.task.root, Fetch) else ()

    monkeypatch.setattr(execute, "_batches", failing)


@pytest.mark.parametrize("tail", ["", "DISTRIBUTE BY x"])
def test_only_the_attempt_that_succeeds_counts(session, monkeypatch, tail):
    fail_after_some_rows(monkeypatch, 3)
    result = session.execute(f"SELECT x FROM {NUMBERS} {tail}")
    assert result.rows() == [(1,), (2,), (3,)]
    assert [task.attempt for task in result.record.vertices["Map 1"].tasks] == [4]


def test_only_one_attempts_files_are_committed(hive, monkeypatch, tmp_path):
    fail_after_some_rows(monkeypatch, 2)
    assert hive(f"CREATE TABLE c AS SELECT x FROM {NUMBERS}; SELECT * FROM c") == ["1", "2", "3"]
    assert [path.name for path in (tmp_path / "warehouse" / "c").iterdir()] == ["000000_0"]


def test_the_fourth_failure_is_the_statements(hive, monkeypatch):
    fail_after_some_rows(monkeypatch, 4)
    with pytest.raises(ExecutionError, match=r"Task 0 of Map 1 failed in attempt 4: .*Input/output error"):
        hive(f"CREATE TABLE c AS SELECT x FROM {NUMBERS}")
    assert hive("SHOW TABLES") == []
