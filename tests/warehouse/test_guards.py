"""No statement destroys what it was not meant to."""

import os
import time

import pytest

from dagengine.session import Session
from formats.errors import HiveError
from planner.settings import Settings
from planner.settings.warehouse import resolve_path
from tests.support import printed


def texts(directory):
    return sorted(path.read_text() for path in directory.rglob("*") if path.is_file())


@pytest.fixture
def trash(tmp_path):
    return lambda: texts(tmp_path / "warehouse" / ".Trash")


@pytest.fixture
def documents(tmp_path):
    (directory := tmp_path / "documents").mkdir()
    (directory / "thesis.txt").write_text("7\n")
    return directory


@pytest.mark.parametrize(
    ("properties", "statement", "kept"),
    [
        ("", "DROP TABLE t", True),
        ("", "INSERT OVERWRITE TABLE t SELECT 2", True),
        ("", "TRUNCATE TABLE t", True),
        ("", "dfs -rm -r ${hiveconf:hive.metastore.warehouse.dir}/t", True),
        ("", "DROP TABLE t PURGE", False),
        ("", "SET fs.trash.interval=0; DROP TABLE t", False),
        ("TBLPROPERTIES ('auto.purge'='true')", "INSERT OVERWRITE TABLE t SELECT 2", False),
    ],
)
def test_removed_rows_go_to_the_trash_unless_purged(hive, tmp_path, trash, properties, statement, kept):
    hive(f"CREATE TABLE t (n INT) {properties}; INSERT INTO t VALUES (1); {statement}")
    assert trash() == ["1\n"] * kept
    assert "1\n" not in texts(tmp_path / "warehouse" / "t")
    assert not list(tmp_path.rglob(".dagengine-*"))


@pytest.mark.parametrize(("hours", "kept"), [(23.99, True), (25.01, False)])
def test_the_trash_keeps_files_for_a_day(hive, trash, monkeypatch, hours, kept):
    hive("CREATE TABLE t AS SELECT 1 AS n; DROP TABLE t; SET fs.trash.interval=1")
    later = time.time() + hours * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    hive("CREATE TABLE u (n INT)")
    assert trash() == ["1\n"] * kept


def test_external_files_outlive_their_table_and_database(hive, tmp_path):
    hive("""CREATE DATABASE d; CREATE EXTERNAL TABLE d.e (n INT) PARTITIONED BY (p INT); CREATE TABLE d.m AS SELECT 3 n;
        INSERT INTO d.e PARTITION (p=1) VALUES (1); INSERT INTO d.e PARTITION (p=2) VALUES (2);
        ALTER TABLE d.e DROP PARTITION (p=1); DROP DATABASE d CASCADE""")
    assert texts(tmp_path / "warehouse" / "d.db") == ["1\n", "2\n"]


@pytest.mark.parametrize("holds", ["the home directory", "the working directory", "the warehouse"])
@pytest.mark.parametrize("by_link", [False, True])
def test_nothing_deletes_a_directory_that_holds_something_precious(tmp_path, documents, monkeypatch, holds, by_link):
    (inner := documents / "inner").mkdir()
    if holds == "the home directory":
        monkeypatch.setenv("HOME", str(inner))
    elif holds == "the working directory":
        monkeypatch.chdir(inner)
    (tmp_path / "link").symlink_to(documents)
    (tmp_path / "new").write_text("8\n")
    path = tmp_path / "link" if by_link else documents
    warehouse = inner if holds == "the warehouse" else tmp_path / "warehouse"
    with Session({"hive.metastore.warehouse.dir": str(warehouse)}) as session:
        printed(session, f"CREATE TABLE t (n INT) LOCATION '{path}'")
        for statement in (
            "INSERT OVERWRITE TABLE t SELECT 1",
            "TRUNCATE TABLE t",
            f"LOAD DATA LOCAL INPATH '{tmp_path}/new' OVERWRITE INTO TABLE t",
            f"INSERT OVERWRITE LOCAL DIRECTORY '{path}' SELECT 1",
            f"dfs -rm -r -skipTrash {path}",
            f"dfs -mv {path} {tmp_path}/elsewhere",
        ):
            with pytest.raises(HiveError, match=f"it holds {holds}"):
                printed(session, statement)
        assert f"it holds {holds}" in session.execute("DROP TABLE t PURGE").notices[0]
    assert (documents / "thesis.txt").read_text() == "7\n"


def test_the_metastore_cannot_be_a_location_or_be_removed(hive, tmp_path):
    state = tmp_path / "warehouse" / ".dagengine"
    hive("CREATE TABLE t (n INT)")
    for statement in (f"CREATE TABLE u (n INT) LOCATION '{state}'", f"dfs -rm {state}/metastore.db"):
        with pytest.raises(HiveError, match="keeps its own files there"):
            hive(statement)
    assert hive("SHOW TABLES") == ["t"]


