"""A call that binds runs without a Polars error and gives its declared dtype, even on extreme values."""

from itertools import product

import polars as pl
import pytest

from formats.errors import DataError
from formats.types import PRIMITIVES, STRING, VOID, CharType, DecimalType, LocalTimestampType, VarcharType
from formats.values.convert import can_convert, convert
from formats.values.display import display
from planner.errors import SemanticError
from planner.functions import call, cast
from planner.functions.lowering import lower_all
from planner.plan.expressions import Column, Literal

TEXTS = [
    *["0", "-1", "-128", "32767", "-2147483648", "-9223372036854775808", "9" * 38, "0.5", "-1e300", "NaN", "Infinity"],
    *["0001-01-01", "9999-12-31 23:59:59.999999999", "999999-01-01", "1-2", "-1 2:3:4.5", "", "é", None],
]
TYPES = [
    *PRIMITIVES.values(),
    *[DecimalType(4, 1), DecimalType(38, 0), DecimalType(38, 38), CharType(3), VarcharType(3)],
    LocalTimestampType("Europe/Paris"),
]
FEW_TYPES = [
    hive_type
    for hive_type in TYPES
    if str(hive_type) in ("void", "tinyint", "bigint", "float", "string", "date", "decimal(38,0)")
]


@pytest.fixture(scope="module")
def table():
    """Two columns of each type, which hold every pair of values."""
    texts = pl.DataFrame(list(product(TEXTS, TEXTS)), schema=["a", "b"], orient="row")
    columns = {(side, hive_type): Column(side, hive_type) for side in "ab" for hive_type in TYPES}
    frame = texts.with_columns(
        (pl.lit(None) if column.type == VOID else convert(pl.col(column.name), STRING, column.type)).alias(column.key)
        for column in columns.values()
    )
    return frame, columns


def check(frame, expr):
    bound, (lowered,) = lower_all(frame.lazy(), [expr])
    result = bound.with_columns(result=lowered).select("result").collect()
    assert result.dtypes == [expr.type.dtype], [str(arg.type) for arg in expr.args]
    return result


def check_call(frame, name, *args):
    try:
        check(frame, call(name, *args))
    except (SemanticError, DataError):
        return 0
    return 1


@pytest.mark.parametrize("source", TYPES, ids=str)
def test_every_cast(table, source):
    frame, columns = table
    for target in TYPES:
        if can_convert(source, target):
            result = check(frame[:: len(TEXTS)], cast(columns["a", source], target))
            assert result.select(display(pl.col("result"), target)).null_count().item() == 0


@pytest.mark.parametrize(
    "name",
    [
        *["negative", "abs", "sign", "round", "bround", "trunc", "floor", "ceil", "sqrt", "log10", "factorial"],
        *["~", "bin", "rand", "not", "isnull", "istrue", "coalesce"],
    ],
)
def test_functions_of_one_argument(table, name):
    frame, columns = table
    assert sum(check_call(frame, name, columns["a", hive_type]) for hive_type in TYPES)


@pytest.mark.parametrize(
    "name",
    [
        *["+", "-", "*", "/", "%", "pmod", "div", "&", "shiftright", "power", "log", "round", "trunc"],
        *["=", "<", "<=>", "in", "coalesce", "nullif", "greatest"],
    ],
)
def test_functions_of_two_arguments(table, name):
    frame, columns = table
    accepted = 0
    for left, right in product(FEW_TYPES, FEW_TYPES):
        a, b = columns["a", left], columns["b", right]
        constant = Literal(None, VOID) if right == VOID else cast(Literal("-2", STRING), right)
        rest = [constant] if name == "in" else []
        accepted += sum(check_call(frame, name, *args, *rest) for args in ((a, b), (a, constant), (constant, a)))
    assert accepted


@pytest.mark.parametrize("target", [one for one in TYPES if can_convert(STRING, one)], ids=str)
def test_a_constant_is_cast_as_a_column_is(target):
    texts = [*TEXTS, "128", "12.50", "-0", "ab ", "2021-02-30", "1969-12-31 23:59:59.5", "2021-03-04 24:00:00"]
    column = pl.DataFrame({"text": texts}).select(convert(pl.col("text"), STRING, target)).to_series()
    values = (column.to_physical() if column.dtype == pl.Date else column).to_list()
    assert [cast(Literal(text, STRING), target) for text in texts] == [Literal(value, target) for value in values]
