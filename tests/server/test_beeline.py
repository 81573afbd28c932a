import re
import shutil
import subprocess
from pathlib import Path

import pytest

from dagengine.interfaces.cli.subcommands import run
from tests.server.running import PASSWORD

REAL_HIVE = Path(__file__).parents[3] / "shared" / "tools" / "real-hive"
SCRIPT = """\
CREATE TABLE t (a int COMMENT 'first', words string, d decimal(5,2), m map<string,int>, at_time timestamp);
INSERT INTO t SELECT 1, 'héllo there', 1.5, map('a', 1), '2020-01-02 03:04:05.6'
UNION ALL SELECT NULL, NULL, NULL, map('b', 2), NULL;
SELECT * FROM t;
DESCRIBE t;
SELECT a FROM t WHERE false;
!tables
!describe t
!outputformat vertical
SELECT a, words FROM t;
!outputformat tsv2
SELECT a, d FROM t;
!outputformat csv
SELECT a, words FROM t;
DROP TABLE t;
SELECT * FROM nope;
"""
NOT_FOUND = "FAILED: SemanticException [Error 10001]: Line 1:14 Table not found 'nope'"


@pytest.fixture
def remote(server, capfd):
    def command(*arguments, password=PASSWORD):
        status = run(["-u", server.url, "-n", "admin", "-p", password, "--silent=true", *map(str, arguments)])
        return status, *capfd.readouterr()

    return command


def test_real_beeline_and_our_client_print_the_same(server, remote, tmp_path):
    if not (REAL_HIVE.exists() and shutil.which("java")):
        pytest.skip("the real Beeline needs Java and ../shared/tools/real-hive")
    (script := tmp_path / "script.sql").write_text(SCRIPT)
    command = [REAL_HIVE, "beeline", "-u", server.url, "-n", "admin", "-p", PASSWORD, "-f", script]
    real = subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, timeout=600)
    status, out, err = remote("-f", script)
    assert '| 1     | héllo there  | 1.50  | {"a":1}  | 2020-01-02 03:04:05.6  |' in real.stdout
    assert "| t           | TABLE " in real.stdout and " DECIMAL(5,2) " in real.stdout
    assert out == re.sub(r"(0: jdbc:\S+|[. ]+)> ", "", real.stdout)
    assert status == real.returncode == 2
    assert NOT_FOUND in err and err in real.stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--outputformat=csv2"], 'a,b,c\n1.0E10,"x,""y",NULL\n'),
        (["--outputformat=dsv", "--showHeader=false", "--nullemptystring=true"], '1.0E10|x,"y|\n'),
        (["--outputformat=json"], '{"resultset":[{"a":1.0E10,"b":"x,\\"y","c":null}]}\n'),
    ],
)
def test_output_formats(remote, options, expected):
    assert remote(*options, "-e", "SELECT 1e10 AS a, 'x,\"y' AS b, NULL AS c") == (0, expected, "")


def test_force_variables_and_commands(remote, server):
    script = f"!nope\n!close\nSELECT 1;\n!connect {server.url};auth=noSasl ann '{PASSWORD}'\n!set outputformat tsv2\n"
    status, out, err = remote("--force", "--hivevar", "x=3", "-e", script + "SELECT ${x} AS x, current_user() AS u")
    assert (status, out) == (2, "x\tu\n3\tann\n")
    assert "Unknown command" in err and "No current connection" in err


def test_a_wrong_password_is_one_line(remote):
    status, out, err = remote("-e", "SELECT 1", password="not the one")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "Error validating the login" in err
