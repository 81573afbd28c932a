"""Read columns from the cache, and compute in the narrowest form that their known bounds allow.

Each operator is rebuilt to give narrow columns, along with the expression that decodes each original column from
them. Those expressions are inlined above, where most cancel out. What is left runs last, on the fewest rows.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from formats.types import BIGINT, INTEGERS, DecimalType
from planner.algebra.predicates import is_call
from planner.functions import call
from planner.functions.primitive_aggregates import SUM
from planner.plan import operators as op
from planner.plan.cached import CachedScan
from planner.plan.expressions import AggregateCall, Call, Column, Expr, SortKey, map_args, substitute
from planner.plan.expressions import walk as walk_expr
from planner.plan.immutable import changed, converted
from planner.rules import RuleContext
from planner.rules.narrow_columns.arithmetic import COMPARISONS, Arithmetic
from planner.rules.narrow_columns.dictionaries import compare_codes, on_dictionary
from planner.rules.narrow_columns.forms import MAKE_DECIMAL, SUM_UNSCALED, narrow_form, restore
from planner.rules.narrow_columns.row_bounds import most_rows

Decoders = dict[Column, Expr]  # only for the columns that an operator no longer gives as they were
Narrowed = tuple[op.Operator, Decoders]


def narrow_columns(plan: op.Operator, context: RuleContext) -> op.Operator:
    bounds = dict(_decimal_bounds(plan, context))
    return _Narrowing(context, bounds).restored(plan) if context.cached or bounds else plan


def _decimal_bounds(plan: op.Operator, context: RuleContext) -> Iterator[tuple[Expr, int]]:
    """If the plan multiplies decimals, yield the greatest unscaled value that the files' footers allow in each."""
    nodes = list(op.walk(plan))
    scans = [node for node in nodes if isinstance(node, op.Scan) and node not in context.cached]
    exprs = (part for node in nodes for expr in node.expressions for part in walk_expr(expr))
    if scans and any(is_call(expr, "*") and isinstance(expr.type, DecimalType) for expr in exprs):
        for scan in scans:
            for column in scan.columns:
                if isinstance(column.type, DecimalType):
                    known = context.estimator.statistics(scan, detailed=True).columns.get(column.name)
                    most = 10**column.type.precision
                    if known and known.low is not None and known.high is not None:
                        most = int(max(-known.low, known.high).scaleb(column.type.scale)) + 1
                    if most < 10**18:
                        yield column, most


