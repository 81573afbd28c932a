"""Machine-written SQL works, and what is past a limit is refused with a message."""

import pytest

from planner.errors import StatementError


def joined(separator, template, count):
    return separator.join(template.format(i=i, before=i - 1) for i in range(1, count + 1))


VALUES_ROW = "(-{i}, {i}.5, {i}, TIMESTAMP '2020-01-31 01:02:03.{i}')"
LARGE = {
    "in_list": (f"SELECT a FROM t WHERE a IN ({joined(',', '{i}0', 10_000)})", ["20"]),
    "columns": (f"SELECT c1, c1000 FROM (SELECT {joined(',', 'a + {i} AS c{i}', 1000)} FROM t) x", ["21\t1020"]),
    "unions": (f"SELECT sum(n) FROM ({joined(' UNION ALL ', 'SELECT {i} AS n FROM t', 500)}) x", ["125250"]),
    "distinct_unions": (f"SELECT count(*) FROM ({joined(' UNION ', 'SELECT {i} % 7 AS n', 500)}) x", ["7"]),
    "case_arms": (f"SELECT CASE {joined(' ', 'WHEN a = {i} THEN -{i}', 500)} END FROM t", ["-20"]),
    "first_true_arm": (
        "SELECT CASE "
        + joined(" ", "WHEN n <= {i} THEN nullif({i}, 150)", 200)
        + " ELSE 0 END FROM (SELECT explode(array(1, 8, 9, 150, 168, 169, 200, 201, NULL)) AS n) x",
        ["1", "8", "9", "NULL", "168", "169", "200", "0", "0"],
    ),
    "ors": (f"SELECT a FROM t WHERE {joined(' OR ', 'a + {i} = 400', 500)}", ["20"]),
    "sum": (f"SELECT {joined(' + ', 'a', 500)} FROM t", ["10000"]),
    "calls": (f"SELECT {'coalesce(abs(' * 25}a{'), 0)' * 25} FROM t", ["20"]),
    "joins": (f"SELECT t30.a FROM t t0 {joined(' ', 'JOIN t t{i} ON t{i}.a = t{before}.a', 30)}", ["20"]),
    "ctes": (
        f"WITH q0 AS (SELECT a FROM t), {joined(',', 'q{i} AS (SELECT a + 1 AS a FROM q{before})', 150)} "
        "SELECT a FROM q150",
        ["170"],
    ),
    "filtered_subqueries": (
        f"{'SELECT a - 1 AS a FROM (' * 150}SELECT explode(array(149, 150)) AS a{') x WHERE a > 0' * 150}",
        ["0"],
    ),
    "values": (
        "CREATE TABLE v (n BIGINT, d DECIMAL(9,2), s STRING, t TIMESTAMP);"
        f"INSERT INTO v VALUES {joined(',', VALUES_ROW, 10_000)}; SELECT sum(n), sum(d), max(s), max(t) FROM v",
        ["-50005000\t50010000.00\t9999\t2020-01-31 01:02:03.9999"],
    ),
}
TOO_LARGE = {
    "parentheses": f"SELECT {'(' * 8000}1{')' * 8000}",
    "negations": f"SELECT {'NOT ' * 8000}true",
    "nested_values": f"SELECT {'array(struct(' * 51}a{'))' * 51} FROM t",
    "signs": f"SELECT {'~' * 8000}1",
    "sum": f"SELECT {joined(' + ', 'a', 8000)} FROM t",
    "grouped_sum": f"SELECT 1 FROM t GROUP BY {joined(' + ', 'a', 8000)}",
    "subqueries": f"{'SELECT a FROM (' * 2000}SELECT 1 AS a{') x' * 2000}",
    "joins": f"SELECT 1 FROM {joined(',', 't t{i}', 2000)}",
    "excepts": joined(" EXCEPT ", "SELECT {i}", 2000),
    "doubling_ctes": "WITH q0 AS (SELECT 1 AS a), "
    + joined(",", "q{i} AS (SELECT a FROM q{before} UNION ALL SELECT a FROM q{before})", 40)
    + " SELECT a FROM q40",
    "cube": f"SELECT 1 FROM t GROUP BY CUBE ({joined(',', 'a + {i}', 40)})",
}


@pytest.fixture(autouse=True)
def table(hive):
    hive("CREATE TABLE t (a INT); INSERT INTO t VALUES (20)")


@pytest.mark.parametrize("name", LARGE)
def test_a_large_statement_runs(hive, name):
    script, rows = LARGE[name]
    assert hive(script) == rows


@pytest.mark.parametrize("name", TOO_LARGE)
def test_a_statement_past_a_limit_is_refused(hive, name):
    with pytest.raises(StatementError, match=r"more than \d+|at most \d+"):
        hive(TOO_LARGE[name])