def test_a_directory_is_overwritten_only_if_it_holds_query_output(hive, tmp_path, documents, trash):
    with pytest.raises(HiveError, match=r"it holds 'thesis\.txt'"):
        hive(f"INSERT OVERWRITE LOCAL DIRECTORY '{documents}' SELECT 1")
    with pytest.raises(HiveError, match="empty"):
        hive(f"CREATE TABLE t LOCATION '{documents}' AS SELECT 1 AS n")
    assert texts(documents) == ["7\n"]
    hive(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/out' SELECT 1; INSERT OVERWRITE DIRECTORY '{tmp_path}/out' SELECT 2")
    assert (texts(tmp_path / "out"), trash()) == (["2\n"], ["1\n"])


@pytest.mark.parametrize(
    "statement", ["CREATE TABLE `{}` (n INT)", "CREATE DATABASE `{}`", "ALTER TABLE t RENAME TO `{}`"]
)
@pytest.mark.parametrize("name", ["../up", "/tmp", "a/b", "a b"])
def test_no_name_leads_out_of_its_directory(hive, tmp_path, statement, name):
    hive("CREATE TABLE t (n INT)")
    with pytest.raises(HiveError):
        hive(statement.format(name))
    assert os.listdir(tmp_path) == ["warehouse"]
    assert sorted(os.listdir(tmp_path / "warehouse")) == [".dagengine", "t"]


def test_no_partition_value_leads_out_of_its_directory(hive, tmp_path):
    hive("""SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TABLE t (n INT) PARTITIONED BY (p STRING);
        INSERT INTO t PARTITION (p) VALUES (1, '../../up'), (2, '..'); ALTER TABLE t ADD PARTITION (p='/etc')""")
    assert sorted(os.listdir(tmp_path / "warehouse" / "t")) == ["p=%2Fetc", "p=..", "p=..%2F..%2Fup"]
    assert hive("SELECT p FROM t ORDER BY n") == ["../../up", ".."]
    with pytest.raises(HiveError, match="longer than 255 bytes"):
        hive("INSERT INTO t PARTITION (p) SELECT 3, repeat('x', 300)")


def test_overwriting_a_partition_spares_another_that_lies_inside_it(hive, tmp_path):
    hive(f"""CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES (1);
        ALTER TABLE t ADD PARTITION (p=0) LOCATION '{tmp_path}/warehouse/t';
        INSERT OVERWRITE TABLE t PARTITION (p=0) VALUES (0)""")
    assert hive("SELECT n FROM t WHERE p = 1") == ["1"]


@pytest.mark.parametrize("local", ["", "LOCAL"])
def test_a_table_can_be_overwritten_with_one_of_its_own_files(hive, tmp_path, local):
    hive(f"""CREATE TABLE t (n INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2);
        LOAD DATA {local} INPATH '{tmp_path}/warehouse/t/000000_0' OVERWRITE INTO TABLE t""")
    assert hive("SELECT n FROM t") == ["1"]


@pytest.mark.parametrize(
    ("text", "local", "expected"),
    [
        ("hdfs://namenode:8020/user/a", False, "/cluster/user/a"),
        ("/user/a/", False, "/cluster/user/a"),
        ("/../../etc", False, "/cluster/etc"),
        ("/user/a", True, "/user/a"),
        ("file:///user/a", False, "/user/a"),
        ("file:/user/a", True, "/user/a"),
        ("a:b/../c", False, "{cwd}/c"),
    ],
)
def test_paths(text, local, expected):
    settings = Settings({"dagengine.hdfs.root": "/cluster"})
    assert resolve_path(text, settings, local) == expected.format(cwd=os.getcwd())


@pytest.mark.parametrize(
    ("text", "message"),
    [("hdfs:///a", "dagengine.hdfs.root"), ("local://a/b", "'local' is not supported"), ("", "empty")],
)
def test_a_path_that_cannot_be_reached_is_refused(text, message):
    with pytest.raises(HiveError, match=message):
        resolve_path(text, Settings())


@pytest.mark.parametrize(
    ("setup", "statement"),
    [
        ("CREATE TABLE t (n INT) LOCATION '{}/d.db'", "DROP TABLE t PURGE"),
        ("CREATE TABLE t (n INT) LOCATION '{}/d.db/kept'", "DROP TABLE t PURGE"),
        ("CREATE TEMPORARY TABLE t (n INT) LOCATION '{}/d.db/kept/p=1'", "DROP TABLE t"),
        ("CREATE TABLE t LIKE d.kept; ALTER TABLE t ADD PARTITION (p=1) LOCATION '{}/d.db/kept/p=1'", "DROP TABLE t"),
        (
            "CREATE TABLE t LIKE d.kept; ALTER TABLE t ADD PARTITION (p=1) LOCATION '{}/d.db/kept/p=1'",
            "ALTER TABLE t DROP PARTITION (p=1)",
        ),
    ],
)
def test_dropping_keeps_the_files_of_another_managed_table(session, hive, tmp_path, setup, statement):
    hive("CREATE DATABASE d; CREATE TABLE d.kept (n INT) PARTITIONED BY (p INT)")
    hive(f"INSERT INTO d.kept PARTITION (p=1) VALUES (7); {setup.format(tmp_path / 'warehouse')}")
    (notice,) = session.execute(statement).notices
    assert "were kept, because it holds the files of table d.kept" in notice
    assert hive("SELECT * FROM d.kept") == ["7\t1"]


@pytest.mark.parametrize(
    "statement", ["INSERT OVERWRITE TABLE t SELECT 2", "TRUNCATE TABLE t", "ALTER TABLE t RENAME TO u"]
)
def test_a_directory_around_another_managed_table_is_not_emptied_or_moved(hive, tmp_path, statement):
    hive(f"CREATE TABLE t (n INT); CREATE TABLE nested LOCATION '{tmp_path}/warehouse/t/nested' AS SELECT 7")
    with pytest.raises(HiveError, match=r"it holds the files of table default\.nested"):
        hive(statement)
    assert hive("SELECT * FROM nested") == ["7"]


def test_tables_on_one_directory_share_writes_and_the_last_drop_removes_it(hive, tmp_path):
    for table in ("TABLE a", "TABLE b"):
        hive(f"CREATE {table} (n INT) LOCATION '{tmp_path}/both'")
    assert hive("INSERT INTO a VALUES (1); INSERT OVERWRITE TABLE b SELECT 2; DROP TABLE b; SELECT * FROM a") == ["2"]
    hive("DROP TABLE a")
    assert not (tmp_path / "both").exists()


def test_dropping_keeps_a_given_location_that_an_external_table_reads(session, hive, tmp_path):
    hive(f"CREATE EXTERNAL TABLE e (n INT) LOCATION '{tmp_path}/both'; INSERT INTO e VALUES (7)")
    hive(f"CREATE TABLE t (n INT) LOCATION '{tmp_path}/both'")
    assert "kept, because the external table default.e reads" in session.execute("DROP TABLE t PURGE").notices[0]
    assert hive("SELECT * FROM e") == ["7"]


def test_a_tables_own_directory_goes_to_the_trash_if_an_external_table_reads_it(session, hive, tmp_path):
    hive(f"CREATE TABLE t AS SELECT 7 AS n; CREATE EXTERNAL TABLE e (n INT) LOCATION '{tmp_path}/warehouse/t'")
    assert "external table default.e" in session.execute("DROP TABLE t PURGE").notices[0]
    assert [path.read_text() for path in tmp_path.glob("warehouse/.Trash/*/*/t/0*")] == ["7\n"]
    assert hive("CREATE TABLE t (n INT); INSERT INTO t VALUES (8); SELECT * FROM e") == ["8"]


@pytest.mark.parametrize("below", ["", "/inner"])
def test_a_partition_does_not_take_away_a_directory_that_a_sibling_reads(hive, tmp_path, below):
    hive("CREATE TABLE t (n INT) PARTITIONED BY (p INT); CREATE TABLE u LIKE t")
    hive(f"ALTER TABLE t ADD PARTITION (p=1) PARTITION (p=2) LOCATION '{tmp_path}/warehouse/t/p=1{below}'")
    hive("INSERT INTO t PARTITION (p=2) VALUES (7); ALTER TABLE t PARTITION (p=2) RENAME TO PARTITION (p=3)")
    for statement in ("t PARTITION (p=1) RENAME TO PARTITION (p=4)", "u EXCHANGE PARTITION (p=3) WITH TABLE t"):
        with pytest.raises(HiveError, match="another of its partitions needs it"):
            hive(f"ALTER TABLE {statement}")
    assert hive("SELECT * FROM t ORDER BY p") == ["7\t1", "7\t3"]


def test_a_new_table_does_not_replace_the_files_of_a_renamed_external_one(hive):
    hive("CREATE EXTERNAL TABLE t (n INT); INSERT INTO t VALUES (7); ALTER TABLE t RENAME TO old")
    with pytest.raises(HiveError, match=r"it holds the files of table default\.old"):
        hive("CREATE TABLE t AS SELECT 1")
    assert hive("SHOW TABLES; SELECT * FROM old") == ["old", "7"]


def test_truncate_leaves_a_missing_directory_missing(hive, tmp_path):
    hive("CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES (1)")
    hive("ALTER TABLE t ADD PARTITION (p=2)")
    (tmp_path / "warehouse/t/p=2").rmdir()
    assert hive("TRUNCATE TABLE t; SELECT * FROM t; MSCK TABLE t") == ["Partitions missing from filesystem:\tt:p=2"]
