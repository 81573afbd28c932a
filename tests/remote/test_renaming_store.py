"""A store that is remote and yet renames and has real directories, as HDFS does."""

import os
from dataclasses import dataclass

import fsspec
import pytest

from dagengine.session import Session
from formats import filesystem
from formats.stores.remote import RemoteStore


@dataclass(frozen=True)
class RenamingStore(RemoteStore):
    """Keeps its files in the folder that its options name."""

    renames = has_directories = True
    _driver = fsspec.filesystem("file")

    def _name(self, path):
        return dict(self.options)["folder"] + path.removeprefix(self.bucket)

    def rename(self, source, target):
        if self.is_directory(target):
            return False
        with self._changing(f"move {source} to", target):
            os.rename(self._name(source), self._name(target))
        return True

    def copy(self, source, target):
        pytest.fail(f"{source} was copied, not renamed")


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "cluster").mkdir()
    return folder


@pytest.fixture
def session(folder, monkeypatch):
    store = RenamingStore("renaming://host", (("folder", str(folder)),))
    monkeypatch.setattr("planner.settings.stores.store_for", lambda *_: store)
    with Session({"hive.metastore.warehouse.dir": "renaming://host/warehouse"}) as opened:
        yield opened


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_inserts_renames_and_the_trash_copy_nothing(hive, folder):
    hive("""CREATE TABLE t (n INT) PARTITIONED BY (p INT);
        INSERT INTO t PARTITION (p = 1) VALUES (1); INSERT INTO t PARTITION (p = 2) VALUES (2);
        INSERT OVERWRITE TABLE t PARTITION (p = 1) VALUES (3); ALTER TABLE t RENAME TO u""")
    assert hive("SELECT * FROM u ORDER BY n") == ["2\t2", "3\t1"]
    assert files_in(folder / "warehouse/u") == {"p=1/000000_0": "3\n", "p=2/000000_0": "2\n"}
    assert sorted(os.listdir(folder / "warehouse")) == [".Trash", "u"]
    hive("DROP TABLE u")
    assert os.listdir(folder / "warehouse") == [".Trash"]
    assert sorted(files_in(folder).values()) == ["1\n", "2\n", "3\n"]


def test_a_failed_change_is_renamed_back(session, hive, folder):
    hive("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    root = session.warehouse.root
    with pytest.raises(ZeroDivisionError), session.warehouse.change(("default", "t")) as change:
        change.files.move(f"{root}/t", f"{root}/new/parent/t")
        assert files_in(folder) == {"warehouse/new/parent/t/000000_0": "1\n"}
        raise ZeroDivisionError
    assert os.listdir(folder / "warehouse") == ["t"]
    assert hive("SELECT * FROM t") == ["1"]


def test_a_directory_merges_into_one_that_exists(session, folder):
    with session.warehouse.using_stores():
        for name in ("a/1", "b/2"):
            filesystem.write_bytes(f"renaming://host/{name}", name.encode())
        filesystem.move("renaming://host/a", "renaming://host/b")
    assert files_in(folder) == {"b/1": "a/1", "b/2": "b/2"}
    assert os.listdir(folder) == ["b"]
