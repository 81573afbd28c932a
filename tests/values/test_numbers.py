"""Seeded checks of the vectorized number routines against Python's exact arithmetic."""

import math
import operator
import random
from decimal import ROUND_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal, localcontext

import polars as pl
import pytest

from formats.types import BIGINT, DOUBLE, FLOAT, INT, STRING, DecimalType
from planner.functions import call, cast
from planner.functions.lowering import lower_all
from planner.plan.expressions import Column, Literal

DECIMALS = [DecimalType(*pair) for pair in [(5, 2), (18, 0), (20, 10), (38, 0), (38, 6), (38, 18), (38, 38), (30, 29)]]


@pytest.fixture(autouse=True)
def exact_decimals():
    with localcontext(prec=400):
        yield


def evaluate(expr, data):
    frame = pl.LazyFrame([pl.Series(column.key, values, column.type.dtype) for column, values in data.items()])
    frame, (lowered,) = lower_all(frame, [expr])
    result = frame.select(lowered).collect().to_series()
    assert result.dtype == expr.type.dtype
    return result.to_list()


def random_decimals(rng, hive_type, count):
    def unscaled():
        digits = rng.randint(1, hive_type.precision)
        tie = rng.choice([1, 2, 5, 25]) * 10 ** max(digits - 2, 0) % 10**hive_type.precision
        return rng.choice([rng.randrange(10**digits), rng.randrange(10**digits), 10**digits - 1, tie, tie, 0])

    return [Decimal(unscaled() * rng.choice([1, -1])).scaleb(-hive_type.scale) for _ in range(count)]


def fitted(value, hive_type, rounding=ROUND_HALF_UP):
    rounded = value.quantize(Decimal(1).scaleb(-hive_type.scale), rounding)
    return rounded if abs(rounded) < 10 ** (hive_type.precision - hive_type.scale) else None


@pytest.mark.parametrize(
    ("name", "operation"),
    [
        ("+", operator.add),
        ("-", operator.sub),
        ("*", operator.mul),
        ("/", operator.truediv),
        ("%", operator.mod),
        ("pmod", lambda a, b: (a % b + b) % b),
    ],
)
def test_decimal_arithmetic_is_exact_or_null(name, operation):
    rng = random.Random(name)
    for left in DECIMALS:
        for right in DECIMALS:
            a, b = Column("a", left), Column("b", right)
            xs, ys = random_decimals(rng, left, 60), random_decimals(rng, right, 60)
            expr = call(name, a, b)
            expected = [
                None if y == 0 and name in ("/", "%", "pmod") else fitted(operation(x, y), expr.type)
                for x, y in zip(xs, ys, strict=True)
            ]
            assert evaluate(expr, {a: xs, b: ys}) == expected, (left, right)


def test_decimals_of_any_two_types_compare_and_cast_exactly():
    rng = random.Random(1)
    for left in DECIMALS:
        for right in DECIMALS:
            a, b = Column("a", left), Column("b", right)
            xs = [x.scaleb(-1).quantize(x, ROUND_DOWN) for x in random_decimals(rng, left, 40)]
            ys = [y.scaleb(-1).quantize(y, ROUND_DOWN) for y in random_decimals(rng, right, 40)]
            assert evaluate(call("<", a, b), {a: xs, b: ys}) == list(map(operator.lt, xs, ys)), (left, right)
            assert evaluate(cast(a, right), {a: xs}) == [fitted(x, right) for x in xs], (left, right)


@pytest.mark.parametrize("target", DECIMALS, ids=str)
def test_text_and_doubles_round_half_up_into_a_decimal(target):
    rng = random.Random(2)
    numbers = [number for source in DECIMALS for number in random_decimals(rng, source, 40)]
    texts = [f"{number:{notation}}" for number in numbers for notation in "fE"]
    text, double = Column("s", STRING), Column("d", DOUBLE)
    assert evaluate(cast(text, target), {text: texts}) == [fitted(Decimal(one), target) for one in texts]
    doubles = list(map(float, numbers))
    assert evaluate(cast(double, target), {double: doubles}) == [fitted(Decimal(repr(x)), target) for x in doubles]


