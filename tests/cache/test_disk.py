"""The cache on disk: what later processes gain from it, what erases it, and that no fault of it changes an answer."""

import errno
import os
import shutil
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

import dagengine
from dagengine.runtime.cache import disk, entry, keys
from dagengine.session import Session
from planner.tuning import Tuning
from tests.cache.support import read, restart

TOTAL = "SELECT sum(n), max(s) FROM t"
ANSWER = [(10, "secret4")]


@pytest.fixture
def root(tmp_path):
    return tmp_path / "cache" / "columns"


@pytest.fixture(autouse=True)
def table(session, hive):
    session.settings.tuning = Tuning(small_table_bytes=0, first_fill_share=0, repeated_fill_share=0)
    hive("""SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TABLE t (n BIGINT, s STRING) PARTITIONED BY (p INT);
        INSERT INTO t PARTITION (p) SELECT i + 1, concat('secret', i + 1), i + 1
        FROM (SELECT posexplode(split('   ', ' ')) AS (i, x)) numbers""")
    restart()


@pytest.fixture
def cached(hive):
    hive("CACHE TABLE t")
    restart()


def entries(root):
    return sorted(path for path in root.glob("*/*/*") if path.name != "files.json")


def holds(root, text):
    return any(text.encode() in path.read_bytes() for path in root.rglob("*") if path.is_file())


def command(session, *arguments):
    settings = [f"--hiveconf={name}={value}" for name, value in session.initial_settings]
    return [sys.executable, "-m", "dagengine", *settings, "-S", *arguments]


def test_a_script_that_runs_once_fills_nothing_and_its_third_run_does(session, hive, root):
    hive("CREATE TABLE u STORED AS PARQUET AS SELECT * FROM t; DROP TABLE t; ALTER TABLE u RENAME TO t")
    restart()
    for reads_files in (True, True, False, False):
        for sql, rows in [(TOTAL, ANSWER), ("SELECT count(DISTINCT s) FROM t WHERE n > 1", [(3,)])]:
            assert read(session, sql) == (rows, reads_files)
        assert bool(entries(root)) != reads_files
        restart()


def test_a_statement_that_is_repeated_fills_the_cache(session):
    assert [read(session, TOTAL) for _ in range(2)] == [(ANSWER, True), (ANSWER, False)]


def test_text_is_cached_at_its_third_read(session):
    queries = [TOTAL, f"{TOTAL} WHERE n > 0", f"{TOTAL} GROUP BY n > 0"]
    assert [read(session, sql) for sql in queries] == [(ANSWER, True), (ANSWER, True), (ANSWER, False)]


def test_reads_of_other_files_do_not_count(session, root):
    for day in (1, 2, 3, 4):
        assert read(session, f"SELECT sum(n) FROM t WHERE p = {day}") == ([(day,)], True)
    assert not entries(root)


def test_other_ranges_and_a_later_insert_share_the_columns(session, hive, root, cached):
    before = entries(root)
    assert len(before) == 3
    assert read(session, f"{TOTAL} WHERE p BETWEEN 2 AND 3") == ([(5, "secret3")], False)
    assert read(session, f"{TOTAL} WHERE p IN (1, 4)") == ([(5, "secret4")], False)
    assert entries(root) == before
    hive("INSERT INTO t PARTITION (p = 2) VALUES (5000000000, 'a')")
    assert read(session, "SELECT sum(n), min(s) FROM t") == ([(5000000010, "a")], False)
    assert set(before) < set(entries(root))


def test_a_sliver_of_a_large_segment_is_read_from_its_files(session, cached):
    session.settings.tuning = Tuning(large_segment_rows=3, segment_min_share=0.3)
    assert read(session, f"{TOTAL} WHERE p = 1") == ([(1, "secret1")], True)
    assert read(session, f"{TOTAL} WHERE p < 3") == ([(3, "secret2")], False)


