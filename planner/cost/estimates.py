"""How many rows each operator gives, and how its columns' values are spread."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod

from formats.statistics import Statistics
from formats.types import BINARY, DecimalType, is_complex, is_text
from planner.algebra.joins import key_sides
from planner.algebra.predicates import conjunction, conjuncts, is_call
from planner.catalog import Catalog
from planner.cost.selectivity import Spread, apply_filter
from planner.plan import operators as op
from planner.plan.cached import CachedScan
from planner.plan.expressions import Column, Expr, Literal

_ROWS_PER_ARRAY = 4


@dataclass(frozen=True, slots=True)
class Estimate:
    rows: float
    spreads: Mapping[Column, Spread]

    def spread(self, expr: Expr) -> Spread:
        if isinstance(expr, Column) and (known := self.spreads.get(expr)):
            return known
        if isinstance(expr, Literal):
            return Spread(1.0, self.rows)
        sources = [self.spreads[column] for column in expr.columns if column in self.spreads]
        if not sources:
            return Spread(self.rows, self.rows, guessed=True)
        if is_call(expr, "cast"):
            return replace(sources[0], low=None, high=None)
        rows = max(source.table_rows for source in sources)
        return Spread(min(prod(source.domain for source in sources[:8]), rows), rows, guessed=True)

    def distinct(self, columns: Iterable[Column]) -> float:
        """The distinct combinations of the columns. Those from one table have no more than it has rows."""
        by_table: dict[float, float] = {}
        for spread in map(self.spread, columns):
            by_table[spread.table_rows] = min(by_table.get(spread.table_rows, 1.0) * spread.domain, spread.table_rows)
        return max(1.0, min(prod(by_table.values()), self.rows))


def row_bytes(columns: Iterable[Column]) -> int:
    """The memory that one row takes, roughly."""
    return 1 + sum(
        64 if is_complex(t) else 32 if is_text(t) or t == BINARY else 16 if isinstance(t, DecimalType) else 8
        for t in (column.type for column in columns)
    )


def join_selectivity(keys: Sequence[tuple[Spread, Spread]], left_rows: float, right_rows: float) -> float:
    """The chance that a left and a right row agree on all the keys."""
    if not keys:
        return 1.0
    values = [max(min(a.domain, b.domain), min(a.domain, left_rows), min(b.domain, right_rows), 1) for a, b in keys]
    # A key of several columns has no more values than the smaller table has rows.
    rows = min(max(a.table_rows for a, _ in keys), max(b.table_rows for _, b in keys))
    return 1 / max(min(prod(values[:8]), rows), *values)


class Estimator:
    """Remembers its answers for one statement. Without `detailed`, it asks the catalog only for row counts."""

    def __init__(self, catalog: Catalog, detailed: bool) -> None:
        self._catalog = catalog
        self._detailed = detailed
        self._known: dict[op.Operator, Estimate] = {}
        self._statistics: dict[object, tuple[set[str], Statistics]] = {}

    def __call__(self, node: op.Operator) -> Estimate:
        if (estimate := self._known.get(node)) is None:
            estimate = self._known[node] = self._estimate(node)
        return estimate

    def rows(self, node: op.Operator) -> float:
        return self(node).rows

    def bytes(self, node: op.Operator) -> float:
        return self(node).rows * row_bytes(node.output)

    def statistics(self, scan: op.Scan, detailed: bool = False) -> Statistics:
        if isinstance(scan, CachedScan):
            columns = {name: column.statistics for name, column in scan.cached.items()}
            first = next(iter(scan.cached.values()))
            return Statistics(scan.rows, first.file_bytes, True, columns)
        names = {column.name for column in scan.columns} if detailed or self._detailed else set()
        key = tuple(partition.location for partition in scan.partitions), scan.table.full_name
        if key not in self._statistics or not names <= self._statistics[key][0]:
            stored = [field.name for field in scan.table.columns if field.name in names]
            self._statistics[key] = names, self._catalog.statistics(scan.table, scan.partitions, stored)
        return self._statistics[key][1]

    def _estimate(self, node: op.Operator) -> Estimate:
        match node:
            case op.Scan():
                return self._scan(node)
            case op.Values():
                return Estimate(max(len(node.rows), 1), {})
            case op.Join():
                return self._join(node)
            case op.Union():
                return self._union(node)
        child = self(node.children[0])
        match node:
            case op.Filter():
                return _filtered(child, node.predicate)
            case op.Project() | op.Shared():
                return Estimate(child.rows, {column: child.spread(expr) for column, expr in node.items.items()})
            case op.Aggregate(child=op.Expand() as expand):
                rows = sum(map(self(expand.child).distinct, expand.grouping_sets))
                return Estimate(rows, {key: child.spread(key) for key in node.keys})
            case op.Aggregate():
                rows = sum(child.distinct(keys) for keys in node.grouping_sets or [frozenset(node.keys)])
                return Estimate(rows, {key: child.spread(key) for key in node.keys})
            case op.Expand():
                sets = len(node.grouping_sets)
                return Estimate(child.rows * sets, {**child.spreads, node.grouping_id: Spread(sets, sets)})
            case op.Limit(count=most) | op.Sort(limit=int(most)):
                return Estimate(max(1, min(child.rows, most)), child.spreads)
            case op.Generate():
                return Estimate(child.rows * _ROWS_PER_ARRAY, child.spreads)
        return child

    def _scan(self, scan: op.Scan) -> Estimate:
        statistics = self.statistics(scan)
        rows = max(statistics.rows, 1.0)
        spreads = {}
        places = {field.name: place for place, field in enumerate(scan.table.partition_columns)}
        for column in scan.columns:
            if column.name in places:
                values = {partition.values[places[column.name]] for partition in scan.partitions}
                spreads[column] = Spread(max(len(values), 1), rows)
            elif known := statistics.columns.get(column.name):
                spreads[column] = Spread.of(known, rows)
            else:
                spreads[column] = Spread(rows, rows, guessed=True)
        return Estimate(rows, spreads)

    def _union(self, union: op.Union) -> Estimate:
        branches = [(self(branch), branch.output) for branch in union.inputs]
        rows = sum(estimate.rows for estimate, _ in branches)
        spreads = {}
        for place, column in enumerate(union.columns):
            parts = [estimate.spread(output[place]) for estimate, output in branches]
            domain = max(max(part.domain for part in parts), len(parts))
            spreads[column] = Spread(domain, sum(p.table_rows for p in parts), guessed=any(p.guessed for p in parts))
        return Estimate(rows, spreads)

    def _join(self, join: op.Join) -> Estimate:
        left, right = self(join.left), self(join.right)
        pairs: list[tuple[Expr, Expr]] = [(key.left, key.right) for key in join.keys]
        others = []
        for part in conjuncts(join.condition):
            if sides := key_sides(part, join.left, join.right):
                pairs.append(sides)
            else:
                others.append(part)
        keys = [(left.spread(a), right.spread(b)) for a, b in pairs]
        chance = join_selectivity(keys, left.rows, right.rows)
        inner = Estimate(max(1.0, left.rows * right.rows * chance), {**left.spreads, **right.spreads})
        if residual := conjunction(others):
            inner = _filtered(inner, residual)
        match join.kind:
            case op.JoinKind.INNER:
                return inner
            case op.JoinKind.SEMI:
                matched = right.distinct(column for _, b in pairs for column in b.columns) * chance
                return Estimate(max(1.0, min(left.rows * min(matched, 1), inner.rows)), left.spreads)
            case op.JoinKind.ANTI:
                return Estimate(max(1.0, left.rows * 0.3, left.rows - inner.rows), left.spreads)
        kept = {op.JoinKind.LEFT: left.rows, op.JoinKind.RIGHT: right.rows}.get(join.kind, max(left.rows, right.rows))
        return Estimate(max(inner.rows, kept), {c: replace(s, null_share=None) for c, s in inner.spreads.items()})


def _filtered(estimate: Estimate, predicate: Expr) -> Estimate:
    share, narrowed = apply_filter(predicate, estimate.spreads)
    return Estimate(max(1.0, estimate.rows * share), {**estimate.spreads, **narrowed})
