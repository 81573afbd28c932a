"""Errors say what to look at, and nothing else reaches the terminal."""

import subprocess
import sys

import pytest

from dagengine import DataError, Error

FAR = [
    "date_add(DATE '9999-12-31', 1)",
    "date_add(DATE '2000-01-01', 2000000000)",
    "date_sub(DATE '2000-01-01', 200000000)",
]


@pytest.mark.parametrize("fetch", ["fetchall", "pandas"])
@pytest.mark.parametrize("shape", ["{}", "array({})", "map('k', struct({}))"])
@pytest.mark.parametrize("value", FAR)
def test_a_date_that_python_cannot_hold_is_a_quiet_error(db, capfd, value, shape, fetch):
    with pytest.raises(DataError, match="Cast it to STRING"):
        getattr(db.execute(f"SELECT {shape.format(value)}"), fetch)()
    assert capfd.readouterr().err == ""


def test_the_first_and_last_days_are_fetched(db):
    row = db.execute(
        "SELECT DATE '0001-01-01', TIMESTAMP '9999-12-31 23:59:59.999999999', CAST(NULL AS DATE)"
    ).fetchone()
    assert list(map(str, row)) == ["0001-01-01", "9999-12-31 23:59:59.999999", "None"]


@pytest.mark.parametrize("sql", ["SELECT * FROM ${t}", "CREATE TABLE ${t} (a INT)", "USE `${t}`", "source ${t}"])
def test_a_failure_names_the_unset_variable(db, sql):
    with pytest.raises(Error, match=r"The variable \$\{t\} is not set") as caught:
        db.execute(sql)
    assert str(caught.value).count("is not set") == 1


def test_an_unset_variable_is_named_when_planning_and_binding(db):
    for attempt in (db.plan, lambda sql: db.execute(sql + " WHERE a = ?", [1])):
        with pytest.raises(Error, match=r"\$\{t\} is not set"):
            attempt("SELECT * FROM ${t}")
    assert db.execute("SELECT '${t}'").fetchall() == [("${t}",)]


def test_source_names_the_innermost_file(db, tmp_path):
    (tmp_path / "inner.hql").write_text("SELECT 1;\nSELECT assert_true(false);\nSELECT 2")
    (tmp_path / "outer.hql").write_text(f"source {tmp_path}/inner.hql")
    for run in (db.execute, db.compare):
        with pytest.raises(Error, match=r"failed\. \(In \S+inner\.hql, in the statement at line 2\.\)$"):
            run(f"source {tmp_path}/outer.hql")


def test_a_comment_ends_at_a_lone_cr(db):
    assert db.run_script("-- one\rSELECT 1 -- two\r+ 1").fetchall() == [(2,)]


def test_graphviz_is_freed_before_python_shuts_down():
    # Handlers run last first, so this one sees what ours has left.
    code = (
        "import atexit, gc, wasmtime;"
        "atexit.register(lambda: print(sum(isinstance(o, wasmtime.Engine) for o in gc.get_objects())));"
        "from dagengine.tools.drawing.layout import render; render('digraph {a}')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("0\n", "")
