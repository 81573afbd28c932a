import pickle
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from itertools import count
from typing import Annotated, NamedTuple, TypedDict

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import dagengine
from dagengine import udaf, udf, udtf


def shout(text: str, times: int = 1) -> str:
    """The text in capitals."""
    return text.upper() + "!" * times


@udf("string", "int", returns="string")
def shout_batch(texts: pl.Series, times: int = 1) -> pl.Series:
    return texts.str.to_uppercase() + "!" * times


def shout_arrow(texts: Annotated[pa.Array, "string"]) -> Annotated[pa.Array, "string"]:
    return pc.utf8_upper(texts)


def shout_expression(text: pl.Expr) -> pl.Expr:
    return text.str.to_uppercase() + "!"


@udaf
def middle(values: list[float]) -> float:
    return statistics.median(values)


@udaf("double", "double", returns="double")
def quantile(values: pl.Series, share: float) -> float:
    return values.quantile(share, "linear")


@udaf
def spread(values: pl.Expr) -> pl.Expr:
    return values.max() - values.min()


@udaf
def pairs(texts: list[str | None], numbers: list[int]) -> int:
    return len(texts)


class Word(NamedTuple):
    place: int
    word: str


def words(text: str) -> Iterator[Word]:
    yield from enumerate(text.split())


@udtf(returns="word string")
def words_expression(text: pl.Expr) -> pl.Expr:
    return text.str.extract_all(r"\S+")


def inverse(n: int) -> float:
    return 1 / n


def define(db, *functions):
    for function in functions:
        db.create_function(function)


def fill(db):
    rows = [("a", 1, "x y"), ("a", 2, None), ("a", 2, ""), ("a", 10, "z"), ("b", None, "x y"), ("c", 0, "w")]
    db.create_table("t", "k STRING, n INT, s STRING", rows, stored_as="textfile")
    return db


def check_every_kind(db):
    define(fill(db), shout, shout_batch, shout_arrow, shout_expression, middle, quantile, spread, pairs, words)
    define(db, words_expression)
    scalars = "SELECT shout(s, n), shout_batch(s, 2), shout_arrow(s), shout_expression(s) FROM t WHERE n < 3"
    assert db.rows(scalars) == [
        ("X Y!", "X Y!!", "X Y", "X Y!"),
        (None,) * 4,
        ("!!", "!!", "", "!"),
        ("W", "W!!", "W", "W!"),
    ]
    groups = "SELECT k, middle(n), quantile(n, 0.25), spread(n), pairs(s, n), middle(DISTINCT n + 1) FROM t GROUP BY k"
    assert sorted(db.rows(groups)) == [("a", 2, 1.75, 9, 4, 3), ("b", *[None] * 5), ("c", 0, 0, 0, 1, 1)]
    assert db.rows("SELECT middle(n), spread(n), spread(DISTINCT n) FROM t") == [(2, 10, 10)]
    assert db.rows("SELECT middle(n), spread(n) FROM t WHERE n > 99") == [(None, None)]
    lateral = "SELECT n, place, word FROM t LATERAL VIEW OUTER words(s) w WHERE k = 'a'"
    assert db.rows(lateral) == [(1, 0, "x"), (1, 1, "y"), (2, None, None), (2, None, None), (10, 0, "z")]
    assert db.rows("SELECT words_expression(s) FROM t WHERE k > 'a'") == [("x",), ("y",), ("w",)]
    assert sorted(db.rows("SELECT shout(k), count(*) FROM t GROUP BY shout(k)")) == [("A!", 4), ("B!", 1), ("C!", 1)]


def test_every_kind_and_form(in_each_mode):
    check_every_kind(in_each_mode)


def test_aggregates_work_over_windows(db):
    define(fill(db), middle, spread)
    over = "OVER (ORDER BY n ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING)"
    sql = f"SELECT middle(n) {over}, spread(n) {over}, spread(n) OVER (), middle(n) OVER () FROM t WHERE k = 'a'"
    assert db.rows(sql) == [(None, None, 9, 2), (1, 0, 9, 2), (1.5, 1, 9, 2), (2, 0, 9, 2)]


@pytest.mark.parametrize(
    "guarded",
    [
        "IF(n <> 0, inverse(n), NULL) = 1",
        "CASE WHEN n = 0 THEN false ELSE inverse(n) = 1 END",
        "CASE n WHEN 0 THEN 7 WHEN 1 THEN inverse(n) END = 1",
        "n <> 0 AND inverse(n) = 1",
        "NOT (n = 0 OR inverse(n) <> 1)",
        "coalesce(IF(n = 0, 5, NULL), inverse(n)) = 1",
    ],
)
def test_a_function_does_not_see_rows_that_a_condition_rules_out(db, guarded):
    define(fill(db), inverse)
    assert db.rows(f"SELECT n FROM t WHERE {guarded}") == [(1,)]
    assert db.rows(f"SELECT count(IF({guarded}, 1, NULL)) FROM t") == [(1,)]


