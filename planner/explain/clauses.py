"""A vertex's work as a few clauses of HiveQL, in the order that rows meet them."""

from collections.abc import Iterator

from planner.explain.expressions import identifier, quoted, visible
from planner.explain.operators import grouping_sets, partition_spec
from planner.explain.pipelines import Pipelines
from planner.explain.quantities import counted
from planner.physical.operators import EdgeInput, FinalAggregate, KeyOrder, PartialAggregate, RuntimeFilter
from planner.plan import operators as op
from planner.plan.operators import Expand

Clause = tuple[str, str]  # keyword, and the rest


def clauses(root: op.Operator, plan: Pipelines) -> list[Clause]:
    found: list[Clause] = []
    for node in plan.main_line(root):
        if isinstance(node, op.Join):
            found += _join(node, plan)
        elif isinstance(node, op.Union):
            for position, branch in enumerate(node.inputs):
                found += [("UNION ALL", "")] * (position > 0) + clauses(branch, plan)
        else:
            found += _clauses(node, plan)
    return found


def _clauses(node: op.Operator, plan: Pipelines) -> Iterator[Clause]:
    show = plan.show
    match node:
        case op.Scan():
            alias = "" if plan.aliases[node] == node.table.name else f" {identifier(plan.aliases[node])}"
            partitions = f" ({counted(len(node.partitions), 'partition')})" if node.table.partition_columns else ""
            yield "FROM", identifier(node.table.name) + alias + partitions
        case op.Values():
            yield "VALUES", counted(len(node.rows), "row")
        case EdgeInput():
            yield "FROM", plan.edges[node.edge].source
        case op.Filter():
            yield "WHERE", show(node.predicate)
        case RuntimeFilter():
            yield "WHERE", f"{show.operand(node.column)} IN (keys of {plan.edges[node.edge].source})"
        case op.Project():
            # What has no name of its own is printed where it is used.
            if named := [plan.defined(*item) for item in node.items.items() if show(item[0]) != show(item[1])]:
                yield "SELECT", ", ".join(named)
        case Expand():
            yield "EXPAND", f"GROUPING SETS ({grouping_sets(node, plan)})"
        case op.Aggregate():
            yield from _aggregate(node, plan)
        case op.Window():
            parts = (("PARTITION BY", show.listed(node.partition_by)), ("ORDER BY", show.order(node.order_by)))
            over = " ".join(f"{keyword} {keys}" for keyword, keys in parts if keys)
            yield "WINDOW", ", ".join(plan.defined(*call) for call in node.calls.items())
            yield "OVER", f"({over})"
        case op.Sort():
            yield "ORDER BY", show.order(node.keys) + ("" if node.limit is None else f" (top {node.limit})")
        case op.Limit():
            yield "LIMIT", f"{node.offset}, {node.count}" if node.offset else str(node.count)
        case op.Generate():
            view = f"{'OUTER ' * node.outer}{node.name}({show(node.rows)})"
            yield "LATERAL", f"VIEW {view} AS {show.listed(node.columns)}"
        case op.Transform():
            yield "TRANSFORM", f"({show.listed(node.child.output)}) USING {quoted(node.command)}"
        case op.Process():
            yield from (("AND", plan.source(branch) or "") for branch in plan.branches(node))
            yield "PYTHON", f"{visible(node.name)} AS {show.listed(node.columns)}"
        case op.Write():
            yield _write(node.target)
        case op.Fetch():
            yield "RESULT", ", ".join(map(_result_column, map(show, node.child.output), node.names))
        case op.Shared() | KeyOrder():
            pass
        case _:
            yield type(node).__name__.upper(), show.listed(node.expressions)


def _result_column(text: str, header: str) -> str:
    name = identifier(header.rpartition(".")[2])
    return text if name.startswith("_c") or text.rpartition(".")[2] == name else f"{text} AS {name}"


def _aggregate(node: op.Aggregate, plan: Pipelines) -> Iterator[Clause]:
    if node.keys:
        sets = f" GROUPING SETS ({grouping_sets(node, plan)})" if node.grouping_sets else ""
        yield "GROUP BY", plan.show.listed(node.keys) + sets
    if node.aggregates and isinstance(node, FinalAggregate):
        yield "MERGE", plan.show.listed(node.aggregates)
    elif node.aggregates:
        calls = ", ".join(plan.defined(*call) for call in node.aggregates.items())
        yield "PARTIAL" if isinstance(node, PartialAggregate) else "COMPUTE", calls


def _join(join: op.Join, plan: Pipelines) -> Iterator[Clause]:
    show = plan.show
    (_, source), *inner = clauses(join.right, plan)
    kind = join.kind
    tests = [f"{show.operand(k.left)} {'<=>' if k.null_safe else '='} {show.operand(k.right)}" for k in join.keys]
    tests += [show.conjunct(join.condition)] if join.condition else []
    if inner:
        source = f"({source} {' '.join(' '.join(clause).strip() for clause in inner)})"
    keyword = f"{kind.name} JOIN" if kind is not op.JoinKind.INNER else "JOIN" if tests else "CROSS JOIN"
    yield keyword, source + (f" ON {' AND '.join(tests)}" if tests else "")


def _write(target: op.WriteTarget) -> Clause:
    table = target.table
    if target.directory:
        return "OVERWRITE", f"DIRECTORY {quoted(table.location)}"
    static = partition_spec(table, target.static_partition)
    dynamic = [identifier(column.name) for column in table.partition_columns[len(target.static_partition) :]]
    spec = f" PARTITION ({', '.join(filter(None, [static, *dynamic]))})" if table.partition_columns else ""
    keyword = "CREATE" if target.create else "OVERWRITE" if target.overwrite else "INSERT"
    return keyword, f"{'INTO ' * (keyword == 'INSERT')}TABLE {visible(table.name)}{spec}"
