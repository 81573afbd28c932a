"""Arithmetic, comparison and choice. An untyped operand takes the type of the other."""

from collections.abc import Sequence

from formats.types import STRING
from formats.values.batches import over_distinct
from formats.values.java_regex import enclose
from planner import functions
from planner.errors import SemanticError
from planner.pig.values import datetimes, types
from planner.pig.values.casts import cast, implicit
from planner.pig.values.value import Value, constant, hive, polars
from planner.plan.expressions import Literal

_COMPARISONS = {"==": "=", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
_WORDS = {"eq": "==", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}


def shared_type(values: Sequence[Value], place: str) -> types.PigType:
    kind = types.merged_type(value.type for value in values)
    if kind is None:
        raise SemanticError(f"Incompatible types in {place}: {' and '.join(str(v.type) for v in values)}. Cast one.")
    return types.BYTEARRAY if kind is types.NULL else kind


def binary(operator: str, left: Value, right: Value) -> Value:
    operator = _WORDS.get(operator.lower(), operator)
    for operand in (left, right):
        types.check_computable(operand.type)
    kind = shared_type([left, right], f"'{operator}'")
    if operator in _COMPARISONS:
        if isinstance(kind, types.Bag) or (operator not in ("==", "!=") and not isinstance(kind, types.Atom)):
            raise SemanticError(f"'{operator}' cannot compare values of type {kind}.")
        return hive(_COMPARISONS[operator], types.BOOLEAN, comparable(cast(left, kind)), comparable(cast(right, kind)))
    if kind is types.BYTEARRAY:
        kind = types.INT if operator == "%" else types.DOUBLE
    if kind not in (types.NUMBERS[:2] if operator == "%" else types.NUMBERS):
        raise SemanticError(f"'{operator}' does not take {left.type} and {right.type}.")
    name = "div" if operator == "/" and kind in (types.INT, types.LONG) else operator
    result = functions.call(name, cast(left, kind).expr, cast(right, kind).expr)
    return Value(functions.cast(result, kind.hive), kind)


def comparable(value: Value) -> Value:
    """What equality and order go by."""
    types.check_computable(value.type)
    return polars("instant", types.LONG, datetimes.instant, value) if value.type is types.DATETIME else value


def negative(value: Value) -> Value:
    value = cast(value, types.DOUBLE) if value.type in types.UNTYPED else value
    types.check_computable(value.type)
    if value.type not in types.NUMBERS:
        raise SemanticError(f"'-' takes a number, not {value.type}.")
    return hive("negative", value.type, value)


def condition(value: Value) -> Value:
    return implicit(value, types.BOOLEAN, "A condition")


def matches(text: Value, pattern: Value) -> Value:
    text, pattern = (implicit(each, types.CHARARRAY, "An operand of MATCHES") for each in (text, pattern))
    return hive("rlike", types.BOOLEAN, text, anchored(pattern))


def anchored(pattern: Value) -> Value:
    """A regular expression that matches only a whole text."""

    def whole(regex: str) -> str:
        return rf"\A{enclose(regex)}\z"

    if isinstance(pattern.expr, Literal):
        return pattern if pattern.expr.value is None else constant(whole(pattern.expr.value), types.CHARARRAY)
    return polars("anchored", types.CHARARRAY, lambda regexes: over_distinct(whole, [regexes], STRING.dtype), pattern)


def choice(branches: Sequence[tuple[Value, Value]], otherwise: Value) -> Value:
    """`?:` and CASE. Unlike SQL's, they give NULL as soon as a condition is NULL."""
    kind = shared_type([*(result for _, result in branches), otherwise], "the branches of a condition")
    args = []
    for test, result in branches:
        test = condition(test)
        args += [test, cast(result, kind), hive("isnull", types.BOOLEAN, test), constant(None, kind)]
    return hive("when", kind, *args, cast(otherwise, kind))