def test_nulls_reach_only_a_parameter_that_allows_them(db):
    @db.create_function
    def both(first: str | None, *rest: int) -> str:
        return f"{first}{rest}"

    assert fill(db).rows("SELECT `both`(NULL), `both`(s, n, 3) FROM t WHERE s IS NULL OR n IS NULL") == [
        ("None()", "None(2, 3)"),
        ("None()", None),
    ]


def test_a_function_that_is_not_deterministic_runs_for_each_row(db):
    numbers = count()
    db.create_function(udf(returns="int", deterministic=False)(lambda: next(numbers)), "next_number")
    assert sorted(fill(db).rows("SELECT next_number() FROM t")) == [(n,) for n in range(6)]


def test_a_cancel_stops_a_function_between_rows(db):
    calls = []
    db.create_function(udf(returns="int")(lambda n: (calls.append(n), db.cancel(), 1)[-1]), "f")
    db.register("many", pl.DataFrame({"n": range(5000)}))
    with pytest.raises(dagengine.CancelledError):
        db.rows("SELECT f(n) FROM many")
    assert 0 < len(calls) < 1000


def test_no_value_outlives_its_statement(db):
    state = [1]
    db.create_function(udf(returns="int")(lambda: state[0]), "now_held")
    assert db.rows("SELECT now_held()") == [(1,)]
    state[0] = 2
    assert db.rows("SELECT now_held()") == [(2,)]


class Point(TypedDict):
    x: int
    at: datetime


@dataclass
class Summary:
    day: date
    totals: dict[str, Decimal]
    price: Annotated[Decimal, "decimal(5,1)"]


def test_nested_types_go_in_and_out(db):
    @db.create_function
    def summary(point: Point, weights: dict[str, list[float]]) -> Summary:
        return Summary(point["at"].date(), {k: sum(v) + point["x"] for k, v in weights.items()}, Decimal("0.25"))

    cursor = db.execute(
        "SELECT summary(named_struct('x', 1, 'at', TIMESTAMP '2024-01-02 03:04:05'), map('k', array(1, 2)))"
    )
    assert cursor.description[0][1] == "struct<day:date,totals:map<string,decimal(38,18)>,price:decimal(5,1)>"
    assert cursor.fetchall() == [({"day": date(2024, 1, 2), "totals": {"k": 4}, "price": Decimal("0.3")},)]


def test_batches_hold_natural_types_and_may_come_back_as_numpy(db):
    db.create_function(udf("timestamp", returns="timestamp", takes="batch")(lambda at: at.dt.truncate("1h")), "hourly")
    db.create_function(udf("double", returns="float", takes="batch")(lambda x: np.sqrt(x.to_numpy())), "root")
    assert db.rows("SELECT hourly(TIMESTAMP '2024-01-02 03:04:05'), root(9)") == [(datetime(2024, 1, 2, 3), 3)]


def test_a_temporary_function_hides_a_built_in_one_only_from_the_user(db):
    db.create_function(udf("int", "int", returns="int")(lambda a, b: 42), "coalesce")
    assert fill(db).rows("SELECT coalesce(n, 1), nvl(n, 1) FROM t WHERE k = 'c'") == [(42, 0)]
    db.execute("DROP TEMPORARY FUNCTION coalesce")
    assert db.rows("SELECT coalesce(NULL, 1)") == [(1,)]


def check_failure_names_the_line(db):
    define(fill(db), inverse)
    line = inverse.__code__.co_firstlineno + 1
    expected = rf"function inverse failed on \(0\) \(.*test_udfs.py, line {line}: return 1 / n\). ZeroDivisionError"
    with pytest.raises(dagengine.UserCodeError, match=expected):
        db.rows("SELECT sum(inverse(n)) FROM t")


def test_a_failure_names_the_function_and_the_line(db):
    check_failure_names_the_line(db)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (udf(returns="int")(lambda s: s), "the str '.*' is not a value of type int"),
        (udf(returns="tinyint")(lambda s: 300), "300 does not fit tinyint"),
        (udf(returns="array<string>")(lambda s: s), "is not a value of type array<string>"),
        (udf(returns="int", takes="batch")(lambda s: s), "holds string values, where int is declared"),
        (udf(returns="string", takes="batch")(lambda s: s.append(s)), "one value for each row"),
        (udf(takes="expression")(lambda s: s.cast(pl.Int8)), "conversion from `str` to `i8` failed"),
        (udf(takes="expression")(lambda s: 1), "must return a Polars expression"),
        (udaf(takes="expression")(lambda s: s), "one value for a group"),
        (udtf(returns="a int, b int")(lambda s: [(1,)]), r"\(1,\) is not a tuple or dict of a, b"),
        (udf(returns="int")(lambda s: exit(3)), "SystemExit"),
    ],
)
def test_a_wrong_result_is_blamed_on_its_function(db, function, message):
    fill(db).create_function(function, "f")
    with pytest.raises(dagengine.UserCodeError, match=rf"function f failed.*test_udfs.py, line \d+.*{message}"):
        db.rows("SELECT f(s) FROM t")


