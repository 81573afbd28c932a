"""Rewrites of the logical plan, one to a module, and what each may consult. `planner/optimizer.py` orders them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from planner.catalog import Catalog
from planner.cost.estimates import Estimator
from planner.plan.cached import ColumnInfo
from planner.plan.operators import Operator, Scan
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
