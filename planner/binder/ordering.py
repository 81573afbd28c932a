"""ORDER BY, SORT BY, DISTRIBUTE BY and LIMIT."""

from collections.abc import Sequence

from sqlglot import exp

from planner.algebra.projections import as_columns
from planner.binder.errors import error
from planner.binder.expressions import ExpressionBinder
from planner.binder.strict import check_order_has_limit
from planner.binder.subqueries import join_subqueries
from planner.plan.expressions import Column, Expr, Literal, SortKey
from planner.plan.operators import Distribute, Limit, Operator, Sort
from planner.settings import language


class Ordering:
    """Binds the clauses when it is made, since they may hold aggregates and windows, and adds operators later."""

    def __init__(self, select: exp.Expr, binder: ExpressionBinder, outputs: Sequence[Column]) -> None:
        clauses, env = select.args, binder.env
        self._env = env
        self._limit: int | None = clauses.get("limit")
        self._offset: int = clauses.get("offset", 0)
        self._directions: list[exp.Ordered] = clauses.get("order") or clauses.get("sort") or []
        # Hive sorts once more, in one task, to apply a LIMIT after SORT BY.
        self._total = "order" in clauses or self._limit is not None
        by_position = "order" in clauses and (
            env.settings[language.ORDER_BY_POSITION] or env.settings[language.BOTH_BY_POSITION]
        )
        self.values: list[Expr] = []  # the sort keys, then the keys of DISTRIBUTE BY
        for key in self._directions:
            position = self.position(key.this) if by_position else None
            if position is not None and not 1 <= position <= len(outputs):
                message = f"Invalid position alias in Order By: the SELECT list has no expression {position}."
                raise error(key.this, message, 10221)
            self.values.append(binder.bind(key.this) if position is None else outputs[position - 1])
        self.values += binder.arguments(clauses.get("distribute", ()))

        if "order" in clauses and self._limit is None:
            # Hive looks no deeper than the outermost query's own subqueries.
            if env.level == 1 and env.settings[language.REMOVE_INNER_ORDER]:
                self._directions, self.values = [], []
            else:
                check_order_has_limit(self._directions[0].this, env.settings)

    @staticmethod
    def position(node: exp.Expr) -> int | None:
        is_number = isinstance(node, exp.Literal) and not node.is_string and node.this.isdigit()
        return int(node.this[:18]) if is_number else None

    def apply(self, plan: Operator) -> Operator:
        """The result may have more columns than the plan."""
        if self.values:
            plan = self._arranged(join_subqueries(plan, self.values, self._env))
        return plan if self._limit is None else Limit(plan, self._limit, self._offset)

    def _arranged(self, plan: Operator) -> Operator:
        sorted_by: dict[Expr, exp.Ordered] = {}
        for value, direction in zip(self.values, self._directions, strict=False):
            if not isinstance(value, Literal):
                sorted_by.setdefault(value, direction)
        spread_by = self.values[len(self._directions) :]
        plan, columns = as_columns(plan, [*sorted_by, *spread_by])
        keys = tuple(
            SortKey(columns[value], direction.args["desc"], not direction.args["nulls_first"])
            for value, direction in sorted_by.items()
        )
        if keys and self._total:
            return Sort(plan, keys)
        if keys or spread_by:
            return Distribute(plan, tuple(dict.fromkeys(columns[value] for value in spread_by)), keys)
        return plan
