import json

import pytest

from formats.types import BOOLEAN, DATE, INT, STRING, TIMESTAMP, ArrayType, Field, StructType
from planner.binder import bind_expression
from planner.explain.expressions import Printer
from planner.plan.expressions import Column

QUERY = "SELECT name, count(*) AS n FROM sale JOIN item ON sale.item = item.id GROUP BY name ORDER BY n"


@pytest.fixture
def explain(hive):
    hive("""
        CREATE TABLE sale (item int) PARTITIONED BY (day string); CREATE TABLE item (id int, name string);
        INSERT INTO sale PARTITION (day='a') VALUES (1), (1), (2); INSERT INTO sale PARTITION (day='b') VALUES (2);
        INSERT INTO item VALUES (1, 'pen'), (2, 'ink')""")
    return lambda sql: [line.strip() for line in hive(f"EXPLAIN {sql}")]


def test_tez_is_one_stage_with_hives_edges(explain):
    lines = explain(QUERY)
    assert lines[:3] == ["STAGE DEPENDENCIES:", "Stage-1 is a root stage", "Stage-0 depends on stages: Stage-1"]
    assert [line for line in lines if "<-" in line] == [
        "Map 2 <- Map 1 (BROADCAST_EDGE)",
        "Reducer 3 <- Map 2 (SIMPLE_EDGE)",
        "Reducer 4 <- Reducer 3 (SIMPLE_EDGE)",
    ]
    assert {"Map Join Operator", "Inner Join 0 to 1", "mode: hash", "mode: mergepartial", "ListSink"} <= set(lines)
    assert "Reducer 2 <- Map 1 (CUSTOM_SIMPLE_EDGE)" in explain("SELECT max(id) FROM item")


def test_mr_is_a_stage_per_job(explain, hive):
    hive("SET hive.execution.engine=mr; SET hive.auto.convert.join=false")
    lines = explain(QUERY)
    assert lines.count("Map Reduce") == lines.count("Reduce Operator Tree:") == 3
    assert {"Stage-2 depends on stages: Stage-1", "Stage-0 depends on stages: Stage-3", "Join Operator"} <= set(lines)


def test_analyze_counts_rows_and_writes_nothing(explain, hive):
    lines = explain("ANALYZE INSERT INTO item SELECT item, day FROM sale")
    assert "input rows: 4" in lines and "critical path: Map 1" in lines and "Move Operator" in lines
    assert hive("SELECT count(*) FROM item") == ["2"]


def test_vectorization_names_what_falls_to_python(explain, hive):
    lines = explain("VECTORIZATION SELECT upper(name), reverse(name) FROM item WHERE id > 1")
    assert {"enabled: true", "native: true", "allNative: false", "pythonExpressions: reverse(name)"} <= set(lines)
    hive("SET hive.vectorized.execution.enabled=false")
    assert {"enabled: false", "Execution mode: row"} <= set(explain("VECTORIZATION SELECT id FROM item"))


def test_formatted_and_dependency_are_json(explain):
    [line] = explain(f"FORMATTED {QUERY}")
    tez = json.loads(line)["STAGE PLANS"]["Stage-1"]["Tez"]
    assert tez["Edges:"]["Map 2"] == {"parent": "Map 1", "type": "BROADCAST_EDGE"}
    assert tez["Vertices:"]["Map 1"]["Map Operator Tree:"][0]["TableScan"]["alias:"] == "item"
    [line] = explain("DEPENDENCY SELECT * FROM sale WHERE day = 'b'")
    assert json.loads(line)["input_partitions"] == [{"partitionName": "default@sale@day=b"}]


def test_conditions_on_cached_columns_read_as_written(hive):
    hive("CREATE TABLE t AS SELECT 1.25 AS price UNION ALL SELECT 2.5; SET dagengine.cache.after.reads=0")
    hive("SELECT max(price) FROM t")
    lines = [line.strip() for line in hive("EXPLAIN SELECT count(*) FROM t WHERE price > 1.5")]
    assert {"read from: the column cache", "predicate: price > 1.50 (type: boolean)"} <= set(lines)


def test_a_command_is_explained_and_not_run(explain, hive):
    assert "statement: DROP TABLE item" in explain("DROP TABLE item")
    assert hive("SELECT count(*) FROM item") == ["2"]


@pytest.mark.parametrize(
    "sql",
    [
        "a - (b - 1) * -a",
        "a - b - (a - b)",
        "(a + 1) * b IN (1, 2)",
        "(a | b) & a",
        "-(-a)",
        "(p OR a < b) AND NOT (a IS NULL OR p)",
        "(a + b) IS NOT NULL",
        "(a < b) = p",
        "CASE WHEN p THEN a ELSE b END",
        "CAST(a AS string)",
        r"concat(`select`, 'it\'s\n\\', '\u0001')",
        "d < DATE '1969-12-31'",
        "t > TIMESTAMP '1969-12-31 23:59:50.25'",
        "r.x + v[a]",
    ],
)
def test_expressions_print_as_they_are_written(session, sql):
    types = {"a": INT, "b": INT, "p": BOOLEAN, "select": STRING, "d": DATE, "t": TIMESTAMP}
    types |= {"r": StructType((Field("x", INT),)), "v": ArrayType(INT)}
    with session.snapshot() as catalog:
        expr = bind_expression(sql, [Column(*item) for item in types.items()], session.query_context(catalog))
    assert Printer({})(expr) == sql


def test_cached_columns_show_their_declared_types(hive):
    hive("CREATE TABLE t AS SELECT 'a' AS name UNION ALL SELECT 'b'; SET dagengine.cache.after.reads=0")
    hive("SELECT max(name) FROM t")
    assert "keys: name (type: string)" in [line.strip() for line in hive("EXPLAIN SELECT name FROM t GROUP BY name")]
