"""A machine loses its connections to the metastore in the middle of a commit, and lives on."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from dagengine.session import Session
from dagengine.warehouse.locking import fence
from formats.errors import HiveError
from formats.stores.s3 import S3Store
from formats.stores.store import guarded
from tests.support import printed


@pytest.mark.parametrize("slow", ["rename", "copy", "delete"])
def test_recovery_waits_for_a_move_that_is_under_way(slow, shared_settings, metastore, tmp_path, monkeypatch):
    """The move that is held up would put the new file over the old one, or delete the old one."""
    monkeypatch.setattr(fence, "LEASE_SECONDS", 0.5)
    if slow == "rename":
        shared_settings["hive.metastore.warehouse.dir"] = str(tmp_path / "warehouse")
    holder = os if slow == "rename" else S3Store
    begun, may_end, real = threading.Event(), threading.Event(), getattr(holder, slow)

    def held_up(*arguments):
        if getattr(arguments[-1], "path", arguments[-1]).endswith("warehouse/t/000000_0") and not begun.is_set():
            begun.set()
            may_end.wait(60)
            with guarded(lambda: None):  # it has left the machine, so nothing there can stop it
                return real(*arguments)
        return real(*arguments)

    with Session(shared_settings) as cut_off, Session(shared_settings) as other, ThreadPoolExecutor(2) as pool:
        printed(cut_off, "CREATE TABLE t AS SELECT 'old' AS s")
        monkeypatch.setattr(holder, slow, held_up)
        writing = pool.submit(printed, cut_off, "INSERT OVERWRITE TABLE t SELECT 'new'")
        assert begun.wait(60)
        metastore.cut(*metastore.connections())
        reading = pool.submit(printed, other, "SELECT * FROM t")
        wait([reading], 0.8)  # longer than a lease that is not renewed
        may_end.set()
        with pytest.raises(HiveError, match="Lost the connection"):
            writing.result()
        assert reading.result() == ["old"]
        assert printed(other, "INSERT INTO t VALUES ('more'); SELECT * FROM t") == ["old", "more"]


def test_a_directory_stops_moving_when_the_locks_are_lost(shared_settings, metastore, bucket, monkeypatch):
    copy = S3Store.copy

    def copy_and_lose_the_locks(*arguments):
        copy(*arguments)
        metastore.cut(*metastore.connections())

    with Session(shared_settings) as session:
        printed(session, "CREATE TABLE t AS SELECT 'old' AS s")
        with monkeypatch.context() as patch, pytest.raises(HiveError, match="Lost the connection"):
            patch.setattr(S3Store, "copy", copy_and_lose_the_locks)
            printed(session, "ALTER TABLE t RENAME TO u")
        assert "warehouse/t/000000_0" in bucket.listing()
        assert printed(session, "SELECT * FROM t") == ["old"]
    assert not bucket.listing("warehouse/u") and not bucket.listing("warehouse/.dagengine")
