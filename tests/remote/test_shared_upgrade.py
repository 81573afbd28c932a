"""The upgrade from format version 1, with its rows on a PostgreSQL or MariaDB server."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from dagengine.session import Session
from dagengine.warehouse.metastore.servers import server_for
from planner.settings import Settings
from tests.warehouse import test_upgrade
from tests.warehouse.test_upgrade import (  # noqa: F401
    test_a_partition_outside_its_table_is_found_before_and_after_the_upgrade,
    test_an_overlay_of_version_1_reads_the_same,
    test_ignored_properties_stay_ignored_before_and_after_the_upgrade,
)


@pytest.fixture
def settings(metastore, tmp_path):
    root = shutil.copytree(Path(test_upgrade.__file__).with_name("version_1_ignored"), tmp_path / "old")
    given = {"hive.metastore.warehouse.dir": str(root), "dagengine.metastore.url": metastore.url}
    with Session(given) as session:
        session.execute("SHOW TABLES")
    old = sqlite3.connect(root / ".dagengine" / "metastore.db")
    with closing(old), closing(server_for(Settings(given), str(root))) as server:
        server.run("DROP INDEX facts_by_kind" + " ON facts" * (metastore.kind == "mariadb"))
        server.run("UPDATE warehouse SET version = 1")
        for holder in ("tables", "partitions", "facts"):
            for row in old.execute(f"SELECT * FROM {holder}"):
                server.run(f"INSERT INTO {holder} VALUES ({', '.join('?' * len(row))})", *row)
        yield given
