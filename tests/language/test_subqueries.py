"""Subqueries of every shape, in every place, must agree with DuckDB on small tables full of NULLs."""

import random

import duckdb
import pytest

# Each gives one column, and reads the outer row `o`.
ANY_NUMBER_OF_ROWS = [
    "SELECT b FROM r",
    "SELECT b FROM r WHERE b IS NOT NULL",
    "SELECT b FROM r WHERE a > 100",
    "SELECT b FROM r WHERE r.a = o.a",
    "SELECT b FROM r WHERE r.a + 1 = o.a * 2 AND r.c = o.c",
    "SELECT b FROM r WHERE r.a IS NOT DISTINCT FROM o.a",
    "SELECT b FROM r WHERE r.a < o.a",
    "SELECT b FROM r WHERE r.a = o.a AND r.c <> o.c",
    "SELECT b FROM r WHERE r.a = o.a OR o.c IS NULL",
    "SELECT b FROM r WHERE (r.a = o.a AND c = 1) OR (r.a = o.a AND c = 2)",
    "SELECT b FROM r WHERE o.a > 1",
    "SELECT r.b + o.c FROM r WHERE r.a = 1",
    "SELECT o.c FROM r WHERE r.a = o.a",
    "SELECT DISTINCT b FROM r WHERE r.a > o.a",
    "SELECT max(b) FROM r WHERE r.a = o.a GROUP BY c",
    "SELECT count(*) FROM r WHERE r.a >= o.a GROUP BY c HAVING count(*) > o.c",
    "SELECT sum(b) FROM r WHERE r.a = o.a GROUP BY c HAVING sum(b) < 5",
    "SELECT b FROM r WHERE r.a = o.a ORDER BY b DESC NULLS LAST LIMIT 2",
    "SELECT rank() OVER (ORDER BY b NULLS FIRST) FROM r WHERE r.a = o.a",
    "SELECT b FROM r WHERE r.a = o.a UNION ALL SELECT c FROM s WHERE s.b < o.b",
    "SELECT b FROM r WHERE r.a = o.a EXCEPT SELECT c FROM s WHERE s.a = o.c",
    "SELECT s.b FROM r JOIN s ON r.c = s.c WHERE r.a = o.a AND s.a = o.c",
    "SELECT x.b FROM s LEFT JOIN (SELECT * FROM r WHERE r.a = o.a) x ON x.c = s.c WHERE s.a = 1",
    "SELECT s.b FROM s RIGHT JOIN (SELECT * FROM r WHERE r.a = o.a) x ON x.c = s.c",
    "SELECT n FROM (SELECT count(*) AS n FROM r WHERE r.a = o.a) x JOIN s ON s.a = x.n",
    "SELECT b FROM r WHERE EXISTS (SELECT 1 FROM s WHERE s.a = r.a AND s.c = o.c)",
    "SELECT b FROM r WHERE r.a = o.a AND c NOT IN (SELECT c FROM s WHERE s.b > o.b AND s.a = r.a)",
    "SELECT b FROM r WHERE c = (SELECT count(*) FROM s WHERE s.a < r.a AND s.b = o.b)",
]
AT_MOST_ONE_ROW = [
    "SELECT max(b) FROM r",
    "SELECT count(*) FROM r WHERE r.a = o.a",
    "SELECT count(b) + 1 FROM r WHERE r.a < o.a",
    "SELECT coalesce(sum(b), 2) FROM r WHERE r.a = o.a AND r.c = o.c",
    "SELECT count(DISTINCT b) - o.c FROM r WHERE r.a = o.a",
    "SELECT sum(r.b * o.c) FROM r WHERE r.a = o.a",
    "SELECT count(*) FROM r WHERE o.a > 1",
    "SELECT count(*) FROM r WHERE r.a = o.a HAVING count(*) < 2",
    "SELECT min(b) FROM r HAVING min(b) < o.a",
    "SELECT min(b) FROM r WHERE r.a = o.a GROUP BY a",
    "SELECT b FROM r WHERE r.a > o.a ORDER BY b NULLS LAST LIMIT 1",
    "SELECT b FROM r WHERE a > 100",
    "SELECT o.a + 1",
]
PREDICATES = [
    *(f"{test} ({query})" for query in ANY_NUMBER_OF_ROWS + AT_MOST_ONE_ROW for test in ("EXISTS", "o.b IN")),
    *(f"o.b <= ({query})" for query in AT_MOST_ONE_ROW),
]


