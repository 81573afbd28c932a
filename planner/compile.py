"""A typed plan to the DAG that runs it."""

from dataclasses import replace

from formats.conversion.conform import unreachable_member
from planner.catalog import Catalog
from planner.cost.estimates import Estimator
from planner.errors import UnsupportedError
from planner.optimizer import EARLY_RULES, LATE_RULES, RUNTIME_FILTERS, SHARED_SCANS, disabled_rules, optimize
from planner.physical.dag import Dag
from planner.physical.mr import cut_into_jobs
from planner.physical.mr_relaxed import relax
from planner.physical.runtime_filters import add_runtime_filters
from planner.physical.shared_scans import share_scans
from planner.physical.tez import cut_into_vertices
from planner.plan import operators as op
from planner.plan.cached import CachedScan
from planner.rules import CachedScans, RuleContext
from planner.settings import Settings
from planner.settings.execution import ENGINE
from planner.settings.optimizer import MAP_JOIN_BYTES


class Compiler:
    """Compiles in two steps, with no effects. Between them the runtime may load `cacheable_scans` into its cache."""

    def __init__(self, statement: op.Statement, catalog: Catalog, settings: Settings, for_display: bool) -> None:
        # Column statistics are read only for joins, or so that a shown plan has estimates.
        detailed = for_display or any(isinstance(node, op.Join) for node in op.walk(statement))
        self._context = RuleContext(settings, catalog, Estimator(catalog, detailed=detailed))
        self._plan = optimize(statement, EARLY_RULES, self._context)
        _check_member_names(self._plan)

    def cacheable_scans(self, on_cluster: bool) -> list[op.Scan]:
        """Leave out a scan that only streams to a client, a table or a LIMIT, which may never be read to its end."""
        if "narrow_columns" in disabled_rules(self._context.settings):
            return []
        skipped = set()
        for node in (nodes := list(op.walk(self._plan))):
            if isinstance(node, op.Limit | op.Fetch | op.Write):
                below = node.child
                while isinstance(below, op.Project) or (isinstance(below, op.Filter) and isinstance(node, op.Limit)):
                    below = below.child
                skipped.add(below)
            if isinstance(node, op.Limit) and on_cluster:  # its vertex has one task, but shards lie on many workers
                skipped.update(_before_any_shuffle(node))
        scans = (node for node in nodes if isinstance(node, op.Scan))
        return [scan for scan in scans if scan.bucket_files is None and scan not in skipped]

    def dag(self, cached: CachedScans) -> Dag:
        settings, estimator = self._context.settings, self._context.estimator
        dag = cut_into_vertices(optimize(self._plan, LATE_RULES, replace(self._context, cached=cached)), estimator)
        if settings[ENGINE] == "mr":
            dag = relax(cut_into_jobs(dag, settings), dag, settings.tuning.mr_without)
        else:
            disabled = disabled_rules(settings)
            if RUNTIME_FILTERS not in disabled:
                dag = add_runtime_filters(dag, estimator, settings.tuning)
            if SHARED_SCANS not in disabled:
                dag = share_scans(dag, estimator, settings[MAP_JOIN_BYTES], settings.tuning)
        scans = (node for vertex in dag.vertices for node in op.walk(vertex.root) if isinstance(node, op.Scan))
        return replace(
            dag, scanned_rows={scan: estimator.rows(scan) for scan in scans if not isinstance(scan, CachedScan)}
        )


def _check_member_names(plan: op.Operator) -> None:
    """This follows column pruning, so that the table's other columns can still be read."""
    for node in op.walk(plan):
        if isinstance(node, op.Scan | op.Write):
            table = node.table if isinstance(node, op.Scan) else node.target.table
            for column in node.columns if isinstance(node, op.Scan) else table.columns:
                if column.type.nesting and (name := unreachable_member(column.type)):
                    raise UnsupportedError(
                        f"The column {column.name} of {table.full_name} has a struct field named '{name}'. "
                        "Give the field a name of letters, digits and _, with ALTER TABLE ... CHANGE."
                    )


def _before_any_shuffle(node: op.Operator) -> list[op.Operator]:
    children = () if isinstance(node, op.Aggregate | op.Sort | op.Window | op.Shared) else node.children
    return [node, *(below for child in children for below in _before_any_shuffle(child))]
