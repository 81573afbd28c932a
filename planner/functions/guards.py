"""Stops a function that may fail from seeing rows that a condition excludes, as in `IF(n <> 0, f(n), NULL)`.

Hive evaluates conditions from left to right and stops early. Polars computes every branch for all rows, so the
function is given NULL in those where its result cannot matter.
"""

from planner.functions.registry import DEFAULT, lookup
from planner.plan.expressions import Call, Expr, Literal, needs_guard, walk


def guarded(expr: Expr, conditions: tuple[Expr, ...] = ()) -> Expr:
    """`conditions` all hold in the rows for which the expression is needed."""
    if not isinstance(expr, Call) or not _may_fail(expr):
        return expr
    args: list[Expr] = []
    for place, arg in enumerate(expr.args):
        args.append(guarded(arg, (*conditions, *_needed_if(expr, args, place))) if _may_fail(arg) else arg)
    if needs_guard(expr) and conditions:
        needed = _call("and", *conditions)
        args = [arg if isinstance(arg, Literal) else _call("when", needed, arg) for arg in args]
    return expr.with_args(tuple(args))


def _may_fail(expr: Expr) -> bool:
    return any(isinstance(node, Call) and needs_guard(node) for node in walk(expr))


def _needed_if(parent: Call, earlier: list[Expr], place: int) -> list[Expr]:
    """Return the conditions under which the parent reads its argument at this place."""
    match parent.name:
        case "and" | "or":
            # Rules reorder operands, so a later one that cannot fail guards too.
            others = [*earlier, *(arg for arg in parent.args[place + 1 :] if not _may_fail(arg))]
            return [_call("isnotfalse" if parent.name == "and" else "isnottrue", other) for other in others]
        case "coalesce":
            return [_call("isnull", arg) for arg in earlier]
        case "when":
            return _branch(earlier[::2], taken=place % 2 == 1)
        case "case" if place:
            return _branch([_call("=", earlier[0], match) for match in earlier[1::2]], taken=place % 2 == 0)
    return []


def _branch(tests: list[Expr], taken: bool) -> list[Expr]:
    passed_over = tests[:-1] if taken else tests
    return [*(_call("isnottrue", test) for test in passed_over), *([_call("istrue", tests[-1])] if taken else [])]


def _call(name: str, *args: Expr) -> Expr:
    """Build a call without folding it, since folding itself evaluates guarded expressions."""
    entry = lookup(name)
    assert entry
    result: Expr = entry.resolve(args, DEFAULT)
    return result
