"""Comparisons, BETWEEN and IN. NaN equals itself and is above every other number, in Hive as in Polars."""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import islice

import polars as pl

from formats.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    FLOATS,
    INTEGERS,
    MAX_PRECISION,
    STRING,
    TIMESTAMP,
    VOID,
    CharType,
    DecimalType,
    Field,
    HiveType,
    StructType,
    is_complex,
    is_numeric,
    is_text,
)
from formats.values import decimals
from planner.errors import SemanticError
from planner.functions.calls import call, cast
from planner.functions.coercion import as_decimal, common_type, comparison_type
from planner.functions.folding import fold
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import FALSE, Call, Column, Expr, Literal, ScalarFunction, walk
from planner.settings.conversions import TYPE_SAFETY

_MOST_REPEATED_NODES = 12
_MOST_COMPARED_STRINGS = 8  # up to so many, comparing with each is twice as fast as hashing
_EXACT_BELOW: dict[HiveType, int] = {FLOAT: 2**24, DOUBLE: 2**53}


def _lower_aligned(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    source, target = as_decimal(call.args[0].type), as_decimal(call.type)
    beyond = decimals.scaled(args[0].to_physical().sign() * decimals.wide(10**MAX_PRECISION - 1), target.scale)
    return decimals.rescale(args[0], source, target).fill_null(beyond)


# More fraction digits for a decimal. One that they crowd out becomes the largest there is, and so still compares right.
_ALIGN = ScalarFunction("align_decimal", _lower_aligned)


def can_repeat(expr: Expr) -> bool:
    """Whether an expansion may name it twice. Repeating a large one would double the plan at each level of nesting."""
    return expr.deterministic and next(islice(walk(expr), _MOST_REPEATED_NODES, None), None) is None


def meeting_type(name: str, operands: Sequence[Expr]) -> HiveType:
    result: HiveType = VOID
    for hive_type in dict.fromkeys([operand.type for operand in operands]):
        if (met := comparison_type(result, hive_type)) is None:
            raise SemanticError(f"Wrong arguments for {name}: {result} cannot be compared with {hive_type}.")
        result = met
    return result


def comparable(name: str, subject: Expr, others: Sequence[Expr], common: HiveType | None = None) -> Args:
    """Cast all to one type. That is the subject's own if it holds the others exactly, so that scans can use them."""
    common = common or meeting_type(name, [subject, *others])
    if isinstance(common, DecimalType):
        scale = max(as_decimal(one.type).scale for one in (subject, *others) if one.type != VOID)
        if scale > common.scale:
            return _narrowed(subject, others, None) or tuple(_aligned(one, scale) for one in (subject, *others))
    others = [cast(other, common) for other in others]
    return _narrowed(subject, others, common) or (cast(subject, common), *others)


def _aligned(operand: Expr, scale: int) -> Expr:
    target = DecimalType(MAX_PRECISION, scale)
    if operand.type == VOID or (exact := as_decimal(operand.type)).precision - exact.scale + scale <= MAX_PRECISION:
        return cast(operand, target)
    return fold(Call(_ALIGN, (cast(operand, exact),), target))


def _narrowed(subject: Expr, others: Sequence[Expr], common: HiveType | None) -> Args | None:
    own = subject.type
    if own == common or isinstance(subject, Literal):
        return None
    narrowed = []
    for other in others:
        if not isinstance(other, Literal) or not (other.value is None or _keeps_order(own, other)):
            return None
        narrowed.append(cast(other, own) if other.value is not None else Literal(None, own))
        if cast(narrowed[-1], other.type) != other:
            return None
    return (subject, *narrowed)


def _keeps_order(own: HiveType, constant: Literal) -> bool:
    """Whether no other value of the type turns into the constant, or past it, when cast to the constant's type."""
    if constant.type in FLOATS:
        return own == FLOAT or (own in INTEGERS and abs(constant.value) < _EXACT_BELOW[constant.type])
    if is_numeric(constant.type):
        return is_numeric(own)
    return (is_text(own) and is_text(constant.type)) or (own == DATE and constant.type == TIMESTAMP)


def _read_as(constant: Expr, column: Expr) -> Expr:
    """Hive reads a constant beside a column in the column's type if it can: a FLOAT column can equal 1.1D."""
    if not (isinstance(column, Column) and isinstance(constant, Literal)) or constant.value is None:
        return constant
    given, wanted = constant.type, column.type
    if given == STRING and isinstance(wanted, CharType):
        return cast(constant, wanted)
    if wanted == FLOAT and given in (STRING, DOUBLE):
        return cast(cast(constant, STRING), FLOAT)
    if given == STRING and wanted in INTEGERS and re.fullmatch(r"[+-]?[0-9]{1,19}", constant.value):
        return _or_else(cast(constant, BIGINT), constant)
    if isinstance(wanted, DecimalType) and given in (STRING, *FLOATS):
        text = cast(constant, STRING)
        if isinstance(text, Literal) and re.fullmatch(r"[+-]?[0-9]+\.?[0-9]*", text.value):
            scale = min(len(text.value.partition(".")[2]), MAX_PRECISION)
            return _or_else(cast(text, DecimalType(min(max(len(text.value), scale), MAX_PRECISION), scale)), constant)
    return constant


def _or_else(converted: Expr, original: Expr) -> Expr:
    return original if isinstance(converted, Literal) and converted.value is None else converted


def _is_word_beside_number(constant: Expr, column: Expr) -> bool:
    if not (isinstance(column, Column) and is_numeric(column.type) and isinstance(constant, Literal)):
        return False
    is_word = constant.type == STRING and constant.value is not None and cast(constant, DOUBLE) == Literal(None, DOUBLE)
    return is_word and not isinstance(column.type, DecimalType)


def _check_type_safety(context: FunctionContext) -> None:
    mode = dict(context.settings).get("hive.mapred.mode")
    if context.settings[TYPE_SAFETY] if mode is None else mode == "strict":
        raise SemanticError(
            "Comparing a bigint with a string may lose digits. Cast one to the other's type, or "
            f"SET {TYPE_SAFETY.name}=false with hive.mapred.mode not strict."
        )


def join_keys(left: Expr, right: Expr) -> Args:
    """Hive's type safety check passes over a join's keys, so a BIGINT and a STRING meet there as DOUBLEs."""
    return comparable("=", left, [right]) if {left.type, right.type} == {BIGINT, STRING} else (left, right)


def _comparison(
    name: str, compare: Callable[[pl.Expr, pl.Expr], pl.Expr], doc: str, aliases: Sequence[str] = ()
) -> None:
    function = ScalarFunction(name, lambda call, args: compare(*args), strict=name != "<=>")

    @generic(name, 2, aliases, doc)
    def resolve(args: Args, context: FunctionContext) -> Expr:
        left, right = args
        if name == "=" and (_is_word_beside_number(left, right) or _is_word_beside_number(right, left)):
            return FALSE
        left, right = _read_as(left, right), _read_as(right, left)
        if {left.type, right.type} == {BIGINT, STRING}:
            _check_type_safety(context)
        if isinstance(left, Literal):
            right, left = comparable(name, right, [left])
        else:
            left, right = comparable(name, left, [right])
        if is_complex(left.type) and name not in ("=", "<>", "<=>"):
            raise SemanticError(f"Wrong arguments for {name}: {left.type} has no order.")
        if left.type == VOID:
            left, right = cast(left, BOOLEAN), cast(right, BOOLEAN)
        return Call(function, (left, right), BOOLEAN)


_comparison("=", operator.eq, "a = b - Whether a equals b.\n> '10' = 10.0\ntrue", ["=="])
_comparison("<>", operator.ne, "a <> b - Whether a differs from b.\n> 'a' <> 'A'\ntrue", ["!="])
_comparison("<", operator.lt, "a < b - Whether a is less than b.\n> '10' < '9'\ntrue")
_comparison("<=", operator.le, "a <= b - Whether a is at most b.\n> 2 <= 2.0\ntrue")
_comparison(">", operator.gt, "a > b - Whether a is greater than b.\n> '10' > 9\ntrue")
_comparison(">=", operator.ge, "a >= b - Whether a is at least b.\n> DATE '2020-01-02' >= '2020-1-3'\nfalse")
_comparison("<=>", pl.Expr.eq_missing, "a <=> b - Like =, but NULL equals NULL and nothing else.\n> 1 <=> NULL\nfalse")

_BETWEEN = ScalarFunction("between", lambda call, args: (args[0] >= args[1]) & (args[0] <= args[2]), strict=False)


@generic("between", 3)
def between(args: Args, context: FunctionContext) -> Expr:
    """a BETWEEN low AND high - Whether a is at least low and at most high.

    > 3 BETWEEN 1 AND 3
    true
    """
    common = meeting_type("BETWEEN", args[::-1])
    if not can_repeat(args[0]):
        return Call(_BETWEEN, comparable("BETWEEN", args[0], args[1:], common), BOOLEAN)
    return call(
        "and",
        call(">=", *comparable("BETWEEN", args[0], args[1:2], common)),
        call("<=", *comparable("BETWEEN", args[0], args[2:], common)),
    )


def _lower_in(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    subject, hive_type = args[0], call.args[0].type
    if is_complex(hive_type):
        return _lower_nested_in(call, args)
    values = [arg.value for arg in call.args[1:] if isinstance(arg, Literal)]
    tests = [subject == item for arg, item in zip(call.args[1:], args[1:], strict=True) if not isinstance(arg, Literal)]
    listed = [value for value in values if value is not None]
    if is_text(hive_type) and 0 < len(listed) <= _MOST_COMPARED_STRINGS:
        tests += [subject == pl.lit(value) for value in listed]
    elif values:
        tests.append(subject.is_in(pl.lit(listed, pl.List(hive_type.dtype))))
    if None in values:
        tests.append(pl.lit(None, pl.Boolean))
    return tests[0] if len(tests) == 1 else pl.any_horizontal(tests)


def _lower_nested_in(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    if any(arg.columns or not arg.deterministic or isinstance(arg, Literal) for arg in call.args[1:]):
        return pl.any_horizontal([args[0] == item for item in args[1:]])
    listed = pl.concat(pl.select(item.alias(str(place)) for place, item in enumerate(args[1:])).get_columns())
    return args[0].is_in(pl.lit(listed).implode())


_IN = ScalarFunction("in", _lower_in, strict=False)


@generic("in", (2, None))
def is_in(args: Args, context: FunctionContext) -> Expr:
    """a IN (b, ...) - Whether a equals any in the list; NULL if it equals none and the list holds a NULL.

    > 2 IN (1, 2, NULL)
    true
    > 3 IN (1, 2, NULL)
    NULL
    """
    subject, items = args[0], list(args[1:])
    if isinstance(subject.type, StructType):
        items = [_with_field_names(item, subject.type) for item in items]
    # Hive reads a list of one as =. In a longer one, text wins over numbers and times.
    common = common_type(dict.fromkeys([one.type for one in (subject, *items)])) if len(items) > 1 else None
    unspelled = _unspelled(subject, items) if common == STRING else None
    operands = unspelled or comparable("IN", subject, items, common)
    if operands[0].type == VOID:
        return Literal(None, BOOLEAN)
    if len(items) == 1:
        return call("=", *operands)
    return Call(_IN, operands, BOOLEAN)


def _unspelled(subject: Expr, items: Sequence[Expr]) -> Args | None:
    """An integer or a date has one spelling, so a list of such spellings can be read once, and scans can use it."""
    if subject.type not in (*INTEGERS, DATE) or not all(isinstance(item, Literal) for item in items):
        return None
    texts = [cast(item, STRING) for item in items]
    values = [cast(text, subject.type) for text in texts]
    return (subject, *values) if [cast(value, STRING) for value in values] == texts else None


def _with_field_names(item: Expr, model: StructType) -> Expr:
    if not isinstance(item.type, StructType) or len(item.type.fields) != len(model.fields):
        return item
    return cast(
        item, StructType(tuple(Field(a.name, b.type) for a, b in zip(model.fields, item.type.fields, strict=True)))
    )
