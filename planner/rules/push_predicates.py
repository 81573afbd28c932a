"""Move each condition as close to the tables as it can go."""

from collections.abc import Iterable, Set
from dataclasses import replace
from itertools import islice

from formats.types import FLOATS
from planner.algebra.predicates import conjunction, conjuncts, equated_columns, filtered, is_call, rejects_nulls
from planner.algebra.simplification import inline
from planner.functions import call
from planner.plan import operators as op
from planner.plan.expressions import Column, Expr, substitute
from planner.plan.expressions import walk as walk_expr
from planner.rules import RuleContext

# Inlining can double a condition at each subquery, so it stops at this many nodes.
_LARGEST_INLINED = 200
_DEEPEST_INLINED = 16  # in a long chain of subqueries, each would otherwise rewrite the conditions of all above it
_DROP_UNMATCHED_LEFT = (op.JoinKind.INNER, op.JoinKind.SEMI, op.JoinKind.RIGHT)


def push_predicates(plan: op.Operator, context: RuleContext) -> op.Operator:
    return _Pushdown().push(plan, [])


class _Pushdown:
    def __init__(self) -> None:
        self._shared: dict[op.Operator, op.Operator] = {}

    def push(self, node: op.Operator, predicates: list[Expr], needed: Set[Column] = frozenset()) -> op.Operator:
        """Return the node's rows that satisfy the predicates, all of which are deterministic.

        A join above drops the rows in which a `needed` column is NULL.
        """
        match node:
            case op.Filter():
                own = conjuncts(node.predicate)
                below = self.push(node.child, [part for part in own if part.deterministic] + predicates, needed)
                return filtered(below, [part for part in own if not part.deterministic])
            case op.Project() if (predicates or needed) and all(expr.deterministic for expr in node.items.values()):
                return self._through_project(node, predicates, needed)
            case op.Join():
                return self._through_join(node, predicates, needed)
            case op.Union():
                return node.with_children(*(self._into_branch(node, branch, predicates) for branch in node.inputs))
            case op.Aggregate() if keys := frozenset(node.keys).intersection(*node.grouping_sets):
                return self._through(node, predicates, _exact(keys))
            case op.Window():
                return self._through(node, predicates, _exact(node.partition_by))
            case op.Generate() | op.Distribute() | op.Sort(limit=None):
                return self._through(node, predicates, node.child.produces)
            case op.Shared():
                if node.child not in self._shared:
                    self._shared[node.child] = self.push(node.child, [])
                return filtered(node.with_children(self._shared[node.child]), predicates)
        return filtered(op.map_children(node, lambda child: self.push(child, [])), predicates)

    def _through(self, node: op.Unary, predicates: list[Expr], passing: Set[Column]) -> op.Operator:
        child = self.push(node.child, [part for part in predicates if part.columns <= passing])
        return filtered(node.with_children(child), [part for part in predicates if not part.columns <= passing])

    def _through_project(self, node: op.Project, predicates: list[Expr], needed: Set[Column]) -> op.Operator:
        below, above = [], []
        for predicate in predicates:
            computed = [item for column in predicate.columns if (item := node.items[column]).args]
            if computed and (any(map(_is_large, [*computed, predicate])) or _is_deeper(predicate, _DEEPEST_INLINED)):
                above.append(predicate)
            else:
                below.extend(conjuncts(inline(predicate, node.items)))
        origins = {expr for column, expr in node.items.items() if column in needed and isinstance(expr, Column)}
        return filtered(node.with_children(self.push(node.child, below, origins)), above)

    def _into_branch(self, union: op.Union, branch: op.Operator, predicates: list[Expr]) -> op.Operator:
        renamed = dict(zip(union.columns, branch.output, strict=True))
        return self.push(branch, [substitute(predicate, renamed) for predicate in predicates])

    def _through_join(self, node: op.Join, predicates: list[Expr], needed: Set[Column]) -> op.Operator:
        left, right = node.left.produces, node.right.produces
        kind = _tightened(node, predicates, needed)
        own = conjuncts(node.condition)
        fixed = [part for part in own if not part.deterministic]
        own = [part for part in own if part.deterministic]
        if kind is op.JoinKind.INNER:
            own, predicates = own + predicates, []

        # A condition from above may filter a side that is never padded with NULLs; the join's own, one not preserved.
        from_above = {op.JoinKind.RIGHT: right, op.JoinKind.FULL: None}.get(kind, left)
        passed = [part for part in predicates if from_above is not None and part.columns <= from_above]
        to_left = [] if kind is op.JoinKind.RIGHT else list(passed)
        to_right = list(passed) if kind is op.JoinKind.RIGHT else []
        if kind in _DROP_UNMATCHED_LEFT:
            to_left += _confined_to(own + passed, left)
            own = [part for part in own if not part.columns <= left]
        if kind not in (op.JoinKind.RIGHT, op.JoinKind.FULL):
            to_right += _confined_to(own + to_left, right)
            own = [part for part in own if not part.columns <= right]

        keys = {column for part in own for column in equated_columns(part) or ()}
        keeps_left, keeps_right = kind not in _DROP_UNMATCHED_LEFT, kind in (op.JoinKind.RIGHT, op.JoinKind.FULL)
        joined = replace(
            node,
            left=self.push(node.left, to_left, left & (needed if keeps_left else keys | needed)),
            right=self.push(node.right, to_right, right & (needed if keeps_right else keys | needed)),
            kind=kind,
            condition=conjunction(own + fixed),
        )
        done = set(passed)
        return filtered(joined, [part for part in predicates if part not in done])


