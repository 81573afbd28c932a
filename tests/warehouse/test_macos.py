"""What differs on macOS, imitated: a disk that ignores case and Unicode form, and F_FULLFSYNC."""

import errno
import fcntl
import os
import unicodedata

import pytest

from formats.errors import HiveError
from formats.stores import local

TABLE = "SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TABLE t (n INT) PARTITIONED BY (p STRING, q INT)"
TWINS = [("A", "a"), ("Я", "я"), ("\u00e9", "e\u0301")]


@pytest.fixture
def blind_disk(monkeypatch, tmp_path):
    """In table t, a name leads to any entry that differs from it only in case or form."""
    root, listdir = f"{tmp_path}/warehouse/t", os.listdir

    def key(name):
        return unicodedata.normalize("NFC", name).lower()

    def resolved(path):
        if not (isinstance(path, str) and path.startswith(root + "/")):
            return path
        directory, name = os.path.split(path)
        directory = resolved(directory)
        names = listdir(directory) if os.access(directory, os.F_OK) else ()
        return os.path.join(directory, next((each for each in names if key(each) == key(name)), name))

    def blind(call):
        return lambda *arguments, **options: call(*map(resolved, arguments), **options)

    for name in ("stat", "lstat", "listdir", "mkdir", "rename", "rmdir", "unlink", "open"):
        monkeypatch.setattr(os, name, blind(getattr(os, name)))


@pytest.mark.parametrize(("one", "other"), TWINS)
def test_partitions_that_would_share_a_directory_are_refused(one, other, hive, blind_disk):
    hive(TABLE)
    with pytest.raises(HiveError, match="for one name"):
        hive(f"INSERT INTO t PARTITION (p, q) VALUES (1, '{one}', 1), (2, '{other}', 1)")
    hive(
        f"INSERT INTO t PARTITION (p, q) VALUES (1, '{one}', 1); INSERT INTO t PARTITION (p, q) VALUES (2, '{one}', 2)"
    )
    for statement in [
        f"INSERT OVERWRITE TABLE t PARTITION (p='{other}', q=1) VALUES (3)",
        f"INSERT INTO t PARTITION (p='{other}', q=3) VALUES (3)",
        f"ALTER TABLE t ADD PARTITION (p='{other}', q=1)",
        f"ALTER TABLE t PARTITION (p='{one}', q=2) RENAME TO PARTITION (p='{other}', q=4)",
    ]:
        with pytest.raises(HiveError, match="for one name"):
            hive(statement)
    assert hive("SELECT * FROM t") == [f"1\t{one}\t1", f"2\t{one}\t2"]


@pytest.mark.parametrize(("one", "other"), TWINS)
def test_a_disk_that_tells_them_apart_takes_both(one, other, hive, tmp_path):
    (tmp_path / one).touch()
    if (tmp_path / other).exists():
        pytest.skip("this disk does not")
    hive(f"""{TABLE}; INSERT INTO t PARTITION (p, q) VALUES (1, '{one}', 1), (2, '{other}', 1);
        INSERT INTO t PARTITION (p, q) VALUES (3, '{other}', 2)""")
    assert hive("SELECT n, p FROM t ORDER BY n") == [f"1\t{one}", f"2\t{other}", f"3\t{other}"]


def test_a_loaded_file_replaces_none_whose_name_differs_in_case(hive, tmp_path, blind_disk):
    for number, name in enumerate(["one/a.txt", "two/A.txt", "three/A.TXT"]):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"{number}\n")
    hive(f"""CREATE TABLE t (n INT); LOAD DATA LOCAL INPATH '{tmp_path}/one' INTO TABLE t;
        LOAD DATA LOCAL INPATH '{tmp_path}/t*/A.*' INTO TABLE t""")
    assert hive("SELECT n FROM t ORDER BY n") == ["0", "1", "2"]


@pytest.mark.parametrize(("refusal", "expected"), [(0, [51]), (errno.ENOTSUP, [51, "fsync"])])
def test_a_sync_reaches_the_drive_where_the_file_system_can(refusal, expected, monkeypatch, tmp_path):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if refusal:
            raise OSError(refusal, "Operation not supported")

    monkeypatch.setattr(local, "DISPOSABLE", set())
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    local.sync_path(str(tmp_path))
    assert calls == expected


def test_sqlite_commits_with_fullfsync(session, hive):
    hive("CREATE TABLE t (n INT)")
    assert session.warehouse.metastore._run("PRAGMA fullfsync") == [(1,)]
