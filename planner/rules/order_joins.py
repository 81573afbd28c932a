"""Choose the order of each run of inner joins from estimated sizes. Plans may be bushy."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

from planner.algebra.predicates import conjunction, conjuncts, filtered, is_call
from planner.algebra.projections import select
from planner.cost.estimates import join_selectivity
from planner.cost.selectivity import Spread, apply_filter
from planner.functions import call
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Join, JoinKind, Operator, map_children
from planner.rules import RuleContext


def order_joins(plan: Operator, context: RuleContext) -> Operator:
    done: dict[Operator, Operator] = {}

    def visit(node: Operator) -> Operator:
        if node not in done:
            if _is_movable(node):
                inputs, predicates = _flatten(node)
                ordered = _Search([visit(each) for each in inputs], predicates, context).best()
                done[node] = select(ordered, node.output)
            else:
                done[node] = map_children(node, visit)
        return done[node]

    return visit(plan)


def _is_movable(node: Operator) -> bool:
    if not isinstance(node, Join) or node.broadcast:
        return False
    return node.kind is JoinKind.INNER and (not node.condition or node.condition.deterministic)


def _flatten(node: Operator) -> tuple[list[Operator], list[Expr]]:
    if not (isinstance(node, Join) and _is_movable(node)):
        return [node], []
    (left, left_predicates), (right, right_predicates) = _flatten(node.left), _flatten(node.right)
    return left + right, left_predicates + right_predicates + conjuncts(node.condition)


@dataclass(frozen=True, slots=True)
class _Tree:
    inputs: int  # a bit for each input that it joins
    rows: float
    cost: float = 0.0
    sides: "tuple[_Tree, _Tree] | None" = None


@dataclass(frozen=True, slots=True)
class _Operand:
    expr: Expr
    input: int  # its input's bit
    spread: Spread


class _Search:
    def __init__(self, inputs: Sequence[Operator], predicates: Sequence[Expr], context: RuleContext) -> None:
        self._inputs = {1 << place: node for place, node in enumerate(inputs)}
        self._estimator, self._tuning = context.estimator, context.tuning
        self._owners = {column: bit for bit, node in self._inputs.items() for column in node.output}
        spreads = {column: spread for node in inputs for column, spread in self._estimator(node).spreads.items()}
        classes: dict[Expr, list[Expr]] = {}
        self._others: list[tuple[Expr, int, float]] = []  # each with the inputs it reads and the share it keeps
        for predicate in dict.fromkeys(predicates):
            if is_call(predicate, "=") and self._joins_two_inputs(*predicate.args):
                first, second = (classes.setdefault(arg, [arg]) for arg in predicate.args)
                if first is not second:
                    first.extend(second)
                    classes.update(dict.fromkeys(second, first))
            else:
                self._others.append((predicate, self._bits(predicate.columns), apply_filter(predicate, spreads)[0]))
        # Expressions that must all be equal, those with the fewest values first, with the inputs that they are from.
        self._classes: list[tuple[list[_Operand], int]] = []
        for members in {id(members): members for members in classes.values()}.values():
            operands = sorted(map(self._operand, members), key=lambda operand: operand.spread.domain)
            self._classes.append((operands, sum({operand.input for operand in operands})))

    def best(self) -> Operator:
        trees = [_Tree(bit, self._estimator.rows(node)) for bit, node in self._inputs.items()]
        waiting = iter(trees) if len(trees) <= self._tuning.join_order_max_greedy else self._in_connected_order(trees)
        trees = list(islice(waiting, self._tuning.join_order_max_greedy))
        pairs: dict[tuple[int, int], tuple[bool, float]] = {}

        def greedy_rank(pair: tuple[_Tree, _Tree]) -> tuple[bool, float]:
            if (key := (pair[0].inputs, pair[1].inputs)) not in pairs:
                pairs[key] = not self._connected(*pair), self._join(*pair).rows
            return pairs[key]

        while len(trees) > self._tuning.join_order_max_exhaustive or not (best := self._search(trees)):
            joined = self._join(*min(combinations(trees, 2), key=greedy_rank))
            trees = [*(tree for tree in trees if not tree.inputs & joined.inputs), joined, *islice(waiting, 1)]
        return self._build(best)

    def _in_connected_order(self, trees: list[_Tree]) -> Iterator[_Tree]:
        """Yield next a tree that shares a key with an earlier one, while there is such a tree."""
        left = {tree.inputs: tree for tree in trees}
        reached = 0
        while left:
            bit = next((bit for bit in left if bit & reached), next(iter(left)))
            for _, inputs in self._classes:
                reached |= inputs if inputs & bit else 0
            yield left.pop(bit)

    def _search(self, trees: list[_Tree]) -> _Tree | None:
        """Return the cheapest join of all the trees that needs no cross product."""
        best: dict[int, _Tree] = {1 << place: tree for place, tree in enumerate(trees)}
        for chosen in range(3, 1 << len(trees)):
            part = (chosen - 1) & chosen
            while part > chosen ^ part:
                if (a := best.get(chosen ^ part)) and (b := best.get(part)) and self._connected(a, b):
                    known = best.get(chosen)
                    if not known or a.cost + b.cost < known.cost:
                        tree = self._join(a, b)
                        best[chosen] = tree if not known or tree.cost < known.cost else known
                part = (part - 1) & chosen
        return best.get((1 << len(trees)) - 1)

    def _connected(self, a: _Tree, b: _Tree) -> bool:
        if any(inputs & a.inputs and inputs & b.inputs for _, inputs in self._classes):
            return True
        return min(a.rows, b.rows) <= 1 and next(self._residuals(a, b), None) is not None

    def _keys(self, a: _Tree, b: _Tree) -> Iterator[tuple[_Operand, _Operand]]:
        for operands, inputs in self._classes:
            if inputs & a.inputs and inputs & b.inputs:
                yield next(o for o in operands if o.input & a.inputs), next(o for o in operands if o.input & b.inputs)

    def _residuals(self, a: _Tree, b: _Tree) -> Iterator[tuple[Expr, float]]:
        """Yield the other predicates that this join is the first to have all the columns for."""
        for predicate, inputs, share in self._others:
            if not inputs & ~(a.inputs | b.inputs) and inputs & a.inputs and inputs & b.inputs:
                yield predicate, share

    def _join(self, a: _Tree, b: _Tree) -> _Tree:
        rows = a.rows * b.rows * join_selectivity([(x.spread, y.spread) for x, y in self._keys(a, b)], a.rows, b.rows)
        matched = rows
        for _, share in self._residuals(a, b):
            rows *= share
        work = self._tuning.join_build_cost * min(a.rows, b.rows) + max(a.rows, b.rows) + matched
        return _Tree(a.inputs | b.inputs, max(rows, 1.0), a.cost + b.cost + work, (a, b))

    def _build(self, tree: _Tree) -> Operator:
        if tree.sides is None:
            own = [predicate for predicate, inputs, _ in self._others if inputs in (0, tree.inputs)]
            for operands, _ in self._classes:
                members = [operand.expr for operand in operands if operand.input == tree.inputs]
                own += [call("=", members[0], member) for member in members[1:]]
            return filtered(self._inputs[tree.inputs], own)
        a, b = sorted(tree.sides, key=lambda side: side.inputs & -side.inputs)  # as they were written
        predicates = [call("=", x.expr, y.expr) for x, y in self._keys(a, b)]
        predicates += [predicate for predicate, _ in self._residuals(a, b)]
        return Join(self._build(a), self._build(b), JoinKind.INNER, conjunction(predicates))

    def _bits(self, columns: frozenset[Column]) -> int:
        return sum({self._owners[column] for column in columns})

    def _joins_two_inputs(self, first: Expr, second: Expr) -> bool:
        a, b = self._bits(first.columns), self._bits(second.columns)
        return a != b and a in self._inputs and b in self._inputs and first.type == second.type

    def _operand(self, expr: Expr) -> _Operand:
        bit = self._bits(expr.columns)
        return _Operand(expr, bit, self._estimator(self._inputs[bit]).spread(expr))
