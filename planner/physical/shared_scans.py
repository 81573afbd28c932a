"""Read a table's files once for several scans, where the rows that any of them wants are few enough to hand on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

from formats.registry import is_columnar
from planner.algebra.simplification import factor
from planner.cost.estimates import Estimator, row_bytes
from planner.cost.selectivity import apply_filter
from planner.functions import call
from planner.physical.dag import Dag, Edge
from planner.physical.dag_builder import DagBuilder
from planner.physical.operators import EdgeInput, Movement, RuntimeFilter
from planner.plan.cached import CachedScan
from planner.plan.expressions import Column, Expr, substitute
from planner.plan.operators import (
    Aggregate,
    Filter,
    Join,
    JoinKind,
    Limit,
    Operator,
    Project,
    Scan,
    Union,
    swapped,
    walk,
)
from planner.tuning import Tuning


@dataclass(frozen=True)
class _Reader:
    vertex: str
    scan: Scan
    predicate: Expr | None
    filters: tuple[RuntimeFilter, ...]


def share_scans(dag: Dag, estimator: Estimator, most_bytes: int, tuning: Tuning) -> Dag:
    groups: dict[object, list[_Reader]] = {}
    for reader in _readers(dag):
        scan = reader.scan
        partitions = tuple((partition.location, repr(partition.storage)) for partition in scan.partitions)
        groups.setdefault((scan.table.full_name, repr(scan.table.properties), partitions), []).append(reader)
    builder = None
    for readers in groups.values():
        is_shared = 1 < len(readers) <= tuning.shared_scan_max_readers
        if is_shared and estimator.rows(readers[0].scan) >= tuning.shared_scan_min_rows:
            builder = builder or DagBuilder(dag)
            _share(builder, readers, estimator, most_bytes, tuning)
    return builder.finished() if builder and len(builder.vertices) > len(dag.vertices) else dag


def _readers(dag: Dag) -> Iterator[_Reader]:
    """Leave out the scans that may stop early or skip most of their files, since they cost little."""
    for vertex in dag.vertices:
        nodes = list(walk(vertex.root))
        if any(isinstance(node, Limit) for node in nodes):
            continue
        parents = {child: node for node in nodes for child in node.children}
        for scan in nodes:
            if isinstance(scan, Scan) and not isinstance(scan, CachedScan) and scan.bucket_files is None:
                filters, above = [], parents.get(scan)
                while isinstance(above, RuntimeFilter):
                    filters.append(above)
                    above = parents.get(above)
                predicate = above.predicate if isinstance(above, Filter) and above.predicate.deterministic else None
                partitioning = {field.name for field in scan.table.partition_columns}
                prunes = any(each.column.name in partitioning for each in filters)
                if not prunes and 0 < len({column.name for column in scan.columns}) == len(scan.columns):
                    yield _Reader(vertex.name, scan, predicate, tuple(filters))


def _share(
    builder: DagBuilder, readers: Sequence[_Reader], estimator: Estimator, most_bytes: int, tuning: Tuning
) -> None:
    columns = {column.name: column.fresh() for reader in readers for column in reader.scan.columns}
    scan = replace(readers[0].scan, columns=tuple(columns.values()))
    predicate, kept = _either_predicate(readers, columns, estimator)
    filters = _common_filters(builder, readers)
    key_shares = {name: sum(_kept(builder, each) for each in alike) for name, alike in filters.items()}
    kept *= prod(min(share, 1) for share in key_shares.values())

    passed_over = 0 if is_columnar(scan.table.storage) else len(scan.table.columns)
    apart = sum(
        (len(reader.scan.columns) + passed_over) * _part_read((each, _kept(builder, each)) for each in reader.filters)
        for reader in readers
    )
    together = (len(columns) + passed_over) * _part_read((filters[name][0], key_shares[name]) for name in filters)
    read_back = sum(len(reader.scan.columns) for reader in readers)
    handing_on = len(columns) * tuning.shared_scan_write_cost + read_back * tuning.shared_scan_read_cost
    rows = kept * estimator.rows(readers[0].scan)
    if together + kept * handing_on >= apart or rows * row_bytes(scan.columns) > most_bytes:
        return

    shared = builder.add_map(scan, rows)
    root: Operator = scan
    for name, alike in filters.items():
        keys, source = _all_keys(builder, alike)
        edge = builder.connect(source, shared, Movement.BROADCAST, (keys,))
        root = RuntimeFilter(root, columns[name], edge.number, keys, alike[0].values)
    builder.set_root(shared, root if predicate is None else Filter(root, predicate))
    for reader in readers:
        sent = tuple(columns[column.name] for column in reader.scan.columns)
        arrival = EdgeInput(builder.connect(shared, reader.vertex, Movement.FORWARD, sent).number, reader.scan.columns)
        builder.set_root(reader.vertex, swapped(builder.vertices[reader.vertex].root, reader.scan, arrival))


def _either_predicate(
    readers: Sequence[_Reader], columns: dict[str, Column], estimator: Estimator
) -> tuple[Expr | None, float]:
    """Return a condition that every reader's rows meet, and the share of the rows that it keeps."""
    shares: dict[Expr, float] = {}
    for reader in readers:
        if reader.predicate is None:
            return None, 1.0
        renamed = substitute(reader.predicate, {column: columns[column.name] for column in reader.scan.columns})
        shares[renamed] = apply_filter(reader.predicate, estimator(reader.scan).spreads)[0]
    return factor(call("or", *shares)) if len(shares) > 1 else next(iter(shares)), min(sum(shares.values()), 1.0)