@pytest.fixture(scope="module")
def tables():
    choose = random.Random(5).choice
    values = ["NULL", "0", "1", "1", "2", "2", "3", "4"]
    statements = []
    for name, count in (("t", 24), ("r", 14), ("s", 9)):
        rows = ", ".join(f"({choose(values)}, {choose(values)}, {choose(values)})" for _ in range(count))
        statements += [f"CREATE TABLE {name} (a INT, b INT, c INT)", f"INSERT INTO {name} VALUES {rows}"]
    return ";".join(statements)


@pytest.fixture
def agrees(hive, tables):
    peer = duckdb.connect()
    peer.execute(tables)
    hive(tables)

    def check(query):
        rows = peer.execute(query).fetchall()
        expected = ["\t".join("NULL" if value is None else str(value).lower() for value in row) for row in rows]
        assert sorted(hive(query)) == sorted(expected), query

    return check


@pytest.mark.parametrize(
    "place",
    [
        "SELECT * FROM t o WHERE {}",
        "SELECT * FROM t o WHERE c < 4 AND NOT ({})",
        "SELECT a, b, c, {} FROM t o",
    ],
)
def test_every_shape(agrees, place):
    for predicate in PREDICATES:
        agrees(place.format(predicate))


@pytest.mark.parametrize(
    "place",
    [
        "SELECT * FROM t o WHERE a = 0 OR {}",
        "SELECT a, b, c, count(*) FROM t o GROUP BY a, b, c HAVING {}",
        "SELECT a, sum(CASE WHEN {} THEN 1 ELSE 0 END) FROM t o GROUP BY a",
        "SELECT o.a, x.b FROM t o JOIN s x ON x.a = o.a AND {}",
        "SELECT a, b, c FROM t o WHERE ({0}) OR NOT ({0})",
    ],
)
def test_every_place(agrees, place):
    for predicate in random.Random(place).sample(PREDICATES, 15):
        agrees(place.format(predicate))


def test_a_subquery_as_the_operand_of_another(agrees):
    agrees("SELECT a, (SELECT max(b) FROM r WHERE r.a = o.a) IN (SELECT c FROM s) FROM t o")
    agrees("SELECT a FROM t o WHERE (SELECT max(b) FROM r WHERE r.a = o.a) NOT IN (SELECT c FROM s WHERE c > 1)")


def test_an_outer_aggregate_in_having(hive, tables):
    hive(tables)
    inside = hive("SELECT a FROM t o GROUP BY a HAVING EXISTS (SELECT 1 FROM r WHERE r.b = min(o.b) + 3)")
    assert sorted(inside) == sorted(hive("SELECT a FROM t GROUP BY a HAVING min(b) + 3 IN (SELECT b FROM r)"))
    assert inside


def test_a_row_without_a_group_gets_an_empty_list(hive):
    hive("CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2)")
    query = "SELECT a, (SELECT collect_list(i.a) FROM t i WHERE i.a = o.a + 1) FROM t o ORDER BY a"
    assert hive(query) == ["1\t[2]", "2\t[]"]


def test_a_full_join_that_reads_the_outer_row(hive):
    hive("CREATE TABLE t (a INT); INSERT INTO t VALUES (1), (2), (3)")
    sides = "(SELECT a FROM t WHERE a < o.a) x FULL JOIN (SELECT a FROM t WHERE a > o.a - 2) y ON x.a = y.a + 1"
    assert hive(f"SELECT a, (SELECT count(*) FROM {sides}) FROM t o ORDER BY a") == ["1\t3", "2\t4", "3\t4"]
