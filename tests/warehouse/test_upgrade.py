"""Tables of format version 1 read as they did. The expected rows are what release 0.1.0 prints for them."""

import shutil
from pathlib import Path

import pytest

from dagengine.session import Session
from tests.support import printed

ROWS = {
    "latin": ["été"],
    "mixed": ["déjà\tsequence", "été\ttext"],
    "headed": ["1", "2"],
    "delimited": ["a;b", "c"],
    "scattered": ["a;b\t1", "c\t1"],
}


@pytest.fixture
def settings(tmp_path):
    shutil.copytree(Path(__file__).with_name("version_1_ignored"), tmp_path / "old")
    (tmp_path / "old" / ".dagengine" / "locks").mkdir()  # git keeps no empty directory
    return {"hive.metastore.warehouse.dir": str(tmp_path / "old")}


def rows(session):
    return {name: printed(session, f"SELECT * FROM {name}") for name in ROWS}


def test_ignored_properties_stay_ignored_before_and_after_the_upgrade(settings):
    with Session(settings) as session, Session(settings) as opened_before:
        assert rows(session) == rows(opened_before) == ROWS
        with pytest.raises(Exception, match="already exists"):
            session.execute("CREATE DATABASE default")  # the upgrade is undone with it
        assert rows(session) == ROWS
        session.execute("CREATE TABLE new (s STRING) TBLPROPERTIES ('textinputformat.record.delimiter'=';')")
        assert rows(session) == rows(opened_before) == ROWS
        assert opened_before.warehouse.table("default", "new").properties["textinputformat.record.delimiter"] == ";"
    with Session(settings) as session:
        printed(session, "INSERT INTO delimited VALUES ('d'); INSERT INTO latin VALUES ('ü')")
        assert printed(session, "SELECT * FROM delimited; SELECT * FROM latin") == ["a;b", "c", "d", "été", "ü"]
        assert session.warehouse.table("default", "headed").properties["dagengine.ignored.storage_handler"] == "none"


def test_a_partition_outside_its_table_is_found_before_and_after_the_upgrade(settings):
    with Session(settings) as session:
        for statement in ("SHOW TABLES", "CREATE TABLE new (n INT)"):
            session.execute(statement)
            found = session.warehouse.metastore.tables_touching([session.warehouse.root + "/delimited"])
            assert found == {("default", "delimited"), ("default", "scattered")}


def test_an_overlay_of_version_1_reads_the_same(settings, tmp_path):
    with Session(settings | {"dagengine.warehouse.overlay": str(tmp_path / "overlay")}) as session:
        assert rows(session) == ROWS
