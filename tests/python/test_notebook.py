import threading

import pytest
from IPython.core.error import UsageError
from IPython.utils.capture import capture_output

from dagengine import udf
from dagengine.interfaces.api import magic


@pytest.fixture
def cell(ipython, db):
    """Run a %%hive cell, and return what it displayed."""
    ipython.user_ns["db"] = db
    ipython.run_line_magic("load_ext", "dagengine")

    def run(options, sql):
        with capture_output() as captured:
            ipython.run_cell_magic("hive", f"-c db {options}", sql)
        return [output.data for output in captured.outputs]

    return run


def test_a_table_shows_values_as_text_and_the_variable_gets_every_row(cell, ipython):
    (shown,) = cell("-n 2 -o kept", "USE default; SELECT explode(array('<b>', NULL, 'c')) `<i>`")
    assert shown["text/plain"] == "<i>\n<b>\nNULL\nThe first 2 rows"
    assert "&lt;b&gt;" in shown["text/html"]
    assert "<i>" not in shown["text/html"]
    assert ipython.user_ns["kept"].height == 3


def test_a_plan_is_drawn_and_not_run(cell, db):
    (shown,) = cell("--plan", "CREATE TABLE t (a INT); INSERT INTO t SELECT 1")
    assert "<svg" in shown["image/svg+xml"]
    table, diagram = cell("--analyze", "SELECT * FROM t")
    assert (table["text/plain"], "1 task" in diagram["image/svg+xml"]) == ("a\n0 rows", True)


def test_progress_shows_while_a_statement_runs(cell, db, monkeypatch):
    drawn, table = threading.Event(), magic.progress_table
    monkeypatch.setattr(magic, "_REFRESH_SECONDS", 0.01)
    monkeypatch.setattr(magic, "progress_table", lambda *args: (drawn.set(), table(*args))[1])
    db.create_function(udf(returns="boolean", deterministic=False)(lambda: drawn.wait(30)), "slow")
    shown = cell("", "SELECT slow()")
    assert "VERTEX" in shown[0]["text/plain"]
    assert "True" in shown[-1]["text/plain"]


def test_an_error_gives_its_line_in_the_cell(cell):
    with pytest.raises(UsageError, match="SemanticError: Line 2:7"):
        cell("", "SELECT 1;\nSELECT nope")
