"""Worksheets, results and saved settings, without a browser."""

import csv
import io
import time

import polars as pl
import pytest

from dagengine.access import AccessError, User
from dagengine.interfaces.common.configuration import read_hive_site
from dagengine.interfaces.studio import rows as rows_module
from dagengine.interfaces.studio.pages import query, reports, settings
from dagengine.interfaces.studio.parts.result import save_file, save_table
from dagengine.interfaces.studio.rows import Rows
from dagengine.interfaces.studio.saved_settings import SavedSettings
from dagengine.interfaces.studio.state import Workspace
from formats.errors import HiveError
from formats.types import BIGINT, Field
from planner.settings import KNOWN
from planner.tuning import Tuning
from tests.server.running import ENDLESS


def finished(sheet):
    while sheet.job.running:
        time.sleep(0.005)
    return sheet.job


def run(workspace, script):
    workspace.current.run(script)
    job = finished(workspace.current)
    assert job.error == ""
    return job.outcomes[-1]


@pytest.mark.parametrize("batch_rows", [1, 70, 1000])
def test_pages_cross_parts(tmp_path, batch_rows):
    rows = Rows([Field("n", BIGINT)], tmp_path)
    rows.fill(pl.DataFrame({"c7": range(1000)}).iter_slices(batch_rows), Tuning(studio_part_rows=130))
    assert rows.first_page == rows.page(0)
    for start in (0, 1, 129, 950, 1000):
        assert rows.page(start, 300) == [(str(n),) for n in range(start, min(start + 300, 1000))]


def test_a_result_past_the_limit_is_not_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(rows_module, "MAX_RESULT_BYTES", 1)
    rows = Rows([Field("n", BIGINT)], tmp_path)
    rows.fill(pl.DataFrame({"c": range(1000)}).iter_slices(100), Tuning())
    assert (rows.count, rows.is_whole) == (100, False)


def test_a_download_holds_no_formula_and_a_saved_file_is_exact(admin, tmp_path):
    values = ["=1+1", "+1", "-1+2", "@a", " =b", "\tc", "-1.5", 'a,"b"\nc', ""]
    listed = ", ".join("'" + value.replace("\n", "\\n") + "'" for value in values)
    rows = run(admin, f"SELECT v AS `=v`, -2 AS n, NULL AS z FROM (SELECT explode(array({listed})) v) t").rows
    guarded = ["'" + value for value in values[:6]] + values[6:]
    downloaded = b"".join(rows.csv(for_spreadsheet=True)).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(downloaded))) == [["'=v", "n", "z"], *([value, "-2", ""] for value in guarded)]
    assert pl.read_csv(save_file(admin, rows, str(tmp_path / "out.csv")))["=v"].to_list() == values
    with pytest.raises(FileExistsError):
        save_file(admin, rows, str(tmp_path / "out.csv"))
    with pytest.raises(HiveError, match="outside the warehouse"):
        save_file(admin, rows, str(tmp_path / "warehouse/t/out.csv"))


@pytest.mark.parametrize("condition", ["true", "false"])
def test_a_saved_table_has_the_result_s_values(admin, condition):
    values = "1.50, DATE '2020-02-29', TIMESTAMP '2020-01-01 00:00:00.123456789', map('k', array(1)), NULL, binary('b')"
    shown = run(admin, f"SELECT {values} FROM (SELECT 1) t WHERE {condition}").rows
    expected = [("1.5", "2020-02-29", "2020-01-01 00:00:00.123456789", '{"k":[1]}', None, "b")] * (condition == "true")
    assert shown.page(0) == expected
    save_table(admin, shown.contents(), "default", "copy")
    assert run(admin, "SELECT * FROM copy").rows.page(0) == expected


def test_a_script_stops_at_an_error_and_says_where(admin):
    admin.current.run("SELECT 1;\n  SELECT nope;\nCREATE TABLE t (a INT)")
    job = finished(admin.current)
    assert (job.position, [outcome.succeeded for outcome in job.outcomes]) == ((2, 9), [True, False])


def test_cancel_stops_a_query_and_the_worksheet_goes_on(admin):
    run(admin, "CREATE TABLE n AS SELECT pos FROM (SELECT posexplode(split(space(3000), ' '))) t")
    sheet = admin.current
    sheet.run("SELECT max(sin(a.pos * b.pos + c.pos)) FROM n a, n b, n c; DROP TABLE n")
    while sheet.job.running and not any(outcome.record for outcome in sheet.job.outcomes):
        time.sleep(0.005)
    sheet.cancel()
    assert "cancelled" in finished(sheet).error
    assert run(admin, "SELECT count(*) FROM n").rows.page(0) == [("3001",)]


