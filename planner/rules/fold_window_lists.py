"""Compute a function of a window's list inside the window, as in `size(collect_set(x) OVER w)`.

It then runs once for each distinct frame, and no row needs its own copy of the list.
"""

from dataclasses import replace
from functools import partial

from formats.types import BIGINT
from planner.algebra.predicates import is_call
from planner.algebra.projections import select
from planner.functions.calls import cast
from planner.functions.primitive_aggregates import COLLECT_LIST, COLLECT_SET, COLLECTORS, COUNT
from planner.plan import expressions as ex
from planner.plan.expressions import walk as walk_expr
from planner.plan.operators import Filter, Generate, Operator, Project, Window, rewrite, walk
from planner.rules import RuleContext


def fold_window_lists(plan: Operator, context: RuleContext) -> Operator:
    calls = (call for node in walk(plan) if isinstance(node, Window) for call in node.calls.values())
    return rewrite(plan, _fold_expressions) if any(call.function in COLLECTORS for call in calls) else plan


def _fold_expressions(node: Operator) -> Operator:
    if not isinstance(node, Project | Filter | Generate):
        return node
    child = node.child
    results: dict[ex.Expr, ex.Column] = {}

    def fold(expr: ex.Expr, conditional: bool = False) -> ex.Expr:
        nonlocal child
        if expr not in results and _is_foldable(expr) and not (conditional and _may_fail(expr)):
            result = ex.Column(expr.name if isinstance(expr, ex.Call) else "list", expr.type)
            if computed := _computing(child, result, expr):
                child, results[expr] = computed, result
        branches = conditional or is_call(expr, "and", "or", "when", "case", "coalesce")
        return results.get(expr) or ex.map_args(expr, partial(fold, conditional=branches))

    folded: Operator
    match node:
        case Project():
            folded = replace(node, items={column: fold(expr) for column, expr in node.items.items()})
        case Filter():
            folded = replace(node, predicate=fold(node.predicate))
        case Generate():
            folded = replace(node, rows=fold(node.rows))
    return select(folded.with_children(child), node.output) if results else node


def _is_foldable(expr: ex.Expr) -> bool:
    """A size is folded by itself, since a window finds it without making the list."""
    if not (isinstance(expr, ex.Call) and expr.deterministic and len(expr.columns) == 1):
        return False
    parts = [part for arg in expr.args for part in walk_expr(arg)]
    return not any(is_call(part, "size") and isinstance(part.args[0], ex.Column) for part in parts)


def _counts_partition(expr: ex.Expr, call: ex.WindowCall) -> bool:
    """A count over whole partitions needs no sort."""
    is_size = is_call(expr, "size") and isinstance(expr.args[0], ex.Column)
    return is_size and call.function in (COLLECT_LIST, COLLECT_SET) and call.frame.start is call.frame.end is None


def _may_fail(expr: ex.Expr) -> bool:
    calls = [part for part in walk_expr(expr) if isinstance(part, ex.Call)]
    return any(ex.needs_guard(call) or call.function.in_python(call) for call in calls)


def _computing(node: Operator, result: ex.Column, expr: ex.Expr) -> Operator | None:
    """Return the node with one more column, or None if the expression's column is not a window's list."""
    (column,) = expr.columns
    match node:
        case Window() if column in node.calls:
            call = node.calls[column]
            if not (isinstance(call.function, ex.AggregateFunction) and call.function in COLLECTORS):
                return None
            if _counts_partition(expr, call):
                count = ex.WindowCall(
                    COUNT, call.args, BIGINT, call.frame, call.distinct or call.function is COLLECT_SET
                )
                counted = ex.Column("count", BIGINT)
                window = replace(node, calls={**node.calls, counted: count})
                return Project(window, {**{c: c for c in node.output}, result: cast(counted, expr.type)})
            function = ex.FoldedList(f"{result.name}_of_{call.name}", call.function, column, expr)
            folded = ex.WindowCall(function, call.args, expr.type, call.frame, call.distinct)
            return replace(node, calls={**node.calls, result: folded})
        case Project() if isinstance(node.items.get(column), ex.Column):
            child = _computing(node.child, result, ex.substitute(expr, node.items))
            return child and Project(child, {**node.items, result: result})
        case Window() | Filter() if isinstance(node, Window) or not _may_fail(expr):
            child = _computing(node.child, result, expr)
            return child and node.with_children(child)
    return None