def test_wrong_calls_and_declarations_are_refused_before_anything_runs(db):
    define(fill(db), shout, shout_batch)
    for call, message in {
        "shout()": "1 to 2 arguments",
        "shout(s, s)": "takes bigint",
        "shout_batch(s, n)": "constant",
    }.items():
        with pytest.raises(dagengine.SemanticError, match=message):
            db.plan(f"SELECT {call} FROM t")
    declarations = {
        "its result is unknown": lambda a: a,
        "names 2 types": udf("int", "int")(lambda a: a),
        "not a type": udf(returns="text")(lambda a: a),
        "keyword-only": udf(returns="int")(lambda *, a: a),
    }
    for message, function in declarations.items():
        with pytest.raises(dagengine.SemanticError, match=message):
            db.create_function(function, "f")


UDFS = """
from __future__ import annotations
import threading
from dataclasses import dataclass
import marks

LOCK = threading.Lock()

@dataclass
class Pair:
    text: str
    size: int

def mark(text: str) -> str:
    with LOCK:
        return text + marks.MARK

def pair(text: str) -> Pair:
    return Pair(text, len(text))
"""


def add_files(db, folder, mark="?"):
    (folder / "udfs.py").write_text(UDFS)
    (folder / "marks.py").write_text(f"MARK = {mark!r}")
    db.execute(f"ADD FILES {folder}/udfs.py {folder}/marks.py")


def test_added_files_import_one_another_and_are_read_again(db, tmp_path):
    for mark in "?#":
        add_files(db, tmp_path, mark)
        db.run_script("CREATE TEMPORARY FUNCTION m AS 'udfs.mark'; CREATE TEMPORARY FUNCTION p AS 'udfs.pair'")
        assert db.rows("SELECT M('a'), p('ab').size") == [(f"a{mark}", 2)]
    assert pickle.loads(pickle.dumps(db.session.functions.temporary["m"].udf))("a") == "a#"
    with pytest.raises(dagengine.SemanticError, match="has no function nope"):
        db.execute("CREATE TEMPORARY FUNCTION f AS 'udfs.nope'")
    (tmp_path / "marks.py").write_text("\nMARK = (")
    with pytest.raises(dagengine.UserCodeError, match=r"marks.py, line 2.*SyntaxError"):
        db.execute("CREATE TEMPORARY FUNCTION f AS 'udfs.mark'")


def test_a_permanent_function_belongs_to_its_database(db, tmp_path):
    add_files(db, tmp_path)
    db.run_script("""CREATE DATABASE d; USE d; CREATE FUNCTION m AS 'udfs.mark';
        CREATE VIEW default.v AS SELECT m('v') a, d.m('w') b; ALTER DATABASE d SET DBPROPERTIES ('a'='b')""")
    with pytest.raises(dagengine.SemanticError, match="already exists"):
        db.execute("CREATE FUNCTION d.m AS 'udfs.mark'")
    with dagengine.Hive(tmp_path) as other:
        assert other.rows("SELECT d.m(a), b FROM v") == [("v??", "w?")]
        assert other.rows("SHOW FUNCTIONS LIKE 'd.m'") == [("d.m",)]
        assert other.rows("DESCRIBE FUNCTION EXTENDED d.m") == [
            ("d.m(text)",),
            ("Function class:udfs.mark",),
            ("Function type:PERSISTENT",),
        ]
        with pytest.raises(dagengine.SemanticError, match="Invalid function 'm'"):
            other.execute("SELECT m('a')")
        with pytest.raises(dagengine.SemanticError, match="Drop its functions first"):
            other.execute("DROP DATABASE d")
        other.execute("DROP FUNCTION d.m")
    with pytest.raises(dagengine.SemanticError, match="Invalid function 'm'"):
        db.execute("SELECT m('a')")


def test_a_script_for_java_runs_once_its_class_is_mapped(db, tmp_path):
    create = "CREATE TEMPORARY FUNCTION f AS 'com.example.F' USING JAR 'hdfs:///lib/f.jar'"
    with pytest.raises(dagengine.NotSupportedError, match=r"SET dagengine.udf.class.com.example.F="):
        db.execute(create)
    script = f"ADD JAR hdfs:///lib/f.jar; {create}; SELECT f('a')"
    add_files(db, tmp_path)
    db.execute("SET dagengine.udf.class.com.example.F=udfs.mark")
    assert db.run_script(script).fetchall() == [("a?",)]
    db.map_class("com.example.F", shout)
    assert db.run_script(script).fetchall() == [("A!",)]
    assert db.rows("DESCRIBE FUNCTION f") == [("f(text, times) - The text in capitals.",)]
