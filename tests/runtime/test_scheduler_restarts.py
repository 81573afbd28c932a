"""A Dask scheduler of the user's, on loopback, that goes away and comes back at the same address."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dagengine.errors import ExecutionError
from tests.runtime.test_cluster import connection, distributed, until
from tests.support import MANY_TASKS

GROUPED = "SELECT n % 2, count(*) FROM t GROUP BY n % 2 ORDER BY 1"


class Scheduler:
    def __init__(self):
        with closing(socket.create_server(("127.0.0.1", 0))) as free:
            self.port = free.getsockname()[1]
        self.cluster = None

    def restart(self, workers):
        if self.cluster:
            self.cluster.close()
        self.cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=2,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            scheduler_port=self.port,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        )


@pytest.fixture
def scheduler(session, hive):
    hive("CREATE TABLE t AS SELECT explode(array(1, 2, 3)) AS n")
    scheduler = Scheduler()
    for name, value in MANY_TASKS.items():
        session.settings.set(name, str(value))
    hive(f"SET dagengine.executor=dask; SET dagengine.dask.address=tcp://127.0.0.1:{scheduler.port}")
    yield scheduler
    connection.disconnect()
    scheduler.cluster.close()


@pytest.fixture
def start(session, hive):
    """Runs a statement on a thread, so that a hang fails the test."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda sql: pool.submit(hive, sql)
        session.cancel()


def test_statements_run_after_a_restart(session, scheduler, start):
    scheduler.restart(1)
    assert start(GROUPED).result(60) == ["0\t1", "1\t2"]
    client = connection.state_for(session.settings).client
    stream = client.scheduler_comm
    scheduler.restart(1)
    until(lambda: client.scheduler_comm not in (stream, None) or client.status == "closed")
    for _ in range(2):
        assert start(GROUPED).result(30) == ["0\t1", "1\t2"]


def test_a_restart_during_a_statement_is_an_error_and_changes_nothing(scheduler, start):
    scheduler.restart(0)
    running = start("INSERT OVERWRITE TABLE t SELECT count(*) FROM t")
    until(lambda: scheduler.cluster.scheduler.tasks)
    scheduler.restart(1)
    with pytest.raises(ExecutionError, match="scheduler was lost"):
        running.result(30)
    assert start(GROUPED).result(30) == ["0\t1", "1\t2"]


def test_a_scheduler_without_workers_is_an_error(scheduler, start):
    scheduler.restart(0)
    with pytest.raises(ExecutionError, match="no workers for 1 seconds"):
        start(f"SET dagengine.dask.worker.timeout=1; {GROUPED}").result(30)
