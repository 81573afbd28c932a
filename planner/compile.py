"""A typed plan to the DAG that runs it."""

from dataclasses import replace

from planner.catalog import Catalog
from planner.dag.cut import cut_into_vertices
from planner.dag.graph import Dag
from planner.dag.jobs import cut_into_jobs
from planner.dag.runtime_filters import add_runtime_filters
from planner.dag.shared_scans import share_scans
from planner.plan.operators import Join, Scan, Statement, walk
from planner.rules import RUNTIME_FILTERS, SHARED_SCANS, disabled_rules, optimize
from planner.rules.context import FindResident, RuleContext
from planner.rules.estimates import Estimator
from planner.settings import Settings
from planner.settings.execution import ENGINE
from planner.settings.optimizer import MAP_JOIN_BYTES


def compile_plan(
    statement: Statement, catalog: Catalog, settings: Settings, resident: FindResident, for_display: bool = False
) -> Dag:
    """Optimise and cut the plan. Column statistics are read only for joins, or so that a shown plan has estimates."""
    estimator = Estimator(catalog, detailed=for_display or any(isinstance(node, Join) for node in walk(statement)))
    dag = cut_into_vertices(optimize(statement, RuleContext(settings, catalog, estimator, resident)), estimator)
    if settings[ENGINE] == "mr":
        dag = cut_into_jobs(dag)
    else:
        disabled = disabled_rules(settings)
        dag = dag if RUNTIME_FILTERS in disabled else add_runtime_filters(dag, estimator)
        dag = dag if SHARED_SCANS in disabled else share_scans(dag, estimator, settings[MAP_JOIN_BYTES])
    scans = (node for vertex in dag.vertices for node in walk(vertex.root) if isinstance(node, Scan))
    return replace(dag, scanned_rows={scan: estimator.rows(scan) for scan in scans if not scan.resident})
