"""Object storage from Dask's workers."""

import os
from dataclasses import replace
from importlib.util import find_spec

import pytest

from dagengine.warehouse.pending import PendingWrite
from formats.errors import FileError

if not find_spec("distributed") and "CI" not in os.environ:
    pytest.skip("needs the dask extra", allow_module_level=True)

import distributed

from dagengine.runtime.executors.cluster import connection


@pytest.fixture(scope="module", autouse=True)
def _stop_cluster():
    yield
    connection.disconnect()


@pytest.fixture(autouse=True)
def _table(bucket, hive):
    bucket.put("t/a", b"1\n2\n3\n")
    hive(f"SET dagengine.executor=dask; CREATE EXTERNAL TABLE t (n INT) LOCATION '{bucket.url}/t'")


def test_the_cluster_that_a_session_starts_uses_its_keys(bucket, hive):
    assert hive("SELECT sum(n) FROM t") == ["6"]
    hive(f"CREATE TABLE u LOCATION '{bucket.url}/u' AS SELECT n * 2 AS n FROM t")
    assert bucket.get("u/000000_0") == b"2\n4\n6\n"


def test_any_other_cluster_is_sent_no_keys(session, hive):
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, processes=False, protocol="tcp", **options) as cluster:
        with pytest.raises(FileError, match=r"no credentials.*need their own"):
            hive(f"SET dagengine.dask.address={cluster.scheduler_address}; SELECT sum(n) FROM t")
        connection.state_for(session.settings).client.close()


def test_a_worker_that_uploads_needs_none_of_the_drivers_directories(bucket, hive, monkeypatch, tmp_path):
    staging, elsewhere = PendingWrite.staging, str(tmp_path / "only on the driver")
    monkeypatch.setattr(PendingWrite, "staging", lambda *call: replace(staging(*call), directory=elsewhere))
    hive(f"CREATE TABLE u LOCATION '{bucket.url}/u' AS SELECT n * 2 AS n FROM t")
    assert bucket.get("u/000000_0") == b"2\n4\n6\n"
