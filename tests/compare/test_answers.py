import polars as pl
import pytest

from dagengine.tools.compare.answers import Freedom, check_answers, freedom

NAN = float("nan")
TOP_3 = Freedom(order=(0,), limit=3)


@pytest.mark.parametrize(
    ("first", "second", "free", "same"),
    [
        ([(1, "a"), (2, None)], [(2, None), (1, "a")], Freedom(), True),
        ([(1, "a"), (1, "a"), (2, "b")], [(1, "a"), (2, "b"), (2, "b")], Freedom(), False),
        ([(1, "a")], [(1, "a"), (1, "a")], Freedom(), False),
        ([(0.1 + 0.2, 1.0), (0.3, 2.0), (NAN, 0.0)], [(0.3, 1.0), (0.1 + 0.2, 2.0), (NAN, 0.0)], Freedom(), True),
        ([(1.0,)], [(1.000001,)], Freedom(), False),
        ([(10**15,)], [(10**15 + 1,)], Freedom(), False),
        ([(1, "a"), (2, "b")], [(2, "b"), (1, "a")], Freedom(order=(0,)), False),
        ([(1, "a"), (1, "b")], [(1, "b"), (1, "a")], Freedom(order=(0,)), True),
        ([(1, "a"), (2, "b"), (2, "c")], [(1, "a"), (2, "d"), (2, "b")], TOP_3, True),
        ([(1, "a"), (2, "b"), (2, "c")], [(1, "z"), (2, "b"), (2, "c")], TOP_3, False),
        ([(1, "a"), (2, "b")], [(1, "a"), (2, "c")], TOP_3, False),
        ([(1, "a"), (2, "b")], [(1, "z"), (2, "b")], Freedom(order=(0,), limit=2, offset=True), True),
        ([([1, 2],)], [([2, 1],)], Freedom(collected=True), True),
        ([([1, 2],)], [([2, 1],)], Freedom(), False),
    ],
)
def test_what_counts_as_the_same_answer(first, second, free, same):
    assert check_answers(pl.DataFrame(first, orient="row"), pl.DataFrame(second, orient="row"), free).same is same


@pytest.mark.parametrize("engine", ["tez", "mr"])
def test_the_plan_tells_what_may_differ(session, hive, engine):
    hive(f"CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2); SET hive.execution.engine={engine}")
    expected = {
        "SELECT a, count(*) FROM t GROUP BY a": Freedom(),
        "SELECT a, count(*) AS n FROM t GROUP BY a ORDER BY n DESC, a LIMIT 5": Freedom((1, 0), 5),
        "SELECT a FROM t ORDER BY a, b LIMIT 2, 3": Freedom((0,), 3, offset=True),
        "SELECT a FROM t ORDER BY b": Freedom(),
        "SELECT a FROM t SORT BY a": Freedom(),
        "SELECT a FROM t LIMIT 1": Freedom(limit=1),
        "SELECT collect_list(a) FROM t": Freedom(collected=True),
        "SELECT rand() FROM t": Freedom(random=True),
    }
    assert {sql: freedom(session.plan(sql)) for sql in expected} == expected
