"""What a rule may consult besides the plan."""

from collections.abc import Callable
from dataclasses import dataclass

from planner.catalog import Catalog
from planner.plan.operators import Operator
from planner.rules.estimates import Estimator
from planner.settings import Settings


@dataclass(frozen=True)
class RuleContext:
    settings: Settings
    catalog: Catalog
    estimator: Estimator


Rule = Callable[[Operator, RuleContext], Operator]
