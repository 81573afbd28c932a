import gzip
import os
import threading
from pathlib import Path

import pytest

from dagengine.errors import CancelledError, ExecutionError
from formats.errors import FileError, HiveError
from planner.errors import SemanticError, UnsupportedError


def test_namespaces_are_separate(hive, monkeypatch):
    monkeypatch.setenv("x", "e")
    hive("SET x = a=b ; SET hivevar:x=v; SET system:x=s")
    shown = ["x=a=b", "hiveconf:x=a=b", "hivevar:x=v", "system:x=s", "env:x=e"]
    assert [hive(f"SET {line.partition('=')[0]}")[0] for line in shown] == shown
    assert set(shown) - set(hive("SET")) == {"hiveconf:x=a=b"}
    assert hive("SET y") == ["y is undefined"]
    with pytest.raises(SemanticError, match="read only"):
        hive("SET env:x=1")


def test_secrets_are_not_shown(hive, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "hunter2")
    assert not [line for line in hive("SET -v; SET env:DB_PASSWORD") if "hunter2" in line]


def test_reset_returns_to_the_start(hive):
    hive("SET TIME ZONE 'Asia/Tokyo'; SET mapred.reduce.tasks=3; SET x=1; SET hivevar:v=1; RESET x")
    assert hive("SET x; SET mapreduce.job.reduces") == ["x is undefined", "mapreduce.job.reduces=3"]
    after = hive("RESET; SET mapreduce.job.reduces; SET hive.local.time.zone; SET v")
    assert after == ["mapreduce.job.reduces=-1", "hive.local.time.zone=UTC", "v=1"]


def test_resources(hive, tmp_path):
    (script := tmp_path / "a b.py").touch()
    assert hive(f"ADD FILE '{script}'; ADD FILES '{script}'; LIST FILES") == [str(script)]
    assert hive("DELETE FILE; ADD JAR /usr/lib/hive-hcatalog-core.jar; LIST FILE") == []
    with pytest.raises(SemanticError, match="does not exist"):
        hive(f"ADD JAR {tmp_path}/mine.jar")


def test_source_gives_the_last_rows(hive, tmp_path):
    (tmp_path / "a.hql").write_text(f"CREATE TABLE t AS SELECT 1 AS n; source {tmp_path}/b.hql;")
    (tmp_path / "b.hql").write_text("SELECT n + 1 FROM t")
    assert hive(f"source {tmp_path}/a.hql") == ["2"]
    (tmp_path / "b.hql").write_text(f"source {tmp_path}/b.hql")
    with pytest.raises(FileError, match="cycle"):
        hive(f"source {tmp_path}/b.hql")


def test_a_program_runs_without_a_shell(hive, session):
    assert hive("!echo $HOME | wc") == ["$HOME | wc"]
    with pytest.raises(ExecutionError, match="exit code 1"):
        hive("!false")
    with pytest.raises(FileError, match="no-such-program"):
        hive("!no-such-program")
    threading.Timer(0.2, session.cancel).start()
    with pytest.raises(CancelledError):
        hive("!sleep 600")