def _is_large(expr: Expr) -> bool:
    return next(islice(walk_expr(expr), _LARGEST_INLINED, None), None) is not None


def _is_deeper(expr: Expr, levels: int) -> bool:
    return levels == 0 or any(_is_deeper(arg, levels - 1) for arg in expr.args)


def _exact(keys: Iterable[Column]) -> Set[Column]:
    """0.0 and -0.0 are one key, yet a condition may tell them apart."""
    return {key for key in keys if key.type not in FLOATS}


def _tightened(join: op.Join, predicates: list[Expr], needed: Set[Column]) -> op.JoinKind:
    """Return the join's kind, without the NULL padding that would be discarded above it."""
    if join.kind not in (op.JoinKind.LEFT, op.JoinKind.RIGHT, op.JoinKind.FULL):
        return join.kind

    def survives(padded: Set[Column]) -> bool:
        return padded.isdisjoint(needed) and not any(rejects_nulls(each, padded) for each in predicates)

    pads_right = join.kind is not op.JoinKind.RIGHT and survives(join.right.produces)
    pads_left = join.kind is not op.JoinKind.LEFT and survives(join.left.produces)
    if pads_left:
        return op.JoinKind.FULL if pads_right else op.JoinKind.RIGHT
    return op.JoinKind.LEFT if pads_right else op.JoinKind.INNER


def _confined_to(predicates: list[Expr], side: Set[Column]) -> list[Expr]:
    """Return what the predicates say of one side alone, directly or by implication."""
    twins: dict[Column, Column] = {}
    for predicate in predicates:
        # 0.0 equals -0.0, yet a function may tell them apart.
        if (pair := equated_columns(predicate)) and pair[0].type not in FLOATS:
            twins.update({other: own for own, other in (pair, pair[::-1]) if own in side and other not in side})
    found = []
    for predicate in predicates:
        if predicate.columns <= side:
            found.append(predicate)
        elif len(predicate.columns) == 1 and predicate.columns <= twins.keys():
            found.append(substitute(predicate, twins))
        elif is_call(predicate, "or") and not predicate.columns.isdisjoint(side):
            # (a1 AND b1) OR (a2 AND b2) implies a1 OR a2.
            branches = [conjunction(p for p in conjuncts(arg) if p.columns <= side) for arg in predicate.args]
            if None not in branches:
                distinct = [branch for branch in dict.fromkeys(branches) if branch is not None]
                found.extend([call("or", *distinct)] if len(distinct) > 1 else conjuncts(distinct[0]))
    return list(dict.fromkeys(found))