class _Narrowing:
    def __init__(self, context: RuleContext, bounds: dict[Expr, int]) -> None:
        self._cached, self._estimator = context.cached, context.estimator
        self._inputs: tuple[op.Operator, ...] = ()  # of the operator whose expressions are being rewritten
        self._arithmetic = Arithmetic(bounds)
        self._plain_sums: set[Column] = set()  # NULL for no values, so they need no count beside them
        self._shared: dict[op.Operator, Narrowed] = {}

    def restored(self, node: op.Operator) -> op.Operator:
        """Return the operator with its original columns."""
        narrow, decoders = self._visit(node)
        return op.Project(narrow, {c: decoders.get(c, c) for c in node.output}) if decoders else narrow

    def _visit(self, node: op.Operator) -> Narrowed:
        match node:
            case op.Scan() if node in self._cached:
                return self._scan(node)
            case op.Union():
                return self._union(node)
            case op.Shared():
                if node.child not in self._shared:
                    self._shared[node.child] = self._visit(node.child)
                child, below = self._shared[node.child]
                items, decoders = self._items(node.items, below)
                return op.Shared(child, {c: e for c, e in items.items() if isinstance(e, Column)}), decoders
            case op.Join():
                (left, decoders), (right, more) = self._visit(node.left), self._visit(node.right)
                self._inputs = left, right
                condition = node.condition and self._expression(node.condition, decoders | more)
                return replace(node, left=left, right=right, condition=condition), decoders | more
            case op.Filter() | op.Project() | op.Aggregate() | op.Sort() | op.Limit() | op.Generate() | op.Window():
                return self._unary(node, *self._visit(node.child))
        return op.map_children(node, self.restored), {}

    def _unary(self, node: op.Operator, child: op.Operator, below: Decoders) -> Narrowed:
        self._inputs = (child,)
        match node:
            case op.Filter():
                return op.Filter(child, self._expression(node.predicate, below)), below
            case op.Generate():
                return replace(node, child=child, rows=self._expression(node.rows, below)), below
            case op.Project():
                items, decoders = self._items(node.items, below)
                return op.Project(child, items), decoders
            case op.Aggregate():
                return self._aggregate(node, child, below)
            case op.Sort():
                return replace(node, child=child, keys=_sort_keys(node.keys, below)), below
            case op.Window():
                return _window(node, child, below), below
        return node.with_children(child), below

    def _scan(self, scan: op.Scan) -> Narrowed:
        columns, decoders = [], {}
        for column in scan.columns:
            info = self._cached[scan][column.name]
            stored = column if info.type == column.type else Column(column.name, info.type, declared=column.type)
            columns.append(stored)
            if stored is not column:
                decoders[column] = restore(stored, info, column.type)
            if stored.type in INTEGERS:
                self._arithmetic.bounds[stored] = max(abs(info.statistics.low or 0), info.statistics.high or 0)
        return converted(scan, CachedScan, columns=tuple(columns), cached=self._cached[scan]), decoders

    def _narrow_column(self, column: Column, narrow: Expr, wide: Expr, decoders: Decoders) -> Column:
        """Return a new column to hold `narrow`, and note how it gives `column`."""
        held = Column(column.name, narrow.type, declared=column.type)
        decoders[column] = wide.with_args((held,))
        self._arithmetic.copy_bound(narrow, held)
        return held

    def _items(self, items: Mapping[Column, Expr], below: Decoders) -> tuple[dict[Column, Expr], Decoders]:
        narrowed: dict[Column, Expr] = {}
        decoders: Decoders = {}
        for column, expr in items.items():
            if expr == column and column in below:
                held = _key(column, below)
                narrowed[held], decoders[column] = held, below[column]
                continue
            expr = self._expression(expr, below)
            if narrow := narrow_form(expr):
                narrowed[self._narrow_column(column, narrow, expr, decoders)] = narrow
            else:
                narrowed[column] = expr
                self._arithmetic.copy_bound(expr, column)
        return narrowed, decoders

    def _aggregate(self, node: op.Aggregate, child: op.Operator, below: Decoders) -> Narrowed:
        decoders = {key: below[key] for key in node.keys if key in below}
        aggregates: dict[Column, AggregateCall] = {}
        rows = most_rows(child)
        for column, aggregate in node.aggregates.items():
            args = tuple(self._expression(arg, below) for arg in aggregate.args)
            narrow = narrow_form(args[0]) if len(args) == 1 else None
            if narrow and aggregate.name in ("min", "max", "any_value"):
                held = self._narrow_column(column, narrow, args[0], decoders)
                aggregates[held] = replace(aggregate, args=(narrow,), type=narrow.type)
            elif aggregate.name == "count":
                aggregates[column] = replace(aggregate, args=tuple(narrow_form(arg) or arg for arg in args))
            elif narrow and aggregate.name == "sum" and is_call(args[0], MAKE_DECIMAL.name):
                total = AggregateCall(SUM, (narrow,), BIGINT, aggregate.distinct)
                if self._arithmetic.bound_sum(total, rows):
                    aggregates[
                        self._narrow_column(column, total, Call(MAKE_DECIMAL, (total,), column.type), decoders)
                    ] = total
                else:
                    aggregates[column] = replace(aggregate, function=SUM_UNSCALED, args=(narrow,))
                self._plain_sums.add(_key(column, decoders))
            else:
                aggregates[column] = replace(aggregate, args=args)
        keys = tuple(_key(key, below) for key in node.keys)
        sets = tuple(frozenset(_key(key, below) for key in grouping) for grouping in node.grouping_sets)
        return replace(node, child=child, keys=keys, aggregates=aggregates, grouping_sets=sets), decoders

    def _union(self, union: op.Union) -> Narrowed:
        branches = [(branch.output, *self._visit(branch)) for branch in union.inputs]
        columns: list[Column] = []
        decoders: Decoders = {}
        items: list[dict[Column, Expr]] = [{} for _ in branches]
        for place, column in enumerate(union.columns):
            exprs = [below.get(output[place], output[place]) for output, _, below in branches]
            if common := self._arithmetic.common_form(exprs):
                wide, exprs, most = common
                column = self._narrow_column(column, exprs[0], wide, decoders)
                self._arithmetic.bounds[column] = most
            columns.append(column)
            for branch, expr in zip(items, exprs, strict=True):
                branch[expr if isinstance(expr, Column) and expr not in branch else column.fresh()] = expr
        inputs = tuple(op.Project(node, own) for (_, node, _), own in zip(branches, items, strict=True))
        return op.Union(inputs, tuple(columns)), decoders

    def _expression(self, expr: Expr, decoders: Decoders) -> Expr:
        narrowed = self._narrowed(expr, decoders)
        if narrowed is expr or isinstance(expr, Column) or is_call(expr, "and", "or"):
            return narrowed
        if narrow_form(narrowed) or is_call(narrowed, "and"):  # rules take these apart
            narrowed = map_args(narrowed, lambda part: _shown_as(part, expr))
        return _shown_as(narrowed, expr)

    def _rows(self) -> float:
        return max(map(self._estimator.rows, self._inputs))

    def _narrowed(self, expr: Expr, decoders: Decoders) -> Expr:
        if isinstance(expr, Column):
            return decoders.get(expr, expr)
        if not isinstance(expr, Call) or not expr.columns:
            return expr
        if len(expr.columns) == 1 and expr.deterministic:
            (column,) = expr.columns
            decoded = decoders.get(column)
            if decoded and not _tests_null(expr) and (simpler := on_dictionary(expr, column, decoded, self._rows)):
                return simpler
        expr = map_args(expr, lambda arg: self._expression(arg, decoders))
        assert isinstance(expr, Call)
        if expr.name == "sum_if_any" and not expr.args[0].columns.isdisjoint(self._plain_sums):
            return expr.args[0]
        if expr.name in ("isnull", "isnotnull") and (narrow := narrow_form(expr.args[0])):
            return call(expr.name, narrow)
        return (expr.name in COMPARISONS and compare_codes(expr)) or self._arithmetic.narrow(expr) or expr


