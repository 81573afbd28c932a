from planner.physical.operators import FinalAggregate, Movement, PartialAggregate
from planner.plan.operators import Aggregate, Scan, Write, walk


def dag_of(pig, script):
    (task,) = pig.translate(script)
    return pig.plan(task)


def operators(dag, kind):
    return [node for vertex in dag.vertices for node in walk(vertex.root) if isinstance(node, kind)]


def test_algebraic_functions_aggregate_in_the_map_and_build_no_bags(pig):
    dag = dag_of(
        pig,
        """
        G = FILTER (GROUP P BY team) BY COUNT(P) > 1;
        X = FOREACH G { good = FILTER P BY score > 5; GENERATE group, AVG(good.hours), MAX(P.score); }
        DUMP X;
        """,
    )
    partial, final = operators(dag, Aggregate)
    assert (type(partial), type(final)) == (PartialAggregate, FinalAggregate)
    assert {call.name for call in partial.aggregates.values()} == {"count", "sum", "max"}


def test_a_bag_holds_only_the_fields_that_are_used(pig):
    (scan,) = operators(dag_of(pig, "X = FOREACH (GROUP P BY team) GENERATE P.score; DUMP X;"), Scan)
    assert [column.name for column in scan.columns] == ["team", "score"]


def test_stores_share_one_scan(pig):
    dag = dag_of(pig, "SPLIT P INTO A IF score > 5, B OTHERWISE; STORE A INTO 'a'; STORE B INTO 'b';")
    assert (len(operators(dag, Scan)), len(operators(dag, Write))) == (1, 2)


def test_a_replicated_join_broadcasts_its_second_input_whatever_its_size(pig):
    dag = dag_of(pig, "J = JOIN T BY team, P BY team USING 'replicated'; DUMP J;")
    pig.execute("SET hive.auto.convert.join false")
    for each in (dag, dag_of(pig, "DUMP J")):
        (edge,) = each.edges
        assert edge.movement is Movement.BROADCAST
        assert [node.alias for node in walk(each.vertex(edge.source).root) if isinstance(node, Scan)] == ["P"]


def test_parallel_sets_the_reducers_of_its_dag_only(pig, folder):
    (folder / "many").write_text("".join(f"{n}\n" for n in range(100)))
    pig.execute("M = LOAD 'many' AS (n:int); D = DISTINCT M PARALLEL 3; STORE D INTO 'three';")
    pig.execute("D = DISTINCT M; STORE D INTO 'one';")
    assert [len(list((folder / name).glob("part-r-*"))) for name in ("three", "one")] == [3, 1]
