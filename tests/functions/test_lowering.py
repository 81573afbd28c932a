"""Machine-written expressions stay linear in size, and simple ones stay simple."""

from decimal import Decimal
from itertools import islice

import polars as pl
import pytest

from formats.types import BIGINT, DATE, DOUBLE, INT, STRING, TIMESTAMP, TINYINT, DecimalType, VarcharType
from planner.functions import call, cast
from planner.functions.lowering import lower, lower_all, lower_literal
from planner.plan.expressions import Column, Literal, walk

NUMBER = Column("n", INT)


def evaluate(expr, values):
    frame, (lowered,) = lower_all(pl.LazyFrame({NUMBER.key: pl.Series(values, dtype=pl.Int32)}), [expr])
    return frame.select(lowered).collect().to_series().to_list()


def integer(value):
    return Literal(value, INT)


def test_fifty_nested_calls_that_repeat_their_arguments():
    expr = NUMBER
    for _ in range(50):
        expr = call("pmod", cast(cast(call("+", expr, integer(1)), STRING), INT), integer(1000))
    assert evaluate(expr, [1, 990, None]) == [51, 40, None]


def test_a_chain_of_two_thousand_additions():
    expr = NUMBER
    for _ in range(2000):
        expr = call("+", expr, integer(1))
    assert evaluate(expr, [1]) == [2001]


def test_five_hundred_arms_and_ten_thousand_values():
    arms = [integer(part) for match in range(500) for part in (match, -match)]
    assert evaluate(call("case", NUMBER, *arms), [499, 500]) == [-499, None]
    assert evaluate(call("in", NUMBER, *map(integer, range(0, 20_000, 2))), [19_998, 7, None]) == [True, False, None]


@pytest.mark.parametrize(
    ("column_type", "constant"),
    [
        (TINYINT, Literal(5, INT)),
        (BIGINT, Literal(5, INT)),
        (INT, Literal(5.0, DOUBLE)),
        (INT, Literal("5", STRING)),
        (DecimalType(15, 2), Literal(24, INT)),
        (DecimalType(15, 2), Literal(Decimal("0.5"), DecimalType(1, 1))),
        (DATE, Literal("1998-09-02", STRING)),
        (DATE, Literal(Decimal(86_400), TIMESTAMP)),
        (VarcharType(5), Literal("abc", STRING)),
    ],
    ids=str,
)
def test_a_column_is_not_cast_to_meet_a_constant_that_it_can_hold(column_type, constant):
    column = Column("c", column_type)
    comparison = call("<", column, constant)
    assert comparison.args[0] is column
    assert lower(comparison).meta.eq(pl.col(column.key) < lower_literal(comparison.args[1]))


def test_expansions_do_not_double_a_deep_argument():
    expr = NUMBER
    for _ in range(20):
        expr = call("if", call("between", call("nullif", expr, integer(3)), integer(1), integer(5)), NUMBER, integer(3))
        expr = call("case", expr, integer(1), integer(1), integer(2), integer(2))
    assert len(list(islice(walk(expr), 1000))) < 1000
    assert evaluate(expr, [1, 2, 3]) == [1, 2, None]


def test_a_seeded_rand_gives_javas_sequence_across_batches():
    multiplier, count = 0x5DEECE66D, 250_000
    state, states = 42 ^ multiplier, []
    for _ in range(2 * count):
        states.append(state := (state * multiplier + 11) % 2**48)
    expected = [((high >> 22 << 27) + (low >> 21)) / 2**53 for high, low in zip(states[::2], states[1::2], strict=True)]
    assert expected[:2] == [0.7275636800328681, 0.6832234717598454]  # from Hive
    assert evaluate(call("rand", integer(42)), [0] * count) == expected


def test_rand_is_uniform_independent_and_new_for_each_statement(session):
    rows = "(SELECT posexplode(split(space(99999), ' ')) AS (i, x)) n"
    sql = f"""SELECT avg(a), variance(a), corr(a, b), corr(a, before), corr(a, i), count(DISTINCT a), min(a), max(a)
        FROM (SELECT *, lag(a) OVER (ORDER BY i) AS before FROM (SELECT i, rand() a, rand() b FROM {rows}) r) l"""
    first, second = (session.execute(sql).rows()[0] for _ in range(2))
    mean, variance, *correlations, distinct, low, high = first
    assert abs(mean - 0.5) < 0.01 and abs(variance - 1 / 12) < 0.005
    assert max(map(abs, correlations)) < 0.03
    assert distinct == 100000 and 0 <= low < 0.001 and 0.999 < high < 1
    assert first != second
