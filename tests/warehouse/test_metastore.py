import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import dagengine
from dagengine.session import Session
from formats.errors import HiveError
from formats.table import Buckets, Skew
from tests.support import printed

AVRO_SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.avro.AvroSerDe' WITH SERDEPROPERTIES"


@pytest.fixture
def version_1(tmp_path):
    """A warehouse of format version 1, which was made in another directory."""
    return Path(shutil.copytree(Path(__file__).with_name("version_1"), tmp_path / "warehouse"))


def test_a_warehouse_of_version_1_is_read(version_1, session, hive):
    assert hive("SELECT * FROM shop.orders ORDER BY id; SELECT * FROM cheap; SELECT * FROM nested") == [
        "1\t9.99\tabc\tfirst\tAC/DC",
        "2\t0.50\tdef\tNULL\t__HIVE_DEFAULT_PARTITION__",
        "2",
        '[1,2]\t{"d":"2024-01-31"}\t{"x":"2024-01-31 01:02:03"}\t{0:7}\ta',
    ]
    orders = session.warehouse.table("shop", "orders")
    assert (orders.buckets, orders.columns[1].comment) == (Buckets(("id",), 2, (("id", True),)), "net")
    assert session.warehouse.table("default", "nested").skew == Skew(("k",), (("a",),))
    assert session.warehouse.database("shop").properties == {"team": "sales"}


def test_a_warehouse_of_version_1_is_changed_in_its_new_place(version_1, hive):
    hive("INSERT INTO shop.orders PARTITION (band='x') (id) VALUES (3); DROP TABLE lines")
    assert hive("SELECT price FROM shop.orders WHERE id = 3") == ["1.50"]
    assert (version_1 / "shop.db" / "orders" / "band=x").is_dir()
    assert (version_1 / "lines" / "000000_0").read_text() == "kept\n"


@pytest.mark.parametrize("clause", ["STORED AS AVRO TBLPROPERTIES ({})", AVRO_SERDE + " ({}) STORED AS AVRO"])
def test_an_avro_schema_moves_with_the_warehouse(hive, tmp_path, clause):
    (old := tmp_path / "été").mkdir()
    (old / "s.avsc").write_text('{"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}')
    with Session({"hive.metastore.warehouse.dir": str(old)}) as session:
        session.execute("CREATE TABLE t PARTITIONED BY (p INT) " + clause.format(f"'avro.schema.url'='{old}/s.avsc'"))
        session.execute("INSERT INTO t PARTITION (p=1) VALUES (5)")
    old.rename(tmp_path / "warehouse")
    assert hive("INSERT INTO t PARTITION (p=2) VALUES (6); SELECT * FROM t") == ["5\t1", "6\t2"]
    assert f"file:{tmp_path}/warehouse/s.avsc" in "".join(hive("SHOW CREATE TABLE t"))


def test_version_1_becomes_version_2_at_its_first_change(version_1, hive):
    with closing(sqlite3.connect(version_1 / ".dagengine" / "metastore.db")) as connection:
        for statement, version in (("SELECT * FROM cheap", 1), ("CREATE TABLE t (a int)", 2)):
            hive(statement)
            assert connection.execute("PRAGMA user_version").fetchall() == [(version,)]


def test_a_newer_version_is_refused(version_1, hive):
    with closing(sqlite3.connect(version_1 / ".dagengine" / "metastore.db")) as connection:
        connection.execute("PRAGMA user_version = 3")
    with pytest.raises(HiveError, match=r"format version 3.*Upgrade dagengine"):
        hive("SHOW TABLES")


def test_a_damaged_metastore_is_named_and_left_alone(version_1, hive):
    (metastore := version_1 / ".dagengine" / "metastore.db").write_text("not a database " * 100)
    with pytest.raises(HiveError, match=r"metastore\.db"):
        hive("CREATE TABLE t (n INT)")
    assert metastore.read_text().startswith("not a database")


def test_a_copy_has_its_own_tables_however_their_locations_were_spelt(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "link").symlink_to("real")

    def run(warehouse, script):
        with Session({"hive.metastore.warehouse.dir": str(tmp_path / warehouse)}) as opened:
            return printed(opened, script)

    run("link", f"CREATE TABLE t LOCATION '{tmp_path}/real/a' AS SELECT 1 AS n")
    shutil.copytree(tmp_path / "real", tmp_path / "copy")
    run("copy", "DROP TABLE t PURGE")
    assert run("real", "SELECT * FROM t") == ["1"]


def test_the_warehouse_directory_has_a_second_name(tmp_path, monkeypatch):
    names = ("hive.metastore.warehouse.dir", "metastore.warehouse.dir")
    (site := tmp_path / "dagengine" / "hive-site.xml").parent.mkdir()
    items = "".join(f"<property><name>{name}</name><value>{tmp_path}/{name}</value></property>" for name in names)
    site.write_text(f"<configuration>{items}</configuration>")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    for given, root in [({}, names[1]), *(({name: f"{tmp_path}/given"}, "given") for name in names)]:
        with dagengine.connect(settings=given) as db:
            assert db.session.warehouse.root == f"{tmp_path}/{root}"
            with pytest.raises(HiveError, match="cannot change its warehouse"):
                db.session.execute(f"SET {names[1]}={tmp_path}/other")
