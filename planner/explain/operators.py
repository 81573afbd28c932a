"""Each operator under the name, and with the attributes, that Hive's EXPLAIN gives it."""

from collections.abc import Iterable
from typing import Any

from formats.table import Table
from formats.types import HiveType
from planner.explain.expressions import frame_text, identifier, quoted, visible
from planner.explain.pipelines import Pipelines
from planner.physical.dag import Edge
from planner.physical.operators import (
    EdgeInput,
    FinalAggregate,
    KeyOrder,
    MapJoin,
    Movement,
    PartialAggregate,
    RuntimeFilter,
)
from planner.plan import operators as op
from planner.plan.cached import CachedScan
from planner.plan.expressions import Call, Column, Expr
from planner.plan.operators import Expand

Tree = dict[str, Any]  # as in EXPLAIN FORMATTED: a key that ends in a colon is an attribute, any other an operator
_MODES = {PartialAggregate: "hash", FinalAggregate: "mergepartial"}


def describe(node: op.Operator, plan: Pipelines) -> tuple[str, Tree]:
    show = plan.show
    match node:
        case op.Scan():
            return "TableScan", _scan(node, plan)
        case op.Values():
            return "Values Operator", {"columns:": _typed(node.columns, plan), "rows:": str(len(node.rows))}
        case EdgeInput():
            return "Edge Input", {"input vertex:": plan.edges[node.edge].source}
        case op.Filter():
            return "Filter Operator", {"predicate:": _typed([node.predicate], plan)}
        case RuntimeFilter():
            source = f"{show(node.source)} of {plan.edges[node.edge].source}"
            return "Runtime Filter Operator", {"predicate:": f"{show.operand(node.column)} IN ({source})"}
        case op.Project() | op.Shared():
            names = show.listed(node.items)
            return "Select Operator", {"expressions:": _typed(node.items.values(), plan), "outputColumnNames:": names}
        case Expand():
            return "Expand Operator", {"grouping sets:": grouping_sets(node, plan)}
        case op.Aggregate():
            return "Group By Operator", {
                "aggregations:": show.listed(node.aggregates.values()),
                "keys:": _typed(node.keys, plan),
                "grouping sets:": grouping_sets(node, plan),
                "mode:": _MODES.get(type(node), "complete"),
                "outputColumnNames:": show.listed(node.output),
            }
        case op.Join():
            kind = "Map " if isinstance(node, MapJoin) else "Merge " if plan.dag.engine == "tez" else ""
            return f"{kind}Join Operator", _join(node, plan)
        case op.Union():
            return "Union", {"outputColumnNames:": show.listed(node.columns)}
        case op.Window():
            calls = [f"{show(call)} {frame_text(call.frame)} AS {show(name)}" for name, call in node.calls.items()]
            return "PTF Operator", {
                "partition by:": show.listed(node.partition_by),
                "order by:": show.order(node.order_by),
                "window functions:": calls,
            }
        case op.Sort():
            limit = "" if node.limit is None else str(node.limit)
            return "Top N Key Operator" if limit else "Sort Operator", {"keys:": show.order(node.keys), "top n:": limit}
        case KeyOrder():
            return "Key Order Operator", {"keys:": show.listed(node.keys)}
        case op.Limit():
            return "Limit", {"Number of rows:": str(node.count), "Offset of rows:": str(node.offset or "")}
        case op.Generate():
            return "UDTF Operator", {
                "function name:": node.name,
                "rows:": _typed([node.rows], plan),
                "outer lateral view:": "true" * node.outer,
                "outputColumnNames:": show.listed(node.columns),
            }
        case op.Transform():
            names = show.listed(node.columns)
            return "Transform Operator", {"command:": visible(node.command), "outputColumnNames:": names}
        case op.Process():
            return "Python Operator", {
                "function:": visible(node.name),
                "called:": "once in each task" if node.streamed is None else "for each batch",
                "outputColumnNames:": show.listed(node.columns),
            }
        case op.Write():
            return "File Output Operator", {"table:": describe_table(node.target.table, node.target.directory)}
        case op.Fetch():
            return "File Output Operator", {"destination:": "client", "columns:": visible(", ".join(node.names))}
    return f"{type(node).__name__} Operator", {"expressions:": _typed(node.expressions, plan)}


def describe_edge(edge: Edge, plan: Pipelines) -> tuple[str, Tree]:
    """The operator that Hive shows where rows leave a vertex."""
    if edge.on_disk and edge.movement in (Movement.FORWARD, Movement.BROADCAST):
        title = "HashTable Sink Operator" if edge.movement is Movement.BROADCAST else "File Output Operator"
        return title, {"keys:": _typed(plan.keys(edge), plan), "destination:": f"temporary files for {edge.target}"}
    keys = [key.column for key in edge.sort_keys] or plan.keys(edge)
    return "Reduce Output Operator", {
        "key expressions:": _typed(keys, plan),
        "sort order:": "".join("-" if key.descending else "+" for key in edge.sort_keys),
        "Map-reduce partition columns:": _typed(edge.keys, plan),
        "value expressions:": _typed((column for column in edge.columns if column not in keys), plan),
        "output vertex:": edge.target,
    }


def edge_type(edge: Edge) -> str:
    if edge.movement is Movement.BROADCAST:
        return "BROADCAST_EDGE"
    return "SIMPLE_EDGE" if edge.keys or edge.sort_keys else "CUSTOM_SIMPLE_EDGE"


def describe_table(table: Table, directory: bool) -> Tree:
    return {
        "input format:": table.storage.input_format,
        "output format:": table.storage.output_format,
        "serde:": table.storage.serde,
        "name:": visible(table.location if directory else table.full_name),
    }


def grouping_sets(node: op.Aggregate | Expand, plan: Pipelines) -> str:
    return ", ".join(f"({plan.show.listed(key for key in node.keys if key in keys)})" for keys in node.grouping_sets)


def partition_spec(table: Table, values: Iterable[str]) -> str:
    pairs = zip(table.partition_columns, values, strict=False)
    return ", ".join(f"{identifier(column.name)}={quoted(value)}" for column, value in pairs)


def _scan(scan: op.Scan, plan: Pipelines) -> Tree:
    return {
        "alias:": visible(plan.aliases[scan]),
        "table:": visible(scan.table.full_name),
        "columns:": ", ".join(identifier(column.name) for column in scan.columns),
        "read from:": "the column cache" if isinstance(scan, CachedScan) else "",
        "partitions read:": str(len(scan.partitions)) if scan.table.partition_columns else "",
    }


def _join(join: op.Join, plan: Pipelines) -> Tree:
    sides: tuple[list[Column], ...] = ([key.left for key in join.keys], [key.right for key in join.keys])
    sources = {str(side): plan.source(child) for side, child in enumerate(join.children)}
    return {
        "condition map:": [f"{join.kind.value} Join 0 to 1"],
        "keys:": {str(side): _typed(keys, plan) for side, keys in enumerate(sides) if keys},
        "nullSafes:": str([key.null_safe for key in join.keys]).lower() * any(key.null_safe for key in join.keys),
        "residual filter predicates:": plan.show(join.condition) if join.condition else "",
        "input vertices:": {side: source for side, source in sources.items() if source},
    }


def _typed(exprs: Iterable[Expr], plan: Pipelines) -> str:
    return ", ".join(f"{plan.show(expr)} (type: {visible(str(_declared_type(expr)))})" for expr in exprs)


def _declared_type(expr: Expr) -> HiveType:
    shown = expr.written if isinstance(expr, Call) and expr.written else expr
    return shown.declared if isinstance(shown, Column) and shown.declared else shown.type