def test_worksheets_outlive_the_process_and_are_private(studio, admin, tmp_path):
    admin.add_worksheet("mine", "SELECT 1")
    assert [(sheet.title, sheet.sql) for sheet in Workspace(studio, admin.user).worksheets.values()] == [
        ("mine", "SELECT 1")
    ]
    assert [sheet.sql for sheet in studio.workspace(User("other")).worksheets.values()] == [""]
    assert (tmp_path / "config/studio.db").stat().st_mode & 0o077 == 0


def test_a_user_gets_no_further_than_the_privileges(studio, admin, tmp_path):
    run(admin, "CREATE DATABASE own; ALTER DATABASE own SET OWNER USER admin; CREATE TABLE own.hidden AS SELECT 1 AS a")
    run(admin, "CREATE VIEW v AS SELECT a FROM own.hidden; GRANT SELECT ON v TO USER maria")
    maria = studio.workspace(User("maria"))
    outcome = run(maria, "SELECT * FROM v")
    assert (outcome.rows.page(0), outcome.dag, outcome.record) == ([("1",)], None, None)
    with admin.browsing() as session:
        latest, *others = session.history.store.search()
    past = query.find(maria, latest.id)
    assert (past.diagram, "own" in past.facts["Tables read"], past.settings) == (None, False, {})
    assert query.find(admin, latest.id).facts["Tables read"] == "own.hidden"
    assert not reports.usage(maria, 1).reads
    with pytest.raises(HiveError, match="no such statement"):
        query.find(maria, others[0].id)
    for refused in (
        lambda: save_table(maria, outcome.rows.contents(), "own", "copy"),
        lambda: save_file(maria, outcome.rows, str(tmp_path / "out.csv")),
        lambda: maria.current.compare("SELECT 1", {}),
        lambda: studio.saved.save(maria.user, {"hive.execution.engine": "mr"}),
    ):
        with pytest.raises(AccessError):
            refused()


def test_saved_settings_may_name_others(tmp_path):
    pairs = {"mapreduce.job.reduces": "${n}", "n": "4"}
    properties = (f"<property><name>{name}</name><value>{value}</value></property>" for name, value in pairs.items())
    (tmp_path / "hive-site.xml").write_text(f"<configuration>{''.join(properties)}</configuration>")
    assert SavedSettings(tmp_path, {"m": "${n}0"}).values == {"mapreduce.job.reduces": "4", "n": "4", "m": "40"}


def test_saved_settings_reach_the_file_and_open_worksheets_and_can_be_undone(studio, admin):
    saved, engine = studio.saved, "hive.execution.engine"
    saved.directory.mkdir()
    saved.path.write_text(
        "<configuration><!-- ours --><property><name>x</name><value>1</value></property>"
        "<property><name>mapred.reduce.tasks</name><value>2</value></property></configuration>"
    )
    assert run(admin, "SELECT 1").dag.engine == "tez"
    saved.save(admin.user, {engine: "mr", "mapreduce.job.reduces": "3"})
    assert read_hive_site(saved.path) == {"x": "1", engine: "mr", "mapreduce.job.reduces": "3"}
    assert run(admin, "SELECT 1").dag.engine == "mr"
    saved.undo(admin.user, saved.versions()[0])
    assert read_hive_site(saved.path) == {"x": "1", "mapreduce.job.reduces": "2"}
    assert "<!-- ours -->" in saved.path.read_text()
    assert run(admin, "SELECT 1").dag.engine == "tez"


@pytest.mark.parametrize(
    "values", [{"hive.exec.reducers.max": "0"}, {"hive.metastore.warehouse.dir": "/"}, {"hive.cli.prompt": "a\0"}]
)
def test_a_bad_value_saves_nothing(studio, admin, values):
    with pytest.raises(HiveError):
        studio.saved.save(admin.user, {"hive.execution.engine": "mr"} | values)
    assert (studio.saved.path.exists(), studio.saved.versions()) == (False, [])


def test_every_setting_is_listed_once_and_every_slider_stop_is_valid():
    listed = [setting for group in settings.groups().values() for setting in group]
    assert sorted(setting.name for setting in listed) == sorted({setting.name for setting in KNOWN.values()})
    for setting in (setting for setting in listed if type(setting.default) is int):
        assert all(setting.parse(text) == number for number, text in settings.stops(setting, setting.default).items())


def test_a_statement_stops_at_the_query_timeout(admin):
    admin.current.run(f"SET hive.query.timeout.seconds=1; {ENDLESS}")
    assert "timed out after 1 seconds" in finished(admin.current).error
    assert run(admin, "RESET; SELECT 1").rows.count == 1
