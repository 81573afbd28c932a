"""What a rule may consult besides the plan."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from planner.catalog import Catalog
from planner.plan.operators import Operator, Scan
from planner.plan.resident import ResidentColumn
from planner.rules.estimates import Estimator
from planner.settings import Settings

# Gives all of a scan's columns, by name, if they are in memory.
FindResident = Callable[[Scan], Mapping[str, ResidentColumn] | None]


@dataclass(frozen=True)
class RuleContext:
    settings: Settings
    catalog: Catalog
    estimator: Estimator
    resident: FindResident


Rule = Callable[[Operator, RuleContext], Operator]
