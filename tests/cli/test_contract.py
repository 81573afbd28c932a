"""What scripts that were written for Hive's CLI rely on."""

import getpass
import re
from pathlib import Path

import polars as pl
import pytest

from dagengine.session import Session


def test_rows_go_to_stdout_and_the_rest_to_stderr(cli):
    status, out, err = cli("-e", "SET x=1; SELECT 1, NULL, array('a')")
    assert (status, out) == (0, '1\tNULL\t["a"]\n')
    assert re.fullmatch(r"OK\nTime taken: \d+\.\d{3} seconds, Fetched: 1 row\(s\)\n", err)


def test_the_first_failure_ends_the_script(cli):
    status, out, err = cli("-S", "-e", "SELECT 1;\n  SELECT * FROM nowhere; SELECT 2")
    assert (status, out) == (1, "1\n")
    assert re.fullmatch(r"FAILED: SemanticException .*Line 2:16 .*nowhere.*\n", err)


def test_errors_can_be_ignored(cli):
    status, out, err = cli("-S", "-hiveconf", "hive.cli.errors.ignore=true", "-e", "SELEC 1; SELECT 2")
    assert (status, out, err.count("FAILED:")) == (0, "2\n", 1)


def test_variables_header_echo_and_database(cli):
    cli("-e", "CREATE DATABASE d")
    options = ["-d", "a=1", "--hivevar", "b=x=y", "--hiveconf", "hive.cli.print.header=true", "--database", "d"]
    sql = "SELECT ${a} AS n, '${b}', current_database() AS db"
    assert cli("-S", "-v", *options, "-e", sql).out == f"{sql}\nn\t_c1\tdb\n1\tx=y\td\n"


def test_line_breaks_in_values_can_be_escaped(cli):
    assert cli("-S", "-e", r"SET hive.cli.print.escape.crlf=true; SELECT 'a\r\nb', 1").out == "a\\r\\nb\t1\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_scripts_as_windows_saves_them(cli, encoding):
    Path("s.hql").write_bytes("-- é\r\nSELECT 'é';\r\n".encode(encoding))
    assert cli("-S", "-f", "s.hql") == (0, "é\n", "")


def test_source_and_quit(cli):
    Path("inner.hql").write_text("SELECT 1;")
    Path("loop.hql").write_text("source loop.hql;")
    assert cli("-S", "-d", "f=inner", "-e", "source ${f}.hql; quit; SELECT 2") == (0, "1\n", "")
    status, _, err = cli("-S", "-f", "loop.hql")
    assert (status, err.count("FAILED"), "cycle" in err) == (1, 1, True)


def test_hiverc_runs_silently_unless_an_init_file_replaces_it(cli, home):
    (home / ".hiverc").write_text("SET hivevar:a=rc; USE default;")
    Path("init.hql").write_text("SET hivevar:a=init;")
    assert cli("-e", "SET hivevar:a") == (0, "hivevar:a=rc\n", "")
    assert cli("-i", "init.hql", "-e", "SET hivevar:a").out == "hivevar:a=init\n"


def test_hive_site_comes_from_our_folder_or_the_named_one(cli, home, monkeypatch):
    for folder in (home / ".config" / "dagengine", home / "cluster"):
        folder.mkdir(parents=True)
        site = f"<configuration><property><name>a</name><value>{folder.name}</value></property></configuration>"
        (folder / "hive-site.xml").write_text(site)
    monkeypatch.setenv("HIVE_CONF_DIR", str(home / "cluster"))
    assert cli("-e", "SET a").out == "a=dagengine\n"
    assert cli("--config", home / "cluster", "-e", "SET a").out == "a=cluster\n"
    assert cli("--hiveconf", "a=flag", "-e", "SET a").out == "a=flag\n"
    (home / "cluster" / "hive-site.xml").write_text("<configuration>")
    assert "hive-site.xml is not well-formed" in cli("--config", home / "cluster", "-e", "SET a").err


def test_settings_given_at_the_start_may_name_others(cli, monkeypatch):
    monkeypatch.setenv("TOP", "/data")
    given = ["--hiveconf", "a=${base}/${user.name}/${unknown}", "--hiveconf", "base=${env.TOP}"]
    assert cli(*given, "-e", "SET a; SET b=${env.TOP}; SET b").out.split() == [
        f"a=/data/{getpass.getuser()}/${{unknown}}",
        "b=${env.TOP}",
    ]
    given = ["--hiveconf", "a=${a}${a}", "--hiveconf", "b=${env.UNSET:-other}"]
    assert cli(*given, "-e", "SET a; SET b").out.split() == ["a=${a}${a}", "b=other"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-f", "missing.hql"], "missing.hql"),
        (["-e", "SELECT 1", "-f", "x"], "not allowed with"),
        (["--hiveconf", "novalue", "-e", "SELECT 1"], "KEY=VALUE"),
        (["--hiveconf", "hive.execution.engine=flink", "-e", "SELECT 1"], "tez, mr"),
        (["--database", "absent", "-e", "SELECT 1"], "absent"),
        (["--config", "absent", "-e", "SELECT 1"], "not a folder"),
        (["SELECT 1"], "with -e"),
    ],
)
def test_bad_arguments_are_named(cli, arguments, message):
    status, out, err = cli(*arguments)
    assert status and not out and message in err


@pytest.mark.parametrize("error", [KeyError("x"), pl.exceptions.PanicException("one\ntwo")])
def test_an_internal_error_is_one_line(cli, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(Session, "execute", fail)
    status, _, err = cli("-e", "SELECT 1")
    assert (status, err.count("\n"), err.startswith("FAILED: Internal error")) == (1, 1, True)
