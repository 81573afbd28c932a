"""Read columns from the cache, and compute in the narrowest form that their known bounds allow."""

from collections.abc import Iterator

from formats.types import DecimalType
from planner.algebra.predicates import is_call
from planner.plan.expressions import Expr
from planner.plan.expressions import walk as walk_expr
from planner.plan.operators import Operator, Scan, walk
from planner.rules import RuleContext
from planner.rules.narrowing import Narrowing


def narrow_columns(plan: Operator, context: RuleContext) -> Operator:
    bounds = dict(_decimal_bounds(plan, context))
    return Narrowing(context, bounds).restored(plan) if context.cached or bounds else plan


def _decimal_bounds(plan: Operator, context: RuleContext) -> Iterator[tuple[Expr, int]]:
    """If the plan multiplies decimals, yield the greatest unscaled value that the files' footers allow in each."""
    nodes = list(walk(plan))
    scans = [node for node in nodes if isinstance(node, Scan) and node not in context.cached]
    exprs = (part for node in nodes for expr in node.expressions for part in walk_expr(expr))
    if scans and any(is_call(expr, "*") and isinstance(expr.type, DecimalType) for expr in exprs):
        for scan in scans:
            for column in scan.columns:
                if isinstance(column.type, DecimalType):
                    known = context.estimator.statistics(scan, detailed=True).columns.get(column.name)
                    most = 10**column.type.precision
                    if known and known.low is not None and known.high is not None:
                        most = int(max(-known.low, known.high).scaleb(column.type.scale)) + 1
                    if most < 10**18:
                        yield column, most
