"""Rewrites of the logical plan, one to a module, and what each may consult. `planner/optimizer.py` orders them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps

from planner.catalog import Catalog
from planner.cost.estimates import Estimator
from planner.plan.cached import ColumnInfo
from planner.plan.operators import Operator, Scan, rewrite
from planner.settings import Settings
from planner.tuning import Tuning

CachedScans = Mapping[Scan, Mapping[str, ColumnInfo]]  # the scans that the cache serves, with their columns by name


@dataclass(frozen=True)
class RuleContext:
    settings: Settings
    catalog: Catalog
    estimator: Estimator
    cached: CachedScans = field(default_factory=dict)

    @property
    def tuning(self) -> Tuning:
        return self.settings.tuning


Rule = Callable[[Operator, RuleContext], Operator]


def bottom_up(change: Rule) -> Rule:
    """Make a rule of a function that rewrites one operator. It sees each operator once, children first."""

    @wraps(change)
    def rule(plan: Operator, context: RuleContext) -> Operator:
        return rewrite(plan, lambda node: change(node, context))

    return rule
