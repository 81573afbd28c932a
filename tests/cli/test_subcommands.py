import json
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import pytest

from dagengine.tools import demo


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "-shm" not in path.name}


def test_dag_writes_a_graph_that_networkx_reads(cli, shop):
    assert cli("dag", "-e", shop, "--analyze", "-o", "plan.json").status == 0
    graph = nx.node_link_graph(json.loads(Path("plan.json").read_text()))
    edges = {data["kind"]: data for *_, data in graph.edges(data=True)}
    assert nx.is_directed_acyclic_graph(graph)
    assert {kind: (data["keys"], data["rows"]) for kind, data in edges.items()} == {
        "broadcast": (["id"], 3),
        "shuffle": (["name"], 3),
        "gather": ([], 3),
    }


def test_dag_runs_set_up_but_not_the_query(cli):
    script = "CREATE TABLE t AS SELECT 1 AS a; SELECT a FROM t; SELECT assert_true(a = 2) FROM t"
    assert cli("dag", "-e", script, "--engine", "both", "-o", "plan.png").status == 0
    assert Path("plan.png").read_bytes().startswith(b"\x89PNG")
    assert cli("dag", "-e", script, "--analyze", "-o", "run.svg").status == 1
    assert ">FAILED</text>" in Path("run.svg").read_text()
    assert cli("dag", "-e", script, "--analyze", "--query", "1", "-o", "run.svg").status == 0


def test_dag_draws_each_value_of_a_setting(cli, shop):
    assert cli("dag", "-e", shop, "--vary", "hive.auto.convert.join=true,false", "-o", "plans.json").status == 0
    edges = json.loads(Path("plans.json").read_text())["edges"]
    joins = {(edge["source"].partition("/")[0], edge["kind"]) for edge in edges if edge["keys"] == ["id"]}
    assert joins == {("auto.convert.join=true", "broadcast"), ("auto.convert.join=false", "shuffle")}


SKEWED = """CREATE TABLE t AS SELECT 1000 + i AS i, 7 AS k FROM (SELECT posexplode(split(space(399), ' ')) AS (i, x)) s;
    SET hive.map.aggr=false; SELECT k, sum(i) FROM t GROUP BY k"""


def test_dag_shows_the_rows_of_each_task(cli):
    assert cli("dag", "-e", SKEWED, "--tasks", "4", "-o", "run.json").status == 0
    mapper, reducer = (vertex["task_rows"] for vertex in json.loads(Path("run.json").read_text())["nodes"])
    assert len(mapper) == 4 and sum(mapper) == 400 and all(90 < rows < 110 for rows in mapper)
    assert sorted(reducer) == [0, 0, 0, 400]


def test_compare_shows_the_rows_of_each_task_and_the_skew(cli):
    status, out, _ = cli("compare", "-e", SKEWED, "--tasks", "4", "--runs", "1", "-o", "report.html")
    assert status == 0 and len(re.findall(r"(mr|tez), Reducer 2: [04 ·]+ \(skew 4.0x\)", out)) == 2
    assert Path("report.html").read_text().count("read 400 rows</title>") == 2


def test_compare_reports_both_engines(cli, shop):
    status, out, _ = cli("compare", "-e", shop, "--runs", "2", "--memory", "--json", "-o", "report.html")
    [query] = json.loads(out)["queries"]
    mr, tez = query["sides"]
    assert (status, query["answers_agree"], mr["rows"], len(mr["seconds"])) == (0, True, 3, 2)
    assert (mr["counters"]["jobs"], mr["counters"]["barriers"], mr["counters"]["overlap_seconds"]) == (2, 4, 0)
    assert (mr["counters"]["local_tasks"], tez["counters"]["local_tasks"]) == (1, 0)
    assert mr["counters"]["scratch_bytes_written"] > tez["counters"]["scratch_bytes_written"] == 0
    assert all(30e6 < side["counters"]["peak_process_bytes"] < 2e9 for side in (mr, tez))
    report = Path("report.html").read_text()
    assert (
        "mr: 2 jobs and 1 local task" in report
        and "tez: one DAG" in report
        and "src=" not in report
        and "href=" not in report
    )


