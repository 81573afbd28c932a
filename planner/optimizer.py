"""Runs the logical rules and then the physical ones, in the order below. `ON_MR` lists where mr differs."""

from planner.errors import SemanticError, did_you_mean
from planner.physical.distribution import Distributions, join_partitioning, needed_together
from planner.physical.exchanges import add_exchanges
from planner.physical.hive_order import keep_hive_order
from planner.physical.mr_exchanges import add_mr_exchanges, expand_grouping_sets_in_map_phase
from planner.physical.top_n_thresholds import find_top_n_thresholds
from planner.plan.operators import Join, Operator, walk
from planner.rules import Rule, RuleContext
from planner.rules.aggregate_below_joins import aggregate_below_joins
from planner.rules.compute_before_joins import compute_before_joins
from planner.rules.distinct_before_semi_joins import distinct_before_semi_joins
from planner.rules.expand_grouping_sets import expand_grouping_sets
from planner.rules.find_anti_joins import find_anti_joins
from planner.rules.find_join_keys import find_join_keys
from planner.rules.fold_window_lists import fold_window_lists
from planner.rules.limit_partitions import limit_partitions
from planner.rules.limit_ranked_partitions import limit_ranked_partitions
from planner.rules.merge_projects import merge_projects
from planner.rules.narrow_columns import narrow_columns
from planner.rules.order_joins import order_joins
from planner.rules.project_one_row_functions import project_one_row_functions
from planner.rules.prune_columns import prune_columns
from planner.rules.prune_empty import prune_empty
from planner.rules.prune_partitions import prune_partitions
from planner.rules.push_limits import push_limits
from planner.rules.push_predicates import push_predicates
from planner.rules.push_semi_joins import push_semi_joins
from planner.rules.share_subplans import share_subplans
from planner.rules.simplify_conditions import simplify_conditions
from planner.rules.split_distinct_aggregates import split_distinct_aggregates
from planner.settings import Settings
from planner.settings.execution import ENGINE
from planner.settings.optimizer import CHECK_PLANS, DISABLED_RULES

# These settle which partitions and columns each scan reads. The rest also know which of those the cache holds.
EARLY_RULES: tuple[Rule, ...] = (
    project_one_row_functions,
    fold_window_lists,
    simplify_conditions,
    push_predicates,
    find_anti_joins,
    prune_partitions,
    prune_empty,
    limit_partitions,
    share_subplans,
    prune_columns,
    merge_projects,
)
LATE_RULES: tuple[Rule, ...] = (
    narrow_columns,
    push_semi_joins,
    order_joins,
    find_join_keys,
    expand_grouping_sets,
    split_distinct_aggregates,
    distinct_before_semi_joins,
    aggregate_below_joins,
    compute_before_joins,
    limit_ranked_partitions,
    push_limits,
    keep_hive_order,
    add_exchanges,
    prune_columns,
    merge_projects,
    find_top_n_thresholds,
)
RULES = (*EARLY_RULES, *LATE_RULES)
# A plan cannot run without these, or gives its rows in another order.
REQUIRED: tuple[Rule, ...] = (find_join_keys, expand_grouping_sets, keep_hive_order, add_exchanges)
# mr plans the jobs that Hive would, so it has its own form of some rules, and skips those that add or remove a job.
ON_MR: dict[Rule, Rule | None] = {
    share_subplans: None,
    expand_grouping_sets: expand_grouping_sets_in_map_phase,
    split_distinct_aggregates: None,
    distinct_before_semi_joins: None,
    aggregate_below_joins: None,
    add_exchanges: add_mr_exchanges,
}
# These work on the DAG, and on tez only.
RUNTIME_FILTERS, SHARED_SCANS = "add_runtime_filters", "share_scans"
OPTIONAL = (*dict.fromkeys(rule.__name__ for rule in RULES if rule not in REQUIRED), RUNTIME_FILTERS, SHARED_SCANS)


def optimize(plan: Operator, rules: tuple[Rule, ...], context: RuleContext) -> Operator:
    disabled = disabled_rules(context.settings)
    variants = ON_MR if context.settings[ENGINE] == "mr" else {}
    for position, rule in enumerate(rules):
        if rule.__name__ not in disabled and (variant := variants.get(rule, rule)):
            before, plan = plan, variant(plan, context)
            if context.settings[CHECK_PLANS]:
                _check(before, plan, rule, is_physical=add_exchanges in rules[: position + 1])
    return plan


def disabled_rules(settings: Settings) -> set[str]:
    names = set(settings[DISABLED_RULES].replace(",", " ").split())
    for name in names.difference(OPTIONAL, ["all"]):
        raise SemanticError(f"{DISABLED_RULES.name} names no optional rule '{name}'.{did_you_mean(name, OPTIONAL)}")
    return set(OPTIONAL) if "all" in names else names


def _check(before: Operator, after: Operator, rule: Rule, is_physical: bool) -> None:
    for old, new in zip(before.children, after.children, strict=True):
        if [column.type for column in old.children[0].output] != [column.type for column in new.children[0].output]:
            raise AssertionError(f"{rule.__name__} changed the statement's columns")
    distribution = Distributions()
    for node in walk(after):
        keys = needed_together(node) if is_physical else None
        shares_reducer = isinstance(node, Join) and join_partitioning(node)
        if keys is not None and not shares_reducer and not distribution(node.children[0]).groups(keys):
            raise AssertionError(f"After {rule.__name__}, {type(node).__name__} gets its rows in the wrong tasks")
        available = frozenset().union(*(child.produces for child in node.children))
        for expr in node.expressions:
            if missing := expr.columns - available:
                raise AssertionError(f"After {rule.__name__}, {type(node).__name__} lacks {sorted(map(str, missing))}")
