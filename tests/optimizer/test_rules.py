"""Each rule's effect on a plan. That none changes an answer is the random queries' business."""

import pytest

from planner.errors import SemanticError
from planner.physical.operators import FinalAggregate, Movement, PartialAggregate, RuntimeFilter
from planner.plan.operators import Aggregate, Filter, Join, JoinKind, Scan, Sort, walk


@pytest.fixture
def plan(session, hive):
    hive("""
        SET dagengine.cache.size=0;
        CREATE TABLE n AS SELECT i FROM (SELECT posexplode(split(space(59999), ' ')) AS (i, x)) s;
        CREATE TABLE fact STORED AS PARQUET AS SELECT i AS id, i % 1000 AS a, i % 10 AS b, i * 2 AS v FROM n;
        CREATE TABLE dim STORED AS PARQUET AS SELECT i AS a, concat('name', i) AS name FROM n WHERE i < 1000;
        CREATE TABLE tiny STORED AS PARQUET AS SELECT i AS b, i % 2 AS odd FROM n WHERE i < 10;
    """)
    return session.plan


def operators(dag, kind):
    return [node for vertex in dag.vertices for node in walk(vertex.root) if isinstance(node, kind)]


def filtered_tables(dag):
    def table(node):
        return table(node.child) if isinstance(node, RuntimeFilter) else isinstance(node, Scan) and node.table.name

    return {table(node.child) for node in operators(dag, Filter)}


def test_scans_read_only_the_columns_used(plan):
    (scan,) = operators(plan("SELECT a FROM (SELECT *, v + 1 AS w FROM fact) s WHERE b = 1"), Scan)
    assert {column.name for column in scan.columns} == {"a", "b"}


def test_conditions_reach_both_sides_of_a_join(plan):
    assert filtered_tables(plan("SELECT v, name FROM fact f JOIN dim d ON f.a = d.a WHERE d.a < 5")) == {"fact", "dim"}


def test_a_key_common_to_all_branches_of_an_or_is_a_hash_key(plan):
    dag = plan("SELECT v FROM fact f, dim d WHERE f.a = d.a AND name = 'x' AND b = 1 OR f.a = d.a AND b = 2")
    assert [len(join.keys) for join in operators(dag, Join)] == [1]
    assert filtered_tables(dag) == {"fact"}


@pytest.mark.parametrize(("condition", "kind"), [("name > 'n'", JoinKind.INNER), ("d.a IS NULL", JoinKind.ANTI)])
def test_an_outer_join_is_tightened_by_its_filter(plan, condition, kind):
    dag = plan(f"SELECT v FROM fact f LEFT JOIN dim d ON f.a = d.a WHERE {condition}")
    assert [join.kind for join in operators(dag, Join)] == [kind]


def test_an_outer_join_is_tightened_by_a_later_join_on_its_padded_side(plan):
    padded = "SELECT v FROM fact f LEFT JOIN dim d ON f.a = d.a {} JOIN tiny t ON d.a = t.b"
    assert {join.kind for join in operators(plan(padded.format("")), Join)} == {JoinKind.INNER}
    assert {join.kind for join in operators(plan(padded.format("LEFT")), Join)} == {JoinKind.LEFT}


def test_a_false_condition_reads_nothing(plan):
    assert not operators(plan("SELECT * FROM (SELECT 1 + 1 AS two, v FROM fact) s WHERE two = 3"), Scan)


def test_joins_are_ordered_to_avoid_a_cross_product_and_stream_the_largest_table(plan):
    dag = plan("SELECT count(*) FROM tiny t, dim d, fact f WHERE f.a = d.a AND f.b = t.b")
    assert all(join.keys for join in operators(dag, Join))
    broadcast = [dag.vertex(edge.source) for edge in dag.edges if edge.movement is Movement.BROADCAST]
    assert {node.table.name for v in broadcast for node in walk(v.root) if isinstance(node, Scan)} == {"tiny", "dim"}


def test_a_long_run_of_joins_has_no_cross_product_wherever_its_hub_stands(plan):
    tables = ", ".join(f"tiny t{i}" for i in range(50))
    keys = " AND ".join(f"t{i}.b = f.b + {i}" for i in range(50))
    joins = operators(plan(f"SELECT count(*) FROM {tables}, fact f WHERE {keys}"), Join)
    assert [len(join.keys) for join in joins] == [1] * 50


def test_a_join_is_shuffled_when_its_small_side_is_too_large(plan, hive):
    hive("SET hive.auto.convert.join.noconditionaltask.size=1000")
    dag = plan("SELECT v, name FROM fact f JOIN dim d ON f.a = d.a")
    assert [edge.movement for edge in dag.inputs[dag.vertices[-1].name]] == [Movement.SHUFFLE] * 2


def test_aggregates_and_top_n_start_before_the_shuffle(plan):
    dag = plan("SELECT a, avg(v) AS m FROM fact GROUP BY a ORDER BY m LIMIT 3 OFFSET 2")
    assert [type(node) for node in operators(dag, Aggregate)] == [PartialAggregate, FinalAggregate]
    assert [node.limit for node in operators(dag, Sort)] == [5]


