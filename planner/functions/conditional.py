"""CASE, IF, COALESCE and the other functions that pick one of their arguments."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.types import VOID, HiveType, is_complex, is_numeric, is_text
from formats.values.convert import is_moment
from planner.errors import SemanticError
from planner.functions.calls import call, cast
from planner.functions.coercion import common_type
from planner.functions.comparison import can_repeat, comparable, meeting_type
from planner.functions.logic import as_condition
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import TRUE, Call, Expr, Literal, ScalarFunction, map_args


def _chain(conditions: Sequence[pl.Expr], values: Sequence[pl.Expr]) -> pl.Expr:
    """`values` has one more than `conditions`: the ELSE."""
    result = values[-1]
    for condition, value in reversed(list(zip(conditions, values, strict=False))):
        result = pl.when(condition).then(value).otherwise(result)
    return result


def _lower_case(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    return _chain([args[0] == match for match in args[1:-1:2]], [*args[2::2], args[-1]])


WHEN = ScalarFunction("when", lambda call, args: _chain(args[:-1:2], [*args[1::2], args[-1]]), strict=False)
CASE = ScalarFunction("case", _lower_case, strict=False)
COALESCE = ScalarFunction("coalesce", lambda call, args: pl.coalesce(args), strict=False)


def _in_one_type(name: str, values: Sequence[Expr]) -> list[Expr]:
    types = dict.fromkeys([value.type for value in values])
    if (result := common_type(types)) is None:
        raise SemanticError(f"The results of {name} have no type in common: {', '.join(map(str, types))}.")
    return [cast(value, result) for value in values]


def _choose(name: str, conditions: Sequence[Expr], values: Sequence[Expr]) -> Expr:
    *results, otherwise = _in_one_type(
        name, values if len(values) > len(conditions) else [*values, Literal(None, VOID)]
    )
    args: list[Expr] = []
    for condition, result in zip([as_condition(one, name) for one in conditions], results, strict=True):
        if condition == TRUE:
            otherwise = result
            break
        if not isinstance(condition, Literal):
            args += [_only_after(condition, args[::2]), _only_after(result, args[::2], condition)]
    return Call(WHEN, (*args, _only_after(otherwise, args[::2])), otherwise.type) if args else otherwise


def _only_after(branch: Expr, failed: Sequence[Expr], passed: Expr = TRUE) -> Expr:
    """Polars may compute a branch for rows that do not take it, so tell each assertion in it which rows do."""
    if branch.deterministic:
        return branch
    if isinstance(branch, Call) and branch.name == "assert_true":
        return branch.with_args((call("or", *failed, call("isnottrue", passed), *branch.args),))
    return map_args(branch, lambda arg: _only_after(arg, failed, passed))


@generic("when", (2, None))
def when(args: Args, context: FunctionContext) -> Expr:
    """CASE WHEN a THEN b [WHEN c THEN d ...] [ELSE e] END - The result of the first true condition, else e or NULL.

    > CASE WHEN 1 > 2 THEN 'more' WHEN 1 < 2 THEN 'less' END
    less
    """
    paired = len(args) // 2 * 2
    return _choose("CASE", args[:paired:2], [*args[1:paired:2], *args[paired:]])


@generic("case", (3, None))
def case(args: Args, context: FunctionContext) -> Expr:
    """CASE a WHEN b THEN c [WHEN d THEN e ...] [ELSE f] END - The result for the first value that equals a, else f.

    > CASE 2 WHEN 1 THEN 'one' WHEN 2 THEN 'two' ELSE 'many' END
    two
    """
    subject, *rest = args
    if len(rest) % 2 == 0:
        rest.append(Literal(None, VOID))
    matches, values = rest[:-1:2], [*rest[1::2], rest[-1]]
    if common_type([subject.type, *[match.type for match in matches]]) is None:
        raise SemanticError(f"The values after WHEN must have a type in common with CASE's {subject.type}.")
    if can_repeat(subject):
        return _choose("CASE", [call("=", *comparable("CASE", subject, [match])) for match in matches], values)
    subject, *matches = comparable("CASE", subject, matches)
    *results, otherwise = _in_one_type("CASE", values)
    arms = [part for arm in zip(matches, results, strict=True) for part in arm]
    return Call(CASE, (subject, *arms, otherwise), otherwise.type)


@generic("if", 3)
def if_(args: Args, context: FunctionContext) -> Expr:
    """if(condition, a, b) - a if the condition is true; b if it is false or NULL.

    > if(1 = 2, 100, 2.5)
    2.5
    """
    return _choose("IF", args[:1], args[1:])


@generic("coalesce", (1, None))
def coalesce(args: Args, context: FunctionContext) -> Expr:
    """coalesce(a, b, ...) - The first argument that is not NULL.

    > coalesce(NULL, 2, 3)
    2
    """
    values = _in_one_type("COALESCE", args)
    kept = []
    for value in values:
        if not isinstance(value, Literal):
            kept.append(value)
        elif value.value is not None:
            kept.append(value)
            break
    return Call(COALESCE, tuple(kept), kept[0].type) if len(kept) > 1 else (kept or values)[0]


@generic("nvl", 2)
def nvl(args: Args, context: FunctionContext) -> Expr:
    """nvl(a, b) - a, or b if a is NULL.

    > nvl(NULL, 'none')
    none
    """
    return coalesce(args, context)


@generic("nullif", 2)
def nullif(args: Args, context: FunctionContext) -> Expr:
    """nullif(a, b) - NULL if a equals b, else a.

    > nullif(1, 1)
    NULL
    """
    value, other = args
    alike = any(test(value.type) and test(other.type) for test in (is_numeric, is_text, is_moment))
    if not alike and other.type not in (value.type, VOID):
        raise SemanticError(f"The arguments of nullif must be of one kind, not {value.type} and {other.type}.")
    if can_repeat(value):
        return _choose("nullif", [call("=", *comparable("nullif", value, [other]))], [Literal(None, VOID), value])
    operands = comparable("nullif", value, [other])
    return cast(Call(_NULLIF, operands, operands[0].type), value.type)


_NULLIF = ScalarFunction("nullif", lambda call, args: pl.when(args[0].ne_missing(args[1])).then(args[0]), strict=False)


def _extreme(name: str, pick: Callable[[Sequence[pl.Expr]], pl.Expr], doc: str) -> None:
    def lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
        result = pick(args)
        if name == "greatest" and call.type.dtype.is_float():
            result = pl.when(pl.any_horizontal([arg.is_nan() for arg in args])).then(float("nan")).otherwise(result)
        return pl.when(pl.all_horizontal([arg.is_not_null() for arg in args])).then(result)

    function = ScalarFunction(name, lower)

    @generic(name, (2, None), doc=doc)
    def resolve(args: Args, context: FunctionContext) -> Expr:
        common: HiveType = meeting_type(name, args)
        if is_complex(common):
            raise SemanticError(f"Wrong arguments for {name}: {common} has no order.")
        return Call(function, tuple(cast(arg, common) for arg in args), common)


_extreme("greatest", pl.max_horizontal, "greatest(a, b, ...) - The largest; NULL if any is.\n> greatest(2, 7, 5)\n7")
_extreme("least", pl.min_horizontal, "least(a, b, ...) - The smallest; NULL if any is.\n> least('b', 'a')\na")
