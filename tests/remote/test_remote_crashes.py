"""A real process is killed at each request of a commit, and another machine finds the old state or the new one."""

import itertools
import os
import signal
from contextlib import closing

import pytest

from dagengine.warehouse import Warehouse
from dagengine.warehouse.locking import fence
from dagengine.warehouse.metastore.sql import SqlMetastore
from dagengine.warehouse.publish import publish
from formats import filesystem
from formats.stores.s3 import S3Store
from formats.table import Table
from formats.tables.interface import NewFile
from formats.types import STRING, Field
from planner.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def prepare(warehouse, bucket, incoming):
    incoming.write_text("incoming")
    with warehouse.change() as change:
        for name in change.table_names("default"):
            change.drop_table(change.table("default", name), purge=True)
        change.files.remove(f"{warehouse.root}/.Trash", purge=True)
        for name in "ab":
            change.create_table(Table("default", name, (Field("s", STRING),)))
            bucket.put(f"warehouse/{name}/000000_0", f"old {name}".encode())


def change_everything(warehouse, incoming):
    """Overwrite a table with a staged file and a local one, and rename another."""
    with warehouse.staging_directory(f"{warehouse.root}/a") as staging, warehouse.using_stores():
        filesystem.copy(str(incoming), f"{staging}/file")
        with warehouse.change(*(("default", name) for name in "abc")) as change:
            files = [NewFile(f"{staging}/file", "000000_0"), NewFile(str(incoming), "incoming")]
            publish(change, change.table("default", "a"), {(): files}, overwrite=True)
            change.rename_table(change.table("default", "b"), "default", "c")


def state(warehouse, bucket, incoming):
    """Recover, and return the tables and every object, hidden ones too."""
    with warehouse.using_stores():
        filesystem.exists(warehouse.root)
    with warehouse.change() as change:
        tables = {
            name: change.table("default", name).properties.get("totalSize") for name in change.table_names("default")
        }
    # A dead writer's lease stays until files next move.
    objects = {key: bucket.get(key) for key in bucket.listing() if "/.dagengine/leases/" not in key}
    trashed = sorted(objects.pop(key) for key in list(objects) if "/.Trash/" in key)
    return tables, objects, trashed, incoming.exists()


def killed_at(step, action):
    """Run an action in a new process that dies before its step-th change to the store or metastore."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps = itertools.count()

    def counted(method):
        def call(*arguments):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return method(*arguments)

        return call

    status = 1
    try:
        for name in ("upload", "copy", "delete", "make_directory"):
            setattr(S3Store, name, counted(getattr(S3Store, name)))
        SqlMetastore.commit, SqlMetastore.roll_back = counted(SqlMetastore.commit), counted(SqlMetastore.roll_back)
        action()
        status = 0
    finally:
        os._exit(status)


def outcomes_of_kills(settings, bucket, tmp_path, writer_machine, settle=lambda: None):
    incoming = tmp_path / "incoming"

    def write():
        os.environ["XDG_DATA_HOME"] = str(tmp_path / writer_machine)
        change_everything(Warehouse(Settings(settings)), incoming)

    found = []
    with closing(Warehouse(Settings(settings))) as survivor:
        prepare(survivor, bucket, incoming)
        old = state(survivor, bucket, incoming)
        for step in itertools.count():
            status = killed_at(step, write)
            settle()
            found.append(state(survivor, bucket, incoming))
            if status == 0:
                break
            assert status == -signal.SIGKILL
            if found[-1] != old:
                prepare(survivor, bucket, incoming)
    new = found[-1]
    assert new[1]["warehouse/a/000000_0"] == b"incoming" and new[2:] == ([b"old a"], False)
    assert found == [old] * found.count(old) + [new] * found.count(new)
    assert found.count(old) > 8 and found.count(new) > 1


def test_another_machine_recovers_from_a_kill_at_every_step(shared_settings, metastore, bucket, tmp_path, monkeypatch):
    monkeypatch.setattr(fence, "LEASE_SECONDS", 0.05)

    def await_the_dead_connections():
        while len(metastore.connections()) > 2:
            pass

    outcomes_of_kills(shared_settings, bucket, tmp_path, "second machine", await_the_dead_connections)


def test_the_same_machine_recovers_with_sqlite(bucket, tmp_path):
    settings = {**bucket.settings, "hive.metastore.warehouse.dir": f"{bucket.url}/warehouse"}
    outcomes_of_kills(settings, bucket, tmp_path, "machine")