def test_many_small_segments_become_one(session, hive, root):
    hive("INSERT INTO t PARTITION (p = 5) VALUES (5, 'z')")
    for day in range(1, 6):
        hive(f"CACHE TABLE t PARTITION (p = {day}) FOR COLUMNS s")
    for _ in range(2):
        restart()
        assert read(session, "SELECT min(s), max(s) FROM t") == ([("secret1", "z")], False)
        assert len(entries(root)) == 1


def test_statements_list_and_clear_it(hive, root, cached):
    assert [line.split("\t")[:4] for line in hive("SHOW CACHE")] == [["default.t", name, "4", "4"] for name in "nps"]
    assert any("the column cache" in line for line in hive(f"EXPLAIN {TOTAL}"))
    hive("CREATE TABLE u AS SELECT 1 AS one; CACHE TABLE u; UNCACHE TABLE t")
    assert [line.split("\t")[0] for line in hive("SHOW CACHE")] == ["default.u"]
    assert hive("CLEAR CACHE; SHOW CACHE") == [] and not list(root.iterdir())


@pytest.mark.parametrize(
    "change",
    [
        "DROP TABLE t",
        "DROP TABLE t PURGE",
        "ALTER TABLE t SET TBLPROPERTIES ('EXTERNAL'='TRUE'); DROP TABLE t",
        "ALTER TABLE t SET TBLPROPERTIES ('EXTERNAL'='TRUE'); ALTER TABLE t DROP PARTITION (p = 2)",
        "TRUNCATE TABLE t",
        "INSERT OVERWRITE TABLE t PARTITION (p = 2) SELECT n, 'x' FROM t",
        "ALTER TABLE t RENAME TO u; DROP TABLE u",
    ],
)
def test_rows_that_leave_a_table_leave_the_cache(hive, root, cached, change):
    assert holds(root, "secret2")
    hive(change)
    assert not holds(root, "secret2")


@pytest.mark.parametrize("change", [lambda path: path.write_text("7\1other\n"), lambda path: path.unlink()])
def test_the_next_session_erases_what_changed_from_outside(session, tmp_path, root, cached, change):
    Session(dict(session.initial_settings)).close()
    assert holds(root, "secret2")
    change(next((tmp_path / "warehouse" / "t" / "p=2").glob("0*")))
    Session(dict(session.initial_settings)).close()
    assert not holds(root, "secret2")


def test_it_is_private(session, root, cached):
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (root, *root.rglob("*")))
    root.chmod(0o777)
    assert read(session, TOTAL) == (ANSWER, True)


