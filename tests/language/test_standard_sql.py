"""What Hive 3.1 shares with standard SQL must agree with DuckDB."""

import duckdb
import pytest

TABLES = """
CREATE TABLE l (k INT, v INT); INSERT INTO l VALUES (1, 1), (1, 1), (1, 1), (2, 5), (NULL, 7), (NULL, 7), (4, NULL);
CREATE TABLE r (k INT, w INT); INSERT INTO r VALUES (1, 1), (1, 1), (3, 6), (NULL, 7), (4, 2)
"""
UNORDERED = [
    *(f"SELECT * FROM l {op} {rows} SELECT * FROM r" for op in ("INTERSECT", "EXCEPT") for rows in ("", "ALL")),
    "SELECT k FROM l UNION SELECT k FROM r UNION ALL SELECT w FROM r",
    "SELECT k FROM l UNION ALL SELECT k FROM r EXCEPT ALL SELECT w FROM r UNION ALL SELECT 1",
    "SELECT * FROM ((SELECT k FROM l) UNION (SELECT w FROM r ORDER BY w LIMIT 3)) x",
    *(f"SELECT k, v, w FROM l {kind} JOIN r USING (k)" for kind in ("", "LEFT", "RIGHT", "FULL")),
    "SELECT l.k, r.k, x.v FROM l LEFT JOIN r USING (k) JOIN l x USING (k)",
    "SELECT * FROM l JOIN r ON l.k IS NOT DISTINCT FROM r.k AND v IS DISTINCT FROM w",
    "SELECT (l.k + 1) * 2, abs(k + 1) FROM l GROUP BY k + 1",
    "SELECT count(*) FROM l HAVING max(v) > 6",
    "SELECT k, v, grouping(k), grouping(v, k), count(k) FROM l GROUP BY CUBE (k, v)",
    "SELECT k + 1, sum(k), count(DISTINCT v), count(DISTINCT k) FROM l GROUP BY ROLLUP (k + 1, k)",
    "SELECT k, count(*) FROM l GROUP BY GROUPING SETS ((k), ()) HAVING grouping(k) = 1 OR k IS NULL",
    "SELECT y, x FROM (SELECT k, v FROM l) t (x, y) WHERE x > 1",
    "WITH q (x) AS (SELECT k FROM l), l AS (SELECT 9 AS k) SELECT * FROM l",
    "WITH r AS (SELECT k + 1 AS k FROM r) SELECT * FROM (WITH r AS (SELECT k * 2 FROM r) SELECT * FROM r) x",
    "SELECT b, a FROM (VALUES (1, 'x'), (NULL, 'y'), (30000000000, NULL)) t (a, b)",
    "SELECT substring('abcdef' FROM 2 FOR 3), extract(year FROM DATE '1998-12-01' - INTERVAL '400' DAY)",
    "SELECT v FROM l WHERE v * .5 > 1",
]
ORDERED = [
    "SELECT w FROM r ORDER BY k DESC NULLS LAST",
    "SELECT k FROM r GROUP BY k ORDER BY sum(w) DESC, k NULLS FIRST",
    "SELECT DISTINCT w + 1 FROM r ORDER BY w + 1 DESC",
    "SELECT * FROM r ORDER BY 2 DESC LIMIT 2 OFFSET 1",
    "SELECT w FROM r ORDER BY rank() OVER (ORDER BY w DESC)",
    "SELECT w FROM r ORDER BY (SELECT count(*) FROM l WHERE l.k = r.k), w",
]


@pytest.mark.parametrize(("queries", "arrange"), [(UNORDERED, sorted), (ORDERED, list)])
def test_agrees_with_duckdb(hive, queries, arrange):
    peer = duckdb.connect()
    peer.execute(TABLES)
    hive(TABLES)
    for query in queries:
        rows = peer.execute(query).fetchall()
        expected = ["\t".join("NULL" if value is None else str(value) for value in row) for row in rows]
        assert arrange(hive(query)) == arrange(expected), query