def test_compare_counts_batches_in_a_sweep(cli, shop):
    sweep = ["--vary", "dagengine.batch.size=1,1024", "--runs", "1", "--json", "-o", "sweep.html"]
    [query] = json.loads(cli("compare", "-e", "SELECT sum(amount) FROM sale", *sweep).out)["queries"]
    single, large = (side["counters"] for side in query["sides"])
    assert (single["batches"], single["largest_batch"]) == (5, 1) and large["largest_batch"] > 1
    assert "time per row scanned</text>" in Path("sweep.html").read_text()


@pytest.mark.parametrize("query", ["SELECT current_timestamp", "CREATE TABLE c AS SELECT current_timestamp FROM sale"])
def test_compare_shows_every_run_the_same_time(cli, shop, query):
    status, out, _ = cli("compare", "-e", query, "--runs", "1", "--hiveconf", "hive.local.time.zone=Asia/Tokyo")
    assert status == 0 and "Answers: the same" in out


def test_compare_fails_when_the_answers_differ(cli):
    status, out, err = cli("compare", "-e", "SELECT '${hiveconf:hive.execution.engine}'", "--runs", "1")
    assert status == 1 and "median time" in out
    assert err.startswith("FAILED:") and "(mr) against (tez)" in err


@pytest.mark.parametrize(
    "subcommand", [["compare", "--runs", "1"], ["dag", "--analyze", "--engine", "both", "-o", "p.dot"]]
)
@pytest.mark.parametrize(
    "script",
    [
        "INSERT INTO sale SELECT * FROM sale",
        "CREATE TABLE copy AS SELECT * FROM sale",
        "INSERT OVERWRITE LOCAL DIRECTORY '${env:HOME}/out' SELECT * FROM sale",
        "DROP TABLE item PURGE; TRUNCATE TABLE sale; CREATE TABLE item (a int); SELECT * FROM sale, item",
    ],
)
def test_nothing_changes_outside_the_scratch_space(cli, shop, home, tmp_path, monkeypatch, subcommand, script):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = files(home)
    assert cli(*subcommand, "-e", script).status == 0
    assert files(home) == before and not list(scratch.iterdir())


@pytest.mark.parametrize(
    "statement", ["!rm keep", "dfs -rm keep", "LOAD DATA INPATH 'keep' INTO TABLE t", "source s.hql"]
)
def test_what_cannot_be_redirected_is_refused(cli, statement):
    Path("keep").touch()
    Path("s.hql").write_text("SET hivevar:c=dfs -rm; ${c} keep;")
    status, _, err = cli("compare", "-e", f"CREATE TABLE t (a int); {statement}; SELECT * FROM t")
    assert status == 1 and "scratch space" in err and Path("keep").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["dag", "-e", "SELECT 1", "-o", "plan.pdf"], ".svg, .png"),
        (["dag", "-e", "SELECT 1", "-o", "no/plan.svg"], "folder is missing"),
        (["dag", "-e", "SHOW TABLES", "-o", "plan.svg"], "no query"),
        (["compare", "-e", "SELECT 1", "--vary", "hive.execution.engin=mr,tez"], "'hive.execution.engine'"),
        (["compare", "-e", "SELECT 1", "--vary", "dagengine.batch.size=1,many"], "whole number"),
        (["compare", "-e", "SELECT 1", "--vary", "dagengine.batch.size=1"], "2 to 64 sides"),
        (["load", "tpch", "--scale", "nan"], "scale must be"),
    ],
)
def test_bad_requests_are_named(cli, arguments, message):
    status, _, err = cli(*arguments)
    assert status == 1 and message in err


def test_load_makes_a_database_once(cli):
    assert cli("load", "tpch", "--scale", "0.001", "--format", "text").status == 0
    sql = "SELECT count(*), count(DISTINCT r_name) FROM nation JOIN region ON n_regionkey = r_regionkey; SHOW TABLES"
    tables = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
    assert cli("-S", "--database", "tpch", "-e", sql).out.splitlines() == ["25\t5", *tables]
    assert "--replace" in cli("load", "tpch", "--scale", "0.001").err


def test_demo_leaves_only_its_pictures(cli, home, monkeypatch):
    monkeypatch.setattr(demo, "SALES", 4000)
    status, out, _ = cli("demo")
    assert status == 0 and out.count("Answers: the same") == 2 and not files(home)
    assert re.findall(r"then (\d+) times", Path("dagengine-demo.html").read_text()) == ["5", "3"]
    assert [ElementTree.parse(path).getroot().tag[-3:] for path in Path().glob("*.svg")] == ["svg", "svg"]
