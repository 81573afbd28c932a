"""Turns a name and typed arguments into a typed expression."""

from formats.types import DOUBLE, MAX_NESTING, HiveType, is_text
from formats.values.convert import can_convert
from planner.errors import SemanticError, did_you_mean
from planner.functions.folding import fold
from planner.functions.lowering import CAST
from planner.functions.primitive_aggregates import MIN
from planner.functions.registry import DEFAULT, Entry, FunctionContext, Kind, TableRows, lookup, names
from planner.plan.expressions import AggregateCall, Call, Expr, Frame, WindowCall, map_calls

_PLACES = {
    "scalar": "an ordinary function",
    "aggregate": "an aggregate function, for a SELECT list or HAVING",
    "window": "a window function, which needs an OVER clause",
    "table": "a table function, which stands alone in a SELECT list or in a LATERAL VIEW",
}


def _find(function: str | Entry, count: int, *kinds: Kind) -> Entry:
    """A name is that of a built-in function. A user's comes as its entry."""
    entry, name = (lookup(function.lower()), function) if isinstance(function, str) else (function, function.name)
    if entry is None:
        raise SemanticError(f"Invalid function '{name}'.{did_you_mean(name, names())}")
    if entry.kind not in kinds:
        raise SemanticError(f"{name} cannot be used here: it is {_PLACES[entry.kind]}.")
    entry.check_arity(count)
    return entry


def call(name: str | Entry, *args: Expr, context: FunctionContext = DEFAULT) -> Expr:
    """Check and cast the arguments, type the result, and fold it if it is constant."""
    result: Expr = _find(name, len(args), "scalar").resolve(args, context)
    if result.type.nesting > MAX_NESTING:
        raise SemanticError(f"A type may nest at most {MAX_NESTING} levels deep.")
    return fold(result) if isinstance(result, Call) else result


def cast(expr: Expr, target: HiveType) -> Expr:
    if expr.type is target or expr.type == target:
        return expr
    if not can_convert(expr.type, target):
        raise SemanticError(f"Cannot cast {expr.type} to {target}.")
    return fold(Call(CAST, (expr,), target))


def aggregate_call(name: str | Entry, *args: Expr, distinct: bool = False, context: FunctionContext = DEFAULT) -> Expr:
    """Return an expression whose leaves are primitive AggregateCalls. count(*) has no arguments."""
    result: Expr = _find(name, len(args), "aggregate").resolve(args, distinct, context)
    return result


def window_call(
    name: str | Entry, *args: Expr, frame: Frame, distinct: bool = False, context: FunctionContext = DEFAULT
) -> Expr:
    """Return an expression whose leaves are WindowCalls."""
    entry = _find(name, len(args), "window", "aggregate")
    if entry.kind == "window":
        if distinct:
            raise SemanticError(f"{entry.name} does not take DISTINCT.")
        result: Expr = entry.resolve(args, frame)
        return result

    if entry.name == "avg" and is_text(args[0].type):  # with GROUP BY, text that is no number counts as 0
        args = (cast(args[0], DOUBLE),)

    resolved = entry.resolve(args, distinct, context)
    if entry is lookup("min") and not frame.by_range and frame.end is not None:
        # Hive has a separate min for such frames, in which a NULL member of a struct or array is the smallest value.
        resolved = AggregateCall(MIN, args, args[0].type)

    # An aggregate in the arguments, as in sum(sum(x)) OVER (), belongs to the GROUP BY.
    return map_calls(resolved, AggregateCall, lambda c: WindowCall(c.function, c.args, c.type, frame, c.distinct))


def table_call(name: str | Entry, *args: Expr, context: FunctionContext = DEFAULT) -> TableRows:
    result: TableRows = _find(name, len(args), "table").resolve(args, context)
    return result
