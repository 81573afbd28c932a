"""A second table format works through SQL. Its files are those that a manifest names, whatever else lies there."""

import json
import os
from pathlib import Path

import pytest

from dagengine.session import Session
from formats.errors import FileError, HiveError
from formats.layout import data_file
from formats.statistics import Statistics
from formats.tables import FORMATS
from formats.tables.interface import NewFile
from tests.support import printed

MANIFEST = "TBLPROPERTIES ('table_type'='manifest')"


class ManifestFormat:
    """Each commit adds a numbered manifest. Data files are never removed, so a directory listing would be wrong."""

    def __init__(self, scratch):
        self._scratch = scratch

    def _latest(self, partition):
        manifests = sorted(Path(partition.location).glob("_manifest-*"))
        return len(manifests), json.loads(manifests[-1].read_text()) if manifests else []

    def files(self, partition):
        return [data_file(os.path.join(partition.location, name)) for name in self._latest(partition)[1]]

    def statistics(self, listings, columns, counted):
        size = sum(file.size for _, files in listings for file in files)
        return Statistics(sum(counted(*listing) or len(listing[1]) for listing in listings), size)

    def version(self, partition):
        return [self._latest(partition)[0]]

    def commit(self, updates, operations, overwrite):
        added = operations.add_files((update.partition.location, update.added) for update in updates)
        for update, paths in zip(updates, added, strict=True):
            number, names = self._latest(update.partition)
            removed = {os.path.basename(file.path) for file in update.removed}
            kept = [] if overwrite else [name for name in names if name not in removed]
            staged = self._scratch / os.urandom(8).hex()
            staged.write_text(json.dumps([*kept, *map(os.path.basename, paths)]))
            operations.add_files([(update.partition.location, [NewFile(str(staged), f"_manifest-{number:06}")])])
        return added


@pytest.fixture(autouse=True)
def manifest_format(monkeypatch, tmp_path):
    monkeypatch.setitem(FORMATS, "MANIFEST", lambda table: ManifestFormat(tmp_path))


@pytest.fixture
def directory(hive, tmp_path):
    """Make table t with the rows 1 and 2, beside a file that no manifest names."""
    hive(f"CREATE TABLE t (n INT) {MANIFEST}; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    (tmp_path / "warehouse/t/stray").write_text("99\n")
    return tmp_path / "warehouse/t"


def totals(session):
    properties = session.warehouse.table("default", "t").properties
    return properties.get("numFiles"), properties.get("numRows")


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_reads_see_only_the_formats_files(session, hive, directory, engine):
    hive(f"SET hive.execution.engine={engine}")
    assert hive("SELECT * FROM t LIMIT 5") == ["1", "2"]
    assert hive("SELECT count(*), sum(n) FROM t") == ["2\t3"]
    assert "totalNumberFiles:2" in hive("SHOW TABLE EXTENDED LIKE t")
    hive("ANALYZE TABLE t COMPUTE STATISTICS")
    assert totals(session) == ("2", "2")


def test_writes_commit_through_the_format(session, hive, directory, tmp_path):
    (source := tmp_path / "source").write_text("5\n")
    hive("INSERT OVERWRITE TABLE t SELECT n * 10 FROM t")
    assert totals(session)[1] == "2"
    hive(f"LOAD DATA LOCAL INPATH '{source}' INTO TABLE t")
    assert hive("SELECT * FROM t ORDER BY n") == ["5", "10", "20"]
    hive("TRUNCATE TABLE t")
    assert hive("SELECT * FROM t") == []
    assert totals(session) == ("0", "0")
    assert {"000000_0", "source", "stray"} < set(os.listdir(directory))


def test_partitions_and_concatenate(hive, tmp_path):
    hive(f"CREATE TABLE p (n INT) PARTITIONED BY (k INT) STORED AS ORC {MANIFEST}")
    hive("SET hive.exec.dynamic.partition.mode=nonstrict; INSERT INTO p PARTITION (k) VALUES (1, 1), (2, 2)")
    hive("INSERT INTO p PARTITION (k=1) VALUES (3); ALTER TABLE p PARTITION (k=1) CONCATENATE")
    assert hive("SELECT sum(n), count(DISTINCT input__file__name) FROM p WHERE k = 1") == ["4\t1"]
    assert hive("SELECT * FROM p ORDER BY n") == ["1\t1", "2\t2", "3\t1"]
    assert len(list(tmp_path.glob("warehouse/p/k=1/0*"))) == 3


def test_the_cache_follows_the_formats_files(hive, directory):
    hive("SET dagengine.cache.after.reads=0")
    assert hive("SELECT sum(n) FROM t; SELECT sum(n) FROM t") == ["3", "3"]
    assert "cache" in "".join(hive("EXPLAIN SELECT sum(n) FROM t")).lower()
    (directory / "_manifest-000002").write_text('["stray"]')
    assert hive("SELECT sum(n) FROM t") == ["99"]


def test_many_files_are_not_listed_while_the_version_holds(session, hive, directory, monkeypatch):
    names = [f"file{number}" for number in range(40)]
    for name in names:
        (directory / name).write_text("1\n")
    (directory / "_manifest-000002").write_text(json.dumps(names))
    hive("ANALYZE TABLE t COMPUTE STATISTICS")
    monkeypatch.delattr(ManifestFormat, "files")
    hive("INSERT INTO t VALUES (1)")
    assert totals(session) == ("41", "41")


def test_a_failed_commit_is_undone(hive, directory, monkeypatch):
    commit, before = ManifestFormat.commit, sorted(os.listdir(directory))

    def fail(*arguments, **options):
        commit(*arguments, **options)
        raise FileError("The disk is full.")

    monkeypatch.setattr(ManifestFormat, "commit", fail)
    with pytest.raises(HiveError, match="disk is full"):
        hive("INSERT OVERWRITE TABLE t VALUES (7)")
    assert sorted(os.listdir(directory)) == before
    assert hive("SELECT * FROM t") == ["1", "2"]


def test_an_overlay_keeps_the_formats_commits_to_itself(session, hive, directory, tmp_path):
    settings = {"hive.metastore.warehouse.dir": session.warehouse.root}
    with Session(settings | {"dagengine.warehouse.overlay": str(tmp_path / "overlay")}) as overlay:
        assert printed(overlay, "INSERT INTO t VALUES (3); SELECT * FROM t") == ["1", "2", "3"]
        assert totals(overlay) == ("3", "3")
    assert hive("SELECT * FROM t") == ["1", "2"]