def _shown_as(narrowed: Expr, written: Expr) -> Expr:
    return changed(narrowed, written=written) if isinstance(narrowed, Call) else narrowed


def _tests_null(expr: Call) -> bool:
    return expr.name in ("isnull", "isnotnull") and isinstance(expr.args[0], Column)


def _key(column: Column, decoders: Decoders) -> Column:
    """Return the column that stands in for this one."""
    return next(iter(decoders[column].columns)) if column in decoders else column


def _sort_keys(keys: tuple[SortKey, ...], decoders: Decoders) -> tuple[SortKey, ...]:
    return tuple(replace(key, column=_key(key.column, decoders)) for key in keys)


def _window(node: op.Window, child: op.Operator, below: Decoders) -> op.Window:
    """The keys stay narrow, but for one that a RANGE frame measures. Arguments are restored."""
    by_distance = any(c.frame.by_range and (c.frame.start or c.frame.end) for c in node.calls.values())
    read = [c for call in node.calls.values() for c in call.columns] + [k.column for k in node.order_by if by_distance]
    wide: Decoders = {column: column.fresh() for column in read if column in below}
    if wide:
        child = op.Project(child, {c: c for c in child.output} | {_key(c, wide): below[c] for c in wide})
    calls = {column: replace(c, args=tuple(substitute(a, wide) for a in c.args)) for column, c in node.calls.items()}
    partition_by = tuple(_key(column, below) for column in node.partition_by)
    return op.Window(child, partition_by, _sort_keys(node.order_by, below | wide if by_distance else below), calls)
