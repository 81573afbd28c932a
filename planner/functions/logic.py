"""AND, OR, NOT and the IS tests, in three-valued logic."""

import operator
from collections.abc import Callable, Sequence

import polars as pl

from formats.types import BOOLEAN, VOID
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import ANY, loose, scalar
from planner.plan.expressions import FALSE, TRUE, Call, Expr, Literal, ScalarFunction


def _balanced(combine: Callable[[pl.Expr, pl.Expr], pl.Expr], terms: Sequence[pl.Expr]) -> pl.Expr:
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    return combine(_balanced(combine, terms[:middle]), _balanced(combine, terms[middle:]))


AND = ScalarFunction("and", lambda call, args: _balanced(operator.and_, args), strict=False)
OR = ScalarFunction("or", lambda call, args: _balanced(operator.or_, args), strict=False)


def as_condition(expr: Expr, place: str) -> Expr:
    if expr.type is not BOOLEAN and expr.type not in (BOOLEAN, VOID):
        raise SemanticError(f"{place} takes a boolean condition, not {expr.type}.")
    return cast(expr, BOOLEAN)


def _connect(function: ScalarFunction, args: Args, neutral: Literal, deciding: Literal) -> Expr:
    terms: list[Expr] = []
    for arg in [as_condition(arg, function.name.upper()) for arg in args]:
        if isinstance(arg, Call) and arg.function is function:
            terms += arg.args
        elif arg == deciding:
            return deciding
        elif arg != neutral:
            terms.append(arg)
    return Call(function, tuple(terms), BOOLEAN) if len(terms) > 1 else terms[0] if terms else neutral


@generic("and", (0, None))
def and_(args: Args, context: FunctionContext) -> Expr:
    """a AND b - False if either is false, else NULL if either is NULL, else true.

    > false AND NULL
    false
    """
    return _connect(AND, args, TRUE, FALSE)


@generic("or", (0, None))
def or_(args: Args, context: FunctionContext) -> Expr:
    """a OR b - True if either is true, else NULL if either is NULL, else false.

    > false OR NULL
    NULL
    """
    return _connect(OR, args, FALSE, TRUE)


@scalar("not", BOOLEAN, returns=BOOLEAN, aliases=["!"])
def not_(condition: pl.Expr) -> pl.Expr:
    """NOT a - The opposite of a; NULL if a is.

    > NOT false
    true
    """
    return ~condition


@scalar("isnull", ANY, returns=BOOLEAN, strict=False)
def isnull(value: pl.Expr) -> pl.Expr:
    """isnull(a) - Whether a is NULL, as in a IS NULL.

    > isnull('')
    false
    """
    return value.is_null()


@scalar("isnotnull", ANY, returns=BOOLEAN, strict=False)
def isnotnull(value: pl.Expr) -> pl.Expr:
    """isnotnull(a) - Whether a has a value, as in a IS NOT NULL.

    > isnotnull('')
    true
    """
    return value.is_not_null()


@scalar("istrue", loose(BOOLEAN), returns=BOOLEAN, strict=False)
def istrue(condition: pl.Expr) -> pl.Expr:
    """istrue(a) - Whether a is true, as in a IS TRUE. Never NULL.

    > istrue(NULL)
    false
    """
    return condition.fill_null(False)


@scalar("isnottrue", loose(BOOLEAN), returns=BOOLEAN, strict=False)
def isnottrue(condition: pl.Expr) -> pl.Expr:
    """isnottrue(a) - Whether a is false or NULL, as in a IS NOT TRUE.

    > isnottrue(NULL)
    true
    """
    return ~condition.fill_null(False)


@scalar("isfalse", loose(BOOLEAN), returns=BOOLEAN, strict=False)
def isfalse(condition: pl.Expr) -> pl.Expr:
    """isfalse(a) - Whether a is false, as in a IS FALSE. Never NULL.

    > isfalse(1 > 2)
    true
    """
    return ~condition.fill_null(True)


@scalar("isnotfalse", loose(BOOLEAN), returns=BOOLEAN, strict=False)
def isnotfalse(condition: pl.Expr) -> pl.Expr:
    """isnotfalse(a) - Whether a is true or NULL, as in a IS NOT FALSE.

    > isnotfalse(NULL)
    true
    """
    return condition.fill_null(True)
