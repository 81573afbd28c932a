import runpy

import pytest

from formats.errors import HiveError
from planner.errors import ParseError
from planner.hiveql import parser
from planner.hiveql.lexer import tokenize
from planner.hiveql.query import parse_query


@pytest.mark.parametrize(
    ("sql", "texts"),
    [
        ("1e5 1e5x 1.5BD 2L 2Lx t.1a", ["1e5", "1e5x", "1.5BD", "2L", "2Lx", "t", ".", "1a"]),
        ("a<=>b!=c||d", ["a", "<=>", "b", "!=", "c", "||", "d"]),
        ("a -- b\n/* c; */ d", ["a", "d"]),
        ("`a``b` 'it''s' 'a'\"b\"", ["a`b", "its", "ab"]),
        (r"'\101\200\u00e9\uD83D\uDE00\%\q\0'", ["A200é😀\\%q\0"]),
    ],
)
def test_tokens(sql, texts):
    assert [token.text for token in tokenize(sql)] == texts


def test_positions_count_the_lines_inside_strings_and_comments():
    last = tokenize("'a\nb' /*\n*/\n\n  c")[-1]
    assert (last.line, last.col) == (5, 2)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT 'abc", "Line 1:7 this string is never closed"),
        ("SELECT 1 /* a", "Line 1:9 this comment is never closed"),
        ("SELECT a\n  @ b", "Line 2:2 character '@'"),
        ("SELECT a,\n  FROM t", "Line 2:2 .*expected an expression, found 'FROM'"),
        ("SELECT a AS user FROM t", "Line 1:12 .*write `user`"),
        ("SELECT a FORM t", "Line 1:14 .*Did you mean 'from'"),
        ("SELECT a FROM t WHERE", "Line 1:21 .*found the end of the statement"),
        ("SELECT a FROM (SELECT 1)", "expected an alias for the subquery"),
        ("SELECT CASE WHEN a 1 END", "expected THEN"),
        ("SELECT sum(a) OVER (ROWS UNBOUNDED FOLLOWING) FROM t", "expected PRECEDING"),
        ("SELECT a FROM t ORDER BY a SORT BY a", "Cannot have both ORDER BY and SORT BY"),
        ("SELECT * FROM (FROM t INSERT INTO u SELECT a) x", "Cannot insert in a subquery"),
    ],
)
def test_an_error_says_what_and_where(sql, message):
    with pytest.raises(ParseError, match=message):
        parse_query(sql)


def test_every_prefix_of_a_statement_parses_or_gives_a_parse_error():
    sql = (
        "WITH q (x) AS (SELECT CAST(a AS DECIMAL(5,2)) FROM d.t TABLESAMPLE (BUCKET 1 OUT OF 2 ON a) s) "
        "FROM q LATERAL VIEW OUTER explode(array(1)) e AS y LEFT JOIN TABLE(VALUES (1)) v (z) ON x IS NOT NULL "
        "INSERT OVERWRITE DIRECTORY '/d' ROW FORMAT DELIMITED STORED AS ORC MAP x USING 'cat' AS (a INT) "
        "INSERT INTO u PARTITION (p = 1, q) (a) SELECT m[1].f, max(x) OVER (ORDER BY (x DESC, y) ROWS 1 PRECEDING) "
        "WHERE x NOT IN (SELECT 1 day) GROUP BY x GROUPING SETS (x, ()) SORT BY x LIMIT 1, 2"
    )
    assert len(parse_query(sql).this.expressions) == 2
    refused = 0
    for end in range(len(sql)):
        try:
            parse_query(sql[:end])
        except ParseError:
            refused += 1
    assert refused > len(sql) / 2


def test_an_interval_may_state_a_precision(hive):
    assert hive("SELECT to_date(DATE '1998-12-01' - INTERVAL '90' DAY (3))") == ["1998-09-02"]


def test_the_compiled_sqlglot_is_refused_with_the_way_forward(monkeypatch):
    monkeypatch.setattr("sqlglot.tokens.SQLGLOTC_INSTALLED", True)
    with pytest.raises(HiveError, match="pip uninstall sqlglotc"):
        runpy.run_path(parser.__file__)
