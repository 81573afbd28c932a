import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dagengine.session import Session
from dagengine.tools.compare import compare, variants
from dagengine.tools.drawing.diagram import draw_diagrams
from dagengine.tools.drawing.timeline import draw_timeline
from dagengine.tools.rehearsal import Rehearsal
from dagengine.warehouse.history import store
from dagengine.warehouse.history.unpacking import unpack_diagram
from formats.errors import HiveError
from planner.explain.diagram import Diagram

JOIN = "SELECT a.v, count(*) FROM a JOIN (SELECT id + 1 AS k FROM b) c ON a.k = c.k GROUP BY a.v"


@pytest.fixture
def recorded(session, hive):
    """Return the statements since the tables were made, oldest first."""
    hive("CREATE TABLE a AS SELECT 2 AS k, 'x' AS v, 0 AS unread; CREATE TABLE b AS SELECT 1 AS id")

    def statements():
        session.history.flush()
        return session.history.store.search()[::-1][2:]

    return statements


@pytest.mark.parametrize(
    "setting", ["hive.execution.engine=tez", "hive.execution.engine=mr", "dagengine.cache.after.reads=0"]
)
def test_tables_columns_and_joins(hive, recorded, setting):
    hive(f"SET {setting}; CREATE TABLE counts AS {JOIN}")
    statement = recorded()[-1]
    assert {table: sorted(columns) for table, columns in statement.lineage.read.items()} == {
        "default.a": ["k", "v"],
        "default.b": ["id"],
    }
    assert statement.lineage.written == {"default.counts": ["v", "_c1"]}
    assert statement.lineage.joins == [["default.a", "k", "default.b", "id"]]
    assert setting in [f"{name}={value}" for name, value in statement.settings.items()]


def test_a_load_counts_as_a_write_and_a_failed_insert_does_not(hive, recorded, tmp_path):
    (tmp_path / "rows").write_text("5\n")
    hive(f"LOAD DATA LOCAL INPATH '{tmp_path / 'rows'}' INTO TABLE b")
    with pytest.raises(HiveError):
        hive("INSERT INTO b SELECT k FROM a WHERE assert_true(k < 0) IS NULL")
    assert [statement.lineage.written for statement in recorded()] == [{"default.b": ["id"]}, {}]


def test_a_query_ends_with_its_rows(session, recorded):
    result = session.execute("SELECT k FROM a")
    assert recorded() == []
    result.frame()
    with pytest.raises(HiveError):
        session.execute("SELECT assert_true(k < 0) FROM a").frame()
    with pytest.raises(HiveError):
        session.execute("SELEC")
    with pytest.raises(HiveError):
        session.execute(JOIN, on_run=lambda _: session.cancel()).frame()
    statements = recorded()
    assert [statement.status for statement in statements] == ["succeeded", "failed", "failed", "cancelled"]
    assert (statements[0].rows, statements[2].error[:14], statements[2].dag_id) == (1, "ParseException", "")


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_a_stored_run_is_drawn_as_the_live_one(session, recorded, engine):
    session.execute(f"SET hive.execution.engine={engine}")
    result = session.execute(JOIN)
    result.frame()
    _, run = session.history.store.find(recorded()[-1].id)
    stored, record = unpack_diagram(run), result.record
    assert draw_diagrams([stored]) == draw_diagrams([Diagram(record.dag, record)])
    assert draw_timeline({"": stored.record}) == draw_timeline({"": record})
    del run["words"]
    assert "Join, " in draw_diagrams([unpack_diagram(run)]).body


@pytest.mark.parametrize(
    "script",
    [
        "SET fs.s3a.secret.key=hunter22; SELECT k FROM a",
        "SET my.undeclared=${env:MY_TOKEN}; SELECT concat(v, '${hiveconf:my.undeclared}') FROM a",
        "SELECT ${env:MY_TOKEN} FROM a",
        "SELECT aes_encrypt(v, 'hunter22hunter22') FROM a",
        "ALTER TABLE a SET TBLPROPERTIES ('jdbc.password' = 'hunter22')",
        "SELECT concat(v, 'ftp://me:hunter22@host/') FROM a",
    ],
)
def test_no_secret_is_stored(session, hive, recorded, monkeypatch, script):
    monkeypatch.setenv("MY_TOKEN", "hunter22")
    try:
        hive(script)
    except HiveError:
        assert script.startswith("SELECT $")
    assert len(recorded()) == script.count(";") + 1
    assert b"hunter22" not in Path(session.history.store.path).read_bytes()


def test_only_its_user_can_open_it(session, hive, recorded):
    recorded()
    (folder := Path(session.history.store.path).parent).chmod(0o777)
    hive("SELECT 1")
    recorded()
    assert folder.stat().st_mode & 0o777 == 0o700


def test_retention(session, hive, recorded, monkeypatch):
    hive("SET dagengine.history.days=0; SELECT 0; SET dagengine.history.days=1; SELECT 1; RESET; SELECT 30")
    assert [s.sql for s in recorded() if "SELECT" in s.sql] == ["SELECT 1", "SELECT 30"]
    later = time.time() + 2 * 86_400
    monkeypatch.setattr(store.time, "time", lambda: later)
    assert [s.sql for s in recorded() if "SELECT" in s.sql] == ["SELECT 30"]
    monkeypatch.setattr(store, "MAX_STATEMENTS", 2)
    hive("SELECT 31")
    recorded()
    assert sqlite3.connect(session.history.store.path).execute("SELECT sql FROM statements").fetchall() == [
        ("SELECT 30",),
        ("SELECT 31",),
    ]


def test_search_takes_words_as_text(session, hive, recorded):
    hive("SELECT '100%'; SELECT '1000'")
    recorded()
    assert [s.sql for s in session.history.store.search(words=["select", "0%'"])] == ["SELECT '100%'"]
    assert session.history.store.search(user="nobody") == []


def test_compare_records_nothing(session, recorded):
    list(compare(Rehearsal(JOIN, dict(session.settings)), variants({}), runs=1))
    assert recorded() == []


def test_a_damaged_file_is_started_again(session, hive, recorded):
    recorded()
    Path(session.history.store.path).write_bytes(b"not a database" * 100)
    for _ in range(2):
        assert hive("SELECT k FROM a") == ["2"]
        session.history.flush()
    assert len(session.history.store.search()) == 1


def test_a_warehouse_that_takes_no_history_still_answers(session, recorded, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(store.os, "lstat", refuse)
    with Session(dict(session.settings)) as reader:
        assert reader.execute("SELECT 1").rows() == [(1,)]
    monkeypatch.undo()
    assert recorded() == []


def test_a_session_that_nobody_closes_is_recorded_at_exit(session, recorded):
    script = f"from dagengine.session import Session; Session({dict(session.settings)}).execute('SHOW TABLES')"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert [(s.sql, s.interface) for s in recorded()] == [("SHOW TABLES", "python")]
