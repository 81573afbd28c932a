import pytest

from dagengine.session import Session
from formats.errors import HiveError
from tests.support import printed

SET_UP = """
CREATE TABLE t (n INT); INSERT INTO t VALUES (1);
CREATE DATABASE d; CREATE TABLE d.p (n INT) PARTITIONED BY (k INT); INSERT INTO d.p PARTITION (k=1) VALUES (2);
CREATE EXTERNAL TABLE e (n INT) LOCATION '{root}/external'; INSERT INTO e VALUES (3)
"""


def everything_in(root):
    paths = (path for path in root.rglob("*") if "overlay" not in path.relative_to(root).parts)
    return {path: path.is_dir() or (path.read_bytes(), path.stat().st_ctime_ns) for path in paths}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("INSERT INTO t SELECT n FROM e; SELECT * FROM t", ["1", "3"]),
        ("INSERT OVERWRITE TABLE e SELECT n + 1 FROM e; SELECT * FROM e", ["4"]),
        ("DROP TABLE t PURGE; CREATE TABLE t (n INT); SELECT * FROM t", []),
        ("TRUNCATE TABLE d.p; INSERT INTO d.p PARTITION (k=2) VALUES (5); SELECT * FROM d.p", ["5\t2"]),
        ("INSERT INTO d.p PARTITION (k=2) VALUES (5); ALTER TABLE d.p RENAME TO q; SELECT * FROM q", ["2\t1", "5\t2"]),
        ("ALTER TABLE d.p PARTITION (k=1) RENAME TO PARTITION (k=7); SELECT * FROM d.p", ["2\t7"]),
        ("DROP DATABASE d CASCADE; CREATE DATABASE d; CREATE TABLE d.p (n INT); SELECT * FROM d.p", []),
        ("LOAD DATA LOCAL INPATH '{root}/external' OVERWRITE INTO TABLE t; SELECT * FROM t", ["3"]),
        ("CREATE TABLE m LOCATION '{root}/new/m' AS SELECT * FROM t; SELECT * FROM m", ["1"]),
        ("INSERT OVERWRITE DIRECTORY '{root}/external' SELECT 9; SELECT * FROM e", ["9"]),
        (
            "INSERT OVERWRITE DIRECTORY '{root}/o' SELECT 9; CREATE TABLE o (n INT) LOCATION '{root}/o';"
            "SELECT * FROM o",
            ["9"],
        ),
    ],
)
def test_an_overlay_sees_its_changes_and_nothing_else_does(session, hive, tmp_path, script, expected):
    hive(SET_UP.format(root=tmp_path))
    session.history.close()  # or it would be written meanwhile
    before = everything_in(tmp_path)
    settings = {"hive.metastore.warehouse.dir": session.warehouse.root}
    with Session(settings | {"dagengine.warehouse.overlay": str(tmp_path / "overlay")}) as overlay:
        assert printed(overlay, script.format(root=tmp_path)) == expected
        with pytest.raises(HiveError, match="without LOCAL"):
            printed(overlay, f"LOAD DATA INPATH '{tmp_path}/external' INTO TABLE e")
    assert everything_in(tmp_path) == before


def test_an_overlay_does_not_create_the_warehouse(tmp_path):
    settings = {
        "hive.metastore.warehouse.dir": f"{tmp_path}/none",
        "dagengine.warehouse.overlay": f"{tmp_path}/overlay",
    }
    with Session(settings) as overlay:
        assert printed(overlay, "CREATE TABLE t AS SELECT 1 AS n; SELECT * FROM t") == ["1"]
    assert not everything_in(tmp_path)


def test_an_overlay_that_is_set_too_late_stops_changes(hive, tmp_path):
    with pytest.raises(HiveError, match="only from a session's start"):
        hive(f"CREATE TABLE t (n INT); SET dagengine.warehouse.overlay={tmp_path}/overlay; DROP TABLE t")
    assert hive("SHOW TABLES") == ["t"]
