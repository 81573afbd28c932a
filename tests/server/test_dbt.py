import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.server.running import PASSWORD, missing, rows


def test_a_dbt_project_builds_twice_and_documents_itself(server, tmp_path):
    if not (program := os.environ.get("DBT")):
        missing("DBT does not name dbt-hive's program: see .ci/install-dbt")
    project = shutil.copytree(Path(__file__).with_name("dbt_project"), tmp_path / "project")
    offline = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DBT_VERSION_CHECK": "false"}
    environment = os.environ | offline | {"HIVE_PORT": str(server.port), "HIVE_PASSWORD": PASSWORD}

    def dbt(*arguments):
        done = subprocess.run([program, *arguments], cwd=project, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    with server.client() as admin:  # dbt logs in as a user who is no administrator
        rows(admin, "CREATE DATABASE shop")
        rows(admin, "ALTER DATABASE shop SET OWNER USER ann")
    dbt("build")
    with (project / "seeds" / "sales.csv").open("a") as seed:
        seed.write("4,ink,8,2024-01-03\n")
    dbt("build")
    dbt("docs", "generate", "--no-compile")
    with server.client() as client:
        assert rows(client, "SELECT * FROM shop.totals ORDER BY item") == [("ink", 12), ("pen", 1)]
        assert rows(client, "SELECT id, batch FROM shop.arrivals ORDER BY id") == [(1, 1), (2, 1), (3, 1), (4, 2)]
    nodes = json.loads((project / "target" / "catalog.json").read_text())["nodes"]
    assert {name: column["type"] for name, column in nodes["model.shop.totals"]["columns"].items()} == {
        "item": "string",
        "amount": "bigint",
    }
    assert len(nodes) == 4