def test_files_that_may_not_be_read_are_not_served(session, cached, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    assert read(session, TOTAL)[1]


def test_temporary_tables_stay_off_the_disk(hive, root):
    assert hive("""CREATE TEMPORARY TABLE u AS SELECT * FROM t; SET dagengine.cache.after.reads=0;
        SELECT sum(n) FROM u; CACHE TABLE u""") == ["10"]
    assert not entries(root)


@pytest.mark.parametrize("setting", ["dagengine.cache.size=0", "dagengine.cache.disk.size=0"])
def test_it_can_be_turned_off(session, hive, root, setting):
    hive(f"SET {setting}; SET dagengine.cache.after.reads=0; {TOTAL}")
    assert "Not cached on disk: n, s, p" in session.execute("CACHE TABLE t").notices[0]
    assert not root.exists()


DAMAGE = {
    "torn": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "empty": lambda path: path.write_bytes(b""),
    "zeroed": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "altered": lambda path: path.write_bytes(path.read_bytes().replace(b"t4", b"t9").replace(b"\4\0\0", b"\5\0\0")),
    "missing": lambda path: path.unlink(),
    "another column": lambda path: path.write_bytes(
        max((each.read_bytes() for each in entries(path.parents[2])), key=len)
    ),
}


@pytest.mark.parametrize("in_use", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_column_is_read_again(session, hive, root, cached, damage, in_use):
    if in_use:
        assert read(session, TOTAL) == (ANSWER, False)
    for path in entries(root):
        DAMAGE[damage](path)
    assert read(session, f"{TOTAL} WHERE n > 0") == (ANSWER, True)
    hive("CACHE TABLE t")
    restart()
    assert read(session, TOTAL) == (ANSWER, False)


@pytest.mark.parametrize("text", [b"", b"\xff", b"[1]\n{", b'{"n": 3}'])
def test_damaged_lists_are_ignored(session, hive, root, text):
    hive(f"{TOTAL}; CACHE TABLE t")
    restart()
    for path in (*root.glob("*/reads"), *root.glob("*/*/files.json")):
        path.write_bytes(text)
    assert read(session, TOTAL) == (ANSWER, True)


def test_columns_of_another_version_are_not_used(session, cached, monkeypatch):
    monkeypatch.setattr(keys, "installation", lambda: "another")
    assert read(session, TOTAL) == (ANSWER, True)


def test_a_full_disk_leaves_no_half_written_column(session, hive, root, monkeypatch):
    def fail(file, series):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(entry, "_write_stream", fail)
    hive("SET dagengine.cache.after.reads=0")
    assert read(session, TOTAL) == (ANSWER, False)
    assert not entries(root)


def test_a_home_that_cannot_be_written_costs_time_only(session, hive, tmp_path):
    (tmp_path / "file").touch()  # even root cannot make a directory below it
    hive(f"SET dagengine.cache.directory={tmp_path}/file/cache")
    assert [read(session, TOTAL) for _ in range(2)] == [(ANSWER, True), (ANSWER, False)]
    assert hive("SHOW CACHE; CLEAR CACHE; DROP TABLE t") == []


def test_the_least_recently_used_columns_make_room(hive, root, monkeypatch):
    hive("""CREATE TABLE w AS SELECT i AS a, -i AS b, i + 1 AS c
        FROM (SELECT posexplode(split(space(9999), ' ')) AS (i, x)) s""")
    hive("SET dagengine.cache.disk.size=100000; CACHE TABLE w FOR COLUMNS a; CACHE TABLE w FOR COLUMNS b")
    hive("SELECT max(a) FROM w; CACHE TABLE w FOR COLUMNS c")
    assert [line.split("\t")[1] for line in hive("SHOW CACHE")] == ["a", "c"]
    monkeypatch.setattr(disk.shutil, "disk_usage", lambda _: SimpleNamespace(free=300_000))
    assert hive("RESET dagengine.cache.disk.size; CLEAR CACHE; CACHE TABLE w FOR COLUMNS a; SHOW CACHE") == []


def test_processes_that_fill_and_clear_at_once_get_the_right_answers(session, root):
    script = (
        f"SET dagengine.cache.after.reads=0; {f'{TOTAL}; {TOTAL} WHERE p > 0 AND p < 9; CLEAR CACHE;' * 15} {TOTAL}"
    )
    racers = [subprocess.Popen(command(session, "-e", script), stdout=subprocess.PIPE, text=True) for _ in range(2)]
    for racer in racers:
        assert racer.communicate(timeout=120)[0].splitlines() == ["10\tsecret4"] * 31


def test_a_new_process_uses_the_cache_under_xdg_cache_home(session, hive, tmp_path, cached):
    shutil.move(tmp_path / "cache", tmp_path / "dagengine")
    arguments = command(session, "-e", f"SET dagengine.cache.directory=; EXPLAIN {TOTAL}; {TOTAL}")
    printed = subprocess.check_output(arguments, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}, text=True)
    assert "the column cache" in printed and printed.endswith("10\tsecret4\n")


def test_the_pytest_fixture_keeps_its_cache_to_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    with dagengine.Hive(tmp_path / "own") as hive:
        hive.execute("CREATE TABLE u AS SELECT 1 AS one")
        hive.execute("CACHE TABLE u")
    assert (
        entries(tmp_path / "own" / "cache" / "columns") and not (tmp_path / "home" / "dagengine" / "columns").exists()
    )