def test_an_aggregate_named_twice_runs_once(plan):
    dag = plan(
        "WITH s AS (SELECT a, sum(v) AS t FROM fact GROUP BY a) SELECT a FROM s WHERE t = (SELECT max(t) FROM s)"
    )
    assert len(operators(dag, Scan)) == 1


def test_a_small_side_filters_a_scan_in_another_vertex(session, plan):
    result = session.execute("""
        SELECT t FROM (SELECT a, sum(v) AS t FROM fact GROUP BY a) s JOIN dim d ON s.a = d.a WHERE name = 'name7'""")
    assert result.rows() == [(sum(2 * i for i in range(7, 60000, 1000)),)]
    assert result.record.counters.input_rows < 1000


def test_partitions_are_pruned_by_constants_and_by_join_keys(session, plan, hive):
    hive("SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TABLE p (v INT) PARTITIONED BY (b INT)")
    hive("INSERT INTO p PARTITION (b) SELECT v, b FROM fact WHERE id < 5000")
    (scan,) = operators(plan("SELECT v FROM p WHERE b * 2 IN (4, 6) AND v > 0"), Scan)
    assert [partition.values for partition in scan.partitions] == [("2",), ("3",)]

    def bytes_read(sql):
        result = session.execute(sql)
        return result.rows(), result.record.counters.table_bytes_read

    _, whole = bytes_read("SELECT max(v) FROM p")
    rows, joined = bytes_read("SELECT count(*) FROM p JOIN tiny t ON p.b = t.b WHERE odd = 1")
    assert rows == [(2500,)] and joined < 0.6 * whole


def test_an_unknown_rule_is_named(plan, hive):
    hive("SET dagengine.optimizer.disabled.rules=order_join")
    with pytest.raises(SemanticError, match="Did you mean 'order_joins'"):
        plan("SELECT 1")


@pytest.mark.parametrize("value", ["rand()", "uuid()"])
def test_a_random_column_named_twice_has_one_value(plan, hive, value):
    twice = f"SELECT r AS x, r AS y FROM (SELECT {value} AS r FROM tiny) s LIMIT 99"
    assert hive(f"SELECT count(*) FROM ({twice}) t WHERE x = y") == ["10"]


@pytest.mark.parametrize(
    "rows",
    [
        "fact WHERE rand() < 0.5 AND rand() < 0.5",
        "fact f JOIN tiny t ON f.b = t.b AND rand() < 0.5 AND rand() < 0.5",
        "(SELECT one = 1 AND rand() < 0.5 AND rand() < 0.5 AS kept FROM (SELECT 1 AS one FROM fact) s) t WHERE kept",
    ],
)
def test_random_conditions_that_look_alike_are_each_applied(plan, hive, rows):
    (kept,) = hive(f"SELECT count(*) FROM {rows}")
    assert 14_000 < int(kept) < 16_000  # a quarter, give or take nine standard deviations


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("dim WHERE floor(rand() * 10) IN (SELECT b FROM tiny)", "1000"),
        ("dim WHERE floor(rand() * 10) NOT IN (SELECT b FROM tiny)", "0"),
        ("(SELECT floor(rand() * 10) IN (SELECT b FROM tiny) AS found FROM dim) s WHERE found", "1000"),
    ],
)
def test_in_draws_its_random_operand_once_a_row(plan, hive, rows, count):
    assert hive(f"SELECT count(*) FROM {rows}") == [count]


def test_a_condition_that_tells_the_zeros_apart_stays_above_their_partition(hive):
    hive("CREATE TABLE z AS SELECT CAST(x AS DOUBLE) AS d FROM (SELECT explode(array('0.0', '-0.0')) AS x) s")
    counted = "SELECT d, count(*) OVER (PARTITION BY d) AS n FROM z"
    kept = [row for row in hive(counted) if row.startswith("-")]
    assert len(kept) == 1
    assert hive(f"SELECT * FROM ({counted}) c WHERE CAST(d AS STRING) LIKE '-%'") == kept


@pytest.mark.parametrize(
    ("query", "shuffles"),
    [
        ("SELECT x.v FROM fact x JOIN fact y ON x.id = y.id LEFT JOIN dim d ON y.id = d.a", 3),
        ("SELECT t FROM (SELECT id, sum(v) AS t FROM fact GROUP BY id) s JOIN dim d ON s.id = d.a", 2),
        ("SELECT d.a, count(*) FROM fact f JOIN dim d ON f.a = d.a GROUP BY d.a", 2),
        # An outer join pads its key with NULLs in every task, so those rows must meet again.
        ("SELECT d.a, count(*) FROM fact f LEFT JOIN dim d ON f.id = d.a GROUP BY d.a", 3),
    ],
)
def test_rows_that_are_partitioned_on_a_key_are_not_shuffled_again(plan, hive, query, shuffles):
    expected = sorted(hive(query))
    hive("SET hive.auto.convert.join=false; SET mapreduce.job.reduces=3")
    assert sum(edge.is_shuffle for edge in plan(query).edges) == shuffles
    assert sorted(hive(query)) == expected