def _common_filters(builder: DagBuilder, readers: Sequence[_Reader]) -> dict[str, list[RuntimeFilter]]:
    """For each column that every reader filters by keys that wait for none of them, give each one's sharpest filter."""
    vertices = {reader.vertex for reader in readers}
    found: dict[str, list[RuntimeFilter]] = {}
    for reader in readers:
        usable = [
            replace(each, edge=edge.number, source=source)
            for each in reader.filters
            for edge, source in _supersets(builder, builder.edges[each.edge], each.source)
            if vertices.isdisjoint(builder.upstream(edge.source))
        ]
        for name, each in {f.column.name: f for f in sorted(usable, key=partial(_kept, builder), reverse=True)}.items():
            found.setdefault(name, []).append(each)
    return {
        name: list({(builder.edges[each.edge].source, each.source): each for each in alike}.values())
        for name, alike in found.items()
        if len(alike) == len(readers) and all(_kept(builder, each) < 1 for each in alike)
    }


def _supersets(builder: DagBuilder, edge: Edge, column: Column) -> Iterator[tuple[Edge, Column]]:
    """Yield the edge, and the earlier ones that inner joins have narrowed its column down from."""
    yield edge, column
    pending = [(builder.vertices[edge.source].root, column)]
    while pending:
        node, column = pending.pop()
        match node:
            case EdgeInput():
                earlier = builder.edges[node.edge]
                yield from _supersets(builder, earlier, earlier.columns[node.columns.index(column)])
            case Project() if isinstance(origin := node.items[column], Column):
                pending.append((node.child, origin))
            case Filter() | RuntimeFilter():
                pending.append((node.child, column))
            case Aggregate(grand_total_id=None) if column in node.keys:
                pending.append((node.child, column))
            case Join(kind=JoinKind.INNER | JoinKind.SEMI):
                equal = {column}.union(*({k.left, k.right} for k in node.keys if column in (k.left, k.right)))
                pending += [(side, each) for side in node.children for each in side.output if each in equal]


def _kept(builder: DagBuilder, keys: RuntimeFilter) -> float:
    return builder.rows(builder.edges[keys.edge]) / max(keys.values.distinct or 1, 1)


def _part_read(kept: Iterable[tuple[RuntimeFilter, float]]) -> float:
    """Keys on a clustered column skip blocks, though fewer than they would if they were all neighbours."""
    return min([1.0, *(0.02 + 5 * share for each, share in kept if each.values.clustered)])


def _all_keys(builder: DagBuilder, filters: Sequence[RuntimeFilter]) -> tuple[Column, str]:
    """Give the column and the vertex that have the keys of all the filters. That is a new one if they differ."""
    if len(filters) == 1:
        return filters[0].source, builder.edges[filters[0].edge].source
    keys = filters[0].source.fresh()
    edges = [builder.edges[each.edge] for each in filters]
    vertex = builder.add_map(Union((), (keys,)), sum(map(builder.rows, edges)))
    inputs = [
        EdgeInput(builder.connect(edge.source, vertex, Movement.FORWARD, (each.source,)).number, (keys.fresh(),))
        for edge, each in zip(edges, filters, strict=True)
    ]
    builder.set_root(vertex, Aggregate(Union(tuple(inputs), (keys,)), (keys,), {}))
    return keys, vertex
