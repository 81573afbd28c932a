"""GROUP BY and aggregates: binds the expressions that see groups in place of rows."""

from collections.abc import Hashable, Sequence
from itertools import combinations

from sqlglot import exp

from formats.types import BIGINT, INT
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import ExpressionBinder
from planner.binder.plans import bigint, extended
from planner.binder.scopes import Scope, Source, candidates
from planner.binder.subqueries import join_subqueries
from planner.functions import aggregate_call, call
from planner.hiveql.syntax import AllColumns, Invocation
from planner.plan.expressions import AggregateCall, Column, Expr, Literal, extract_calls
from planner.plan.operators import Aggregate, Operator

MAX_GROUPING_KEYS = 63
MAX_CUBE_KEYS = 12


class GroupBinder(ExpressionBinder):
    """A query without GROUP BY is known to be grouped only once an aggregate turns up, so `apply` does the checking."""

    def __init__(self, scope: Scope, env: Environment) -> None:
        super().__init__(scope, env)
        self._rows = ExpressionBinder(scope, env)
        self._has_group_by = False
        self._keys: dict[Column, Expr] = {}
        self._key_of: dict[Hashable, Column] = {}  # by signature
        self._computed_keys = False
        self._signatures: dict[int, Hashable] = {}
        self._sets: tuple[frozenset[Column], ...] = ()
        self._grouping_id: Column | None = None
        self._aggregates: dict[AggregateCall, Column] = {}
        self._ungrouped: tuple[exp.Expr, str] | None = None  # the first use of a column that is no key

    def group_by(self, group: exp.Group, nodes: Sequence[exp.Expr], plan: Operator) -> None:
        """`nodes` are the group's expressions, with positions replaced."""
        self._has_group_by = True
        kind, sets = group.args["kind"], group.args["grouping_sets"]
        several = bool(kind or sets)
        if sets and not nodes:
            nodes = list({self._signature(node): node for members in sets for node in members}.values())
        for node in nodes:
            signature = self._signature(node)
            if signature in self._key_of and not several:
                continue
            value = self._rows.bind(node)
            # Grouping sets make a key NULL in places, while aggregates still read the column's real values.
            passes = isinstance(value, Column) and not several and value in plan.produces
            key = value if passes and isinstance(value, Column) else Column(getattr(value, "name", "_key"), value.type)
            self._keys[key] = value
            if several or not isinstance(value, Literal):
                self._key_of.setdefault(signature, key)
                self._computed_keys |= not isinstance(signature, Expr)
        if several:
            self._sets = self._grouping_sets(group, kind, sets)
            self._grouping_id = Column("grouping__id", BIGINT)

    def _grouping_sets(
        self, group: exp.Group, kind: str | None, sets: list[list[exp.Expr]]
    ) -> tuple[frozenset[Column], ...]:
        keys = list(self._keys)
        most = MAX_CUBE_KEYS if kind == "CUBE" else MAX_GROUPING_KEYS
        if len(keys) > most:
            raise error(group, f"{kind or 'GROUPING SETS'} takes at most {most} keys, not {len(keys)}.", 10411)
        if kind == "ROLLUP":
            return tuple(frozenset(keys[:size]) for size in range(len(keys), -1, -1))
        if kind == "CUBE":
            return tuple(frozenset(part) for size in range(len(keys), -1, -1) for part in combinations(keys, size))
        if not keys:
            raise error(group, "Empty grouping sets not allowed.", 10211)
        return tuple(frozenset(self._key(node, "Grouping sets expression", 10213) for node in part) for part in sets)

    def _key(self, node: exp.Expr, what: str, number: int) -> Column:
        if (key := self._key_of.get(self._signature(node))) is None:
            self._rows.bind(node)  # an unknown name is the better error
            raise error(node, f"{what} is not in GROUP BY key.", number)
        return key

    def _signature(self, node: exp.Expr) -> Hashable:
        """Identify an expression by its syntax, as Hive does, but with `t.a` the same as `a`."""
        if (known := self._signatures.get(id(node))) is None:
            self.env.state.descend(node)
            known = self._signatures[id(node)] = self._new_signature(node)
            self.env.state.depth -= 1
        return known

    def _new_signature(self, node: exp.Expr) -> Hashable:
        match node:
            case exp.Identifier():
                found = candidates(self.scope, None, node.this)
                found = [pair for pair in found if pair[1] in self._key_of] or found
                return found[0][1] if found else node.this
            case exp.Dot():
                base, name = node.this, node.expression.this
                found = candidates(self.scope, base.this, name) if isinstance(base, exp.Identifier) else []
                return found[0][1] if found else (".", self._signature(base), name)
            case Invocation() if not node.args.get("over"):
                return node.this, bool(node.args.get("distinct")), *[self._signature(arg) for arg in node.expressions]
            case exp.Tuple():
                return "struct", False, *[self._signature(arg) for arg in node.expressions]
            case exp.Cast():
                return node.args["to"], self._signature(node.this)
            case exp.Subquery() | exp.Exists() | exp.In() | Invocation():
                return id(node)
        return node.key, tuple(node.args.values())

    def bind(self, node: exp.Expr) -> Expr:
        if self._computed_keys and not isinstance(node, exp.Identifier):
            key = self._key_of.get(self._signature(node))
            if key is not None:
                if self.env.expansion:
                    self._rows.bind(node)  # to qualify its names
                return key
        return super().bind(node)

    def find(self, node: exp.Expr, qualifier: str | None, name: str) -> Expr | None:
        if name == "grouping__id" and self._has_group_by and not candidates(self.scope, qualifier, name):
            return self._grouping_id or bigint(0)
        return super().find(node, qualifier, name)

    def is_key(self, name: str) -> bool:
        return any(value in self._key_of for _, value in candidates(self.scope, None, name))

    def _choose(self, node: exp.Expr, name: str, found: list[tuple[Source, Expr]]) -> tuple[Source, Expr]:
        keys = [pair for pair in found if pair[1] in self._key_of]
        return keys[0] if len(keys) == 1 else super()._choose(node, name, found)

    def _read(self, node: exp.Expr, name: str, value: Expr) -> Expr:
        if (key := self._key_of.get(value)) is not None:
            return key
        self._ungrouped = self._ungrouped or (node, name)
        return value

    @property
    def takes_aggregates(self) -> bool:
        return self._has_group_by

    def aggregate(self, node: Invocation) -> Expr:
        args = [] if counts_rows(node) else self._rows.arguments(node.expressions)
        function, functions = self.env.function(node) or node.this, self.env.state.functions
        value = aggregate_call(function, *args, distinct=node.args["distinct"], context=functions)
        return extract_calls(value, AggregateCall, self._aggregates)

    def _grouping(self, node: Invocation) -> Expr:
        if not self._has_group_by or not node.expressions:
            return super()._grouping(node)
        keys = list(self._keys)
        result: Expr = bigint(0)
        for place, arg in enumerate(reversed(node.expressions)):
            key = self._key(arg, "Expression in GROUPING function", 10409)
            if self._grouping_id:
                shift = Literal(len(keys) - 1 - keys.index(key), INT)
                bit = call("&", call("shiftright", self._grouping_id, shift), bigint(1))
                result = call("+", result, call("*", bit, bigint(1 << place))) if place else bit
        return result

    def apply(self, plan: Operator) -> Operator:
        """Add the aggregation, if there is one. Call this after binding all that sees groups."""
        if not self._has_group_by and not self._aggregates:
            return plan
        if self._ungrouped:
            node, name = self._ungrouped
            message = f"Expression not in GROUP BY key '{name}'. Add it to GROUP BY, or put it in an aggregate."
            raise error(node, message, 10025)
        plan = join_subqueries(plan, [*self._keys.values(), *self._aggregates], self.env)
        plan = extended(plan, {key: value for key, value in self._keys.items() if key is not value})
        aggregates = {column: aggregate for aggregate, column in self._aggregates.items()}
        return Aggregate(plan, tuple(self._keys), aggregates, self._sets, self._grouping_id)


def counts_rows(node: Invocation) -> bool:
    """Whether it is `count(*)`, which reads no column."""
    args = node.expressions
    plain_star = len(args) == 1 and isinstance(args[0], AllColumns) and not args[0].args["table"]
    return plain_star and node.this == "count" and not node.args["distinct"]