@pytest.fixture
def cluster(hive, tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo")
    (tmp_path / "hdfs").mkdir()
    hive(f"SET dagengine.hdfs.root={tmp_path}/hdfs; dfs -mkdir -p /in/x; dfs -put {tmp_path}/a.txt /in")
    return tmp_path / "hdfs"


def test_dfs_reads(hive, cluster):
    (cluster / "in" / "x" / "b.gz").write_bytes(gzip.compress(b"three\n"))
    found, file, folder = hive("dfs -ls hdfs://namenode/in")
    assert (found, file.split()[4], file.split()[-1], folder[0]) == ("Found 2 items", "7", "/in/a.txt", "d")
    assert hive("dfs -ls -R -C /in") == ["/in/a.txt", "/in/x", "/in/x/b.gz"]
    assert hive("dfs -cat /in/*.txt; dfs -text /in/x/*") == ["one", "two", "three"]
    assert hive("dfs -du -s /in/a.txt; dfs -test -d /in") == ["7  7  /in/a.txt"]
    assert hive("dfs -count /in")[0].split()[:2] == ["2", "2"]


def test_dfs_writes(hive, cluster, tmp_path):
    hive("dfs -cp /in /copy; dfs -mv /copy/a.txt /copy/x; dfs -touchz /copy/done")
    assert hive("dfs -ls -R -C /copy") == ["/copy/done", "/copy/x", "/copy/x/a.txt"]
    hive(f"dfs -getmerge -nl /in /copy/x {tmp_path}/all.txt; dfs -put -f {tmp_path}/all.txt /in/a.txt")
    assert (cluster / "in" / "a.txt").read_text() == "one\ntwo\none\ntwo\n"
    assert hive("dfs -rm -r -f /copy /missing; dfs -ls -C /") == ["Deleted /copy", "/in"]
    assert list((tmp_path / "warehouse").rglob("done"))  # in the trash


def test_dfs_copies_a_directory_into_one_of_its_name(hive, cluster):
    hive("dfs -mkdir /out; dfs -cp /in /out")
    (cluster / "in/x/new").write_text("new")
    (cluster / "in/a.txt").write_text("changed")
    with pytest.raises(FileError, match="File exists"):
        hive("dfs -cp /in /out")
    assert hive("dfs -cp -f /in /out; dfs -cat /out/in/a.txt; dfs -cat /out/in/x/new") == ["changed", "new"]


def test_dfs_options(hive, cluster, tmp_path, monkeypatch):
    hive("dfs -rm -r /in/x; dfs -touchz /in/0; dfs -setrep -w 2 /in")
    os.utime(cluster / "in/0", (1, 1))
    assert hive("dfs -ls -C -t /in; dfs -ls -C -S -r /in") == ["/in/a.txt", "/in/0", "/in/0", "/in/a.txt"]
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    hive("dfs -get /in/a.txt; dfs -getmerge -nl -skip-empty-file /in all")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.txt": "one\ntwo", "all": "one\ntwo\n"}


def test_dfs_changes_modes_but_not_those_of_the_warehouse(hive, cluster, session):
    hive("dfs -chmod -R 750 /in; dfs -chmod g+w,o+r /in/a.txt")
    assert [(cluster / name).stat().st_mode & 0o777 for name in ("in", "in/x", "in/a.txt")] == [0o750, 0o750, 0o774]
    assert "no-such-group" in session.execute("dfs -chgrp no-such-group /in").notices[0]
    for target in (f"-R 777 file://{session.warehouse.root}", f"777 file://{session.warehouse.folders.state}"):
        with pytest.raises(HiveError, match="warehouse"):
            hive(f"dfs -chmod {target}")


def test_the_warehouse_keeps_its_path_under_an_hdfs_root(hive, cluster, session):
    hive(f"CREATE TABLE t AS SELECT 1 AS n; CREATE EXTERNAL TABLE e (n INT) LOCATION '{session.warehouse.root}/t'")
    assert hive("SELECT * FROM e; dfs -cat ${hiveconf:hive.metastore.warehouse.dir}/t/*") == ["1", "1"]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("-rm /in/a.txt /in/x", FileError),
        ("-rm /in/a.txt /missing", FileError),
        ("-rmdir /in", FileError),
        ("-cp /in/a.txt /in/a.txt", FileError),
        ("-cp -f /in/x /in", FileError),
        ("-mv /in /in/x", HiveError),
        ("-touchz /in/a.txt", FileError),
        ("-mkdir /in", FileError),
        ("-test -z /in/a.txt", ExecutionError),
        ("-rm -n /in/a.txt", UnsupportedError),
        ("-setfacl -b /in", UnsupportedError),
        ("-chmod 999 /in", ExecutionError),
        ("-chmod /in", SemanticError),
    ],
)
def test_a_failed_dfs_changes_nothing(command, error, hive, cluster):
    with pytest.raises(error):
        hive(f"dfs {command}")
    assert hive("dfs -ls -R -C /in; dfs -cat /in/a.txt") == ["/in/a.txt", "/in/x", "one", "two"]
