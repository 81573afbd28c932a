"""A real process is killed, or its disk fills, at each step of each kind of change.

The children are forked and run no Polars query, whose threads a fork would not bring along.
"""

import errno
import itertools
import os
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from dagengine.warehouse import Database, Snapshot, Warehouse
from dagengine.warehouse.load import find_sources, load_files
from dagengine.warehouse.writer import WrittenFile
from formats.errors import HiveError
from formats.table import Table, TableKind
from formats.types import STRING, Field
from planner.plan.operators import WriteTarget
from planner.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
COLUMNS = (Field("s", STRING),)
FINISHED, REFUSED = 0, 3


def open_warehouse(world):
    return Warehouse(Settings({"hive.metastore.warehouse.dir": str(world / "warehouse")}))


def write(warehouse, *targets):
    """Commit (target, partitions) pairs, with one staged file for each partition."""
    with Snapshot(warehouse) as snapshot, snapshot.begin_write([target for target, _ in targets]) as pending:
        files = []
        for target, partitions in targets:
            files.append([])
            for values in partitions:
                path = Path(pending.staging(target).directory, f"{len(files)}-{len(files[-1])}")
                path.write_text(f"{'new' if target.overwrite else 'more'} {values}\n")
                files[-1].append(WrittenFile(str(path), "000000_0", values, 0, 1, path.stat().st_size))
        pending.commit(files)


def overwrite_two_tables(warehouse, world):
    plain, parted = warehouse.table("default", "plain"), warehouse.table("default", "parted")
    write(warehouse, (WriteTarget(plain, True), [()]), (WriteTarget(parted, True), [("1", "a"), ("3", "a")]))


def append(warehouse, world):
    write(warehouse, (WriteTarget(warehouse.table("default", "parted")), [("1", "a"), ("2", "b")]))


def create_as_select(warehouse, world):
    write(warehouse, (WriteTarget(Table("default", "made", COLUMNS), create=True), [()]))


def overwrite_directory(warehouse, world):
    target = WriteTarget(Table("", "", COLUMNS, location=str(world / "outside" / "dump")), True, directory=True)
    write(warehouse, (target, [()]))


def load_by_moving(warehouse, world):
    files = find_sources(str(world / "outside" / "incoming"))
    load_files(warehouse, warehouse.table("default", "plain"), (), files, local=False, overwrite=True)


def rename(warehouse, world):
    with warehouse.change(("default", "parted"), ("other", "moved")) as change:
        change.create_database(Database("other"))
        change.rename_table(change.table("default", "parted"), "other", "moved")


def purge(warehouse, world):
    with warehouse.change(("default", "parted"), ("default", "plain")) as change:
        change.drop_table(change.table("default", "parted"), purge=True)
        change.drop_table(change.table("default", "plain"))


def drop_from_another_disk(warehouse, world):
    with warehouse.change(("default", "far")) as change:
        change.drop_table(replace(change.table("default", "far"), kind=TableKind.MANAGED))


def overwrite_on_another_disk(warehouse, world):
    write(warehouse, (WriteTarget(warehouse.table("default", "far"), True), [()]))


CHANGES = [
    overwrite_two_tables,
    append,
    create_as_select,
    overwrite_directory,
    load_by_moving,
    rename,
    purge,
    drop_from_another_disk,
    overwrite_on_another_disk,
]


@pytest.fixture(autouse=True)
def two_disks(monkeypatch):
    """Whatever lies under `far` is on a disk of its own, which no rename reaches. Nothing waits for a real disk."""
    rename = os.rename

    def rename_within_disk(source, target):
        if ("/outside/far" in source and "/.Trash/" not in source) != (
            "/outside/far" in target and "/.Trash/" not in target
        ):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    monkeypatch.setattr(os, "rename", rename_within_disk)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture
def fresh_world(tmp_path):
    """Return a function that puts back a warehouse with three tables, and the files beside it."""
    world, pristine = tmp_path / "world", tmp_path / "pristine"
    for name in ("dump/000000_0", "incoming/a", "incoming/000000_0", "far/000000_0", "far/sub/b"):
        (path := world / "outside" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"old {name}\n")
    warehouse = open_warehouse(world)
    with warehouse.change() as change:
        plain = change.create_table(Table("default", "plain", COLUMNS))
        parted = change.create_table(Table("default", "parted", COLUMNS, (Field("p", STRING), Field("q", STRING))))
        far = str(world / "outside" / "far")
        change.create_table(Table("default", "far", COLUMNS, kind=TableKind.EXTERNAL, location=far))
    write(warehouse, (WriteTarget(plain), [()]), (WriteTarget(parted), [("1", "a"), ("2", "a")]))
    warehouse.close()
    shutil.rmtree(world / "warehouse" / ".dagengine" / "locks")
    shutil.copytree(world, pristine)

    def restore():
        shutil.rmtree(world)
        return shutil.copytree(pristine, world)

    return restore