@pytest.mark.parametrize("source", DECIMALS, ids=str)
def test_a_decimal_becomes_the_nearest_double(source):
    column, numbers = Column("a", source), random_decimals(random.Random(6), source, 400)
    assert evaluate(cast(column, DOUBLE), {column: numbers}) == list(map(float, numbers))


@pytest.mark.parametrize(("name", "rounding"), [("round", ROUND_HALF_UP), ("bround", ROUND_HALF_EVEN)])
@pytest.mark.parametrize("places", [-30, -2, 0, 1, 2, 7, 15, 25])
def test_rounding_follows_the_printed_digits(name, rounding, places):
    rng, unit = random.Random(3), Decimal(1).scaleb(-places)
    doubles = [
        rng.randrange(-(10**digits), 10**digits) * 5 / 10 ** rng.randint(0, 9)
        for digits in range(1, 19)
        for _ in range(40)
    ]
    column = Column("d", DOUBLE)
    rounded = evaluate(call(name, column, Literal(places, INT)), {column: doubles})
    assert list(map(repr, rounded)) == [repr(float(Decimal(repr(x)).quantize(unit, rounding)) + 0.0) for x in doubles]
    for source in DECIMALS:
        column, numbers = Column("a", source), random_decimals(rng, source, 30)
        expr = call(name, column, Literal(places, INT))
        assert evaluate(expr, {column: numbers}) == [fitted(x.quantize(unit, rounding), expr.type) for x in numbers]


@pytest.mark.parametrize("places", [-1, 0, 2, 5])
def test_trunc_cuts_a_doubles_exact_value(places):
    column, doubles = Column("d", DOUBLE), [number / 100 for number in range(-2000, 2000, 7)]
    expected = [float(Decimal(x).quantize(Decimal(1).scaleb(-places), ROUND_DOWN)) for x in doubles]
    assert evaluate(call("trunc_number", column, Literal(places, INT)), {column: doubles}) == expected


def test_constants_take_no_inexact_shortcut():
    column, doubles = Column("d", DOUBLE), [number / 7 for number in range(1, 500)]
    for name, operation in (("/", operator.truediv), ("%", math.fmod), ("power", math.pow)):
        assert evaluate(call(name, column, Literal(49.0, DOUBLE)), {column: doubles}) == [
            operation(x, 49.0) for x in doubles
        ]


def test_every_double_and_float_reads_back_from_its_text():
    rng = random.Random(4)
    for hive_type, most in ((DOUBLE, 300), (FLOAT, 37)):
        column = Column("x", hive_type)
        numbers = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-limit, limit) for limit in (20, most) for _ in range(1000)]
        assert evaluate(cast(cast(column, STRING), hive_type), {column: numbers}) == evaluate(column, {column: numbers})


def test_shifts_and_bases_agree_with_pythons_integers():
    rng = random.Random(5)
    a, n = Column("a", BIGINT), Column("n", INT)
    data = {a: [rng.randrange(-(2**63), 2**63) >> rng.randrange(64) for _ in range(300)], n: list(range(-150, 150))}

    def signed(number):
        return (number + 2**63) % 2**64 - 2**63

    pairs = [(x, places % 64) for x, places in zip(*data.values(), strict=True)]
    assert evaluate(call("shiftleft", a, n), data) == [signed(x << places) for x, places in pairs]
    assert evaluate(call("shiftright", a, n), data) == [x >> places for x, places in pairs]
    assert evaluate(call("shiftrightunsigned", a, n), data) == [signed(x % 2**64 >> places) for x, places in pairs]
    assert evaluate(call("bin", a), data) == [f"{x % 2**64:b}" for x in data[a]]
    assert evaluate(call("conv", a, Literal(10, INT), Literal(-16, INT)), data) == [f"{x:X}" for x in data[a]]