def state(world):
    """Start afresh, and return all metadata and all files and directories, hidden ones too."""
    warehouse = open_warehouse(world)
    found = {}
    for database in warehouse.databases():
        for name in warehouse.table_names(database):
            table = warehouse.table(database, name)
            partitions = warehouse.partitions(table)
            found[table.full_name] = [(p.values, p.location, p.properties.get("totalSize")) for p in partitions]
    warehouse.close()
    trashed = []
    for directory, _, names in os.walk(world):
        if "/.Trash" in directory:
            trashed += [Path(directory, name).read_text() for name in names]
        elif not directory.endswith("/locks"):
            found[directory] = {name: Path(directory, name).read_text() for name in names if "metastore" not in name}
    return found, sorted(trashed)


def in_child(action, at_step):
    """Run an action in a new process, which calls `at_step(number, event)` before each change to a file."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps = itertools.count()

    def watch(event, arguments):
        opens_for_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        reads_journal = event == "open" and "/journal" in str(arguments[0])  # just before and after the commit
        if opens_for_writing or reads_journal or event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir"):
            at_step(next(steps), "write" if opens_for_writing else event)

    status = 1
    try:
        sys.addaudithook(watch)
        action()
        status = FINISHED
    except HiveError:
        status = REFUSED
    finally:
        os._exit(status)


def killed_at(step):
    return lambda number, event: number == step and os.kill(os.getpid(), signal.SIGKILL)


def run(change, world):
    warehouse = open_warehouse(world)
    try:
        change(warehouse, world)
    except OSError as error:  # from this file's own staging
        raise HiveError from error
    finally:
        warehouse.close()


def old_and_new(change, fresh_world):
    world = fresh_world()
    old = state(world)
    run(change, world)
    new = state(world)
    assert new != old
    return old, new


@pytest.mark.parametrize("change", CHANGES)
def test_kill_at_every_step_leaves_the_old_state_or_the_new(change, fresh_world):
    old, new = old_and_new(change, fresh_world)
    outcomes = []
    for step in itertools.count():
        world = fresh_world()
        status = in_child(lambda: run(change, world), killed_at(step))  # noqa: B023
        found = state(world)
        assert found in (old, new), f"step {step}"
        outcomes.append(found == new)
        if status == FINISHED:
            break
        assert status == -signal.SIGKILL
    assert outcomes == sorted(outcomes)
    assert outcomes.count(False) > 2
    assert outcomes.count(True) > 1


@pytest.mark.parametrize("change", [overwrite_two_tables, drop_from_another_disk])
def test_recovery_can_itself_be_killed_at_every_step(change, fresh_world):
    old, _ = old_and_new(change, fresh_world)

    def die_just_before_the_commit():
        from dagengine.warehouse.metastore.sql import SqlMetastore

        SqlMetastore.commit = lambda self: os.kill(os.getpid(), signal.SIGKILL)
        run(change, world)

    for step in itertools.count():
        world = fresh_world()
        assert in_child(die_just_before_the_commit, lambda *_: None) == -signal.SIGKILL
        status = in_child(lambda: open_warehouse(world).databases(), killed_at(step))  # noqa: B023
        assert state(world) == old, f"step {step}"
        if status == FINISHED:
            break
    assert step > 5


@pytest.mark.parametrize("change", [overwrite_two_tables, load_by_moving, rename, overwrite_on_another_disk])
def test_a_disk_that_fills_at_any_step_fails_the_statement_and_changes_nothing(change, fresh_world):
    old, new = old_and_new(change, fresh_world)
    for step in itertools.count():

        def fill_disk(number, event, step=step):
            if number >= step and event in ("write", "os.mkdir"):
                raise OSError(errno.ENOSPC, "No space left on device")

        world = fresh_world()
        status = in_child(lambda: run(change, world), fill_disk)  # noqa: B023
        assert state(world) == {REFUSED: old, FINISHED: new}[status], f"step {step}"
        if status == FINISHED:
            break
    assert step > 2


def test_a_session_that_was_open_during_the_crash_reads_the_old_files(fresh_world):
    world = fresh_world()
    survivor = open_warehouse(world)
    assert survivor.table_names("default") == ["far", "parted", "plain"]

    def die_with_the_table_emptied():
        warehouse = open_warehouse(world)
        with warehouse.change(("default", "plain")) as change:
            change.files.empty([change.table("default", "plain").location], purge=True)
            os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(die_with_the_table_emptied, lambda *_: None) == -signal.SIGKILL
    with Snapshot(survivor) as snapshot:
        table = snapshot.table("default", "plain")
        [(_, files)] = snapshot.files(table, snapshot.partitions(table))
        assert [Path(file.path).read_text() for file in files] == ["more ()\n"]


def test_a_warehouse_moved_after_a_crash_recovers_in_its_new_place(fresh_world):
    world = fresh_world()

    def die_with_the_table_dropped():
        with open_warehouse(world).change(("default", "plain")) as change:
            change.drop_table(change.table("default", "plain"))
            os.kill(os.getpid(), signal.SIGKILL)

    in_child(die_with_the_table_dropped, lambda *_: None)
    moved = Path(shutil.move(str(world), str(world.with_name("moved"))))
    table = open_warehouse(moved).table("default", "plain")
    assert Path(table.location, "000000_0").read_text() == "more ()\n"
    assert not world.exists()
