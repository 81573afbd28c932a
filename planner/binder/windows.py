"""Window functions: binds calls with OVER, and adds one Window operator for each partitioning and order."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from formats.types import DATE, TIMESTAMP, LocalTimestampType, is_numeric, is_text
from planner.algebra.projections import as_columns
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.grouping import GroupBinder, counts_rows
from planner.binder.scopes import Scope
from planner.binder.subqueries import join_subqueries
from planner.errors import did_you_mean
from planner.functions import window_call
from planner.hiveql.syntax import Invocation
from planner.plan import expressions as ex
from planner.plan.operators import Operator, Window

_UP_TO_PEERS = ex.Frame(by_range=True, start=None, end=0)


@dataclass(frozen=True)
class _Partitioning:
    partition_by: tuple[ex.Expr, ...]
    order_by: tuple[tuple[ex.Expr, bool, bool], ...]  # value, descending, NULLs last
    level: int  # how many window calls enclose these ones, which must be computed before them


class WindowBinder(GroupBinder):
    def __init__(self, scope: Scope, env: Environment, definitions: Mapping[str, exp.Window]) -> None:
        super().__init__(scope, env)
        self._definitions = definitions
        self._calls: dict[_Partitioning, dict[ex.WindowCall, ex.Column]] = {}
        self._enclosing: list[exp.Window] = []
        self.takes_windows = True

    @property
    def inside_window(self) -> bool:
        return bool(self._enclosing)

    def _window(self, node: Invocation) -> ex.Expr:
        over = node.args["over"]
        if not over and self._enclosing and node.this in ("lead", "lag"):
            over = self._enclosing[-1]  # as in sum(x - lag(x)) OVER w
        if not over or not self.takes_windows:
            return super()._window(node)
        partition_nodes, order_nodes, spec = self._inherited(over)
        self._enclosing.append(over)
        args = [] if counts_rows(node) else self.arguments(node.expressions)
        self.takes_windows = False
        partition_by = self.arguments(partition_nodes)
        order_by: dict[ex.Expr, tuple[bool, bool]] = {}
        for key in order_nodes:
            order_by.setdefault(self.bind(key.this), (key.args["desc"], not key.args["nulls_first"]))
        self.takes_windows = True
        self._enclosing.pop()

        frame, functions = _frame(spec, list(order_by)), self.env.state.functions
        function = self.env.function(node) or node.this
        value = window_call(function, *args, frame=frame, distinct=node.args["distinct"], context=functions)
        partitioning = _Partitioning(
            tuple(dict.fromkeys(key for key in partition_by if not isinstance(key, ex.Literal))),
            tuple((key, *direction) for key, direction in order_by.items()),
            len(self._enclosing),
        )
        return ex.extract_calls(value, ex.WindowCall, self._calls.setdefault(partitioning, {}))

    def _inherited(self, window: exp.Window) -> tuple[list[exp.Expr], list[exp.Ordered], exp.WindowSpec | None]:
        """Return the window's keys, order and frame, each taken from the window that it names if it has none."""
        chain = [window]
        while name := chain[-1].this:
            if name not in self._definitions:
                raise error(chain[-1], f"Unknown window '{name}'.{did_you_mean(name, self._definitions)}")
            if len(chain) > len(self._definitions):
                raise error(chain[-1], f"Cycle in Window references: {name} is defined by itself.")
            chain.append(self._definitions[name])
        keys, order, spec = (
            next((link.args[part] for link in chain if link.args.get(part)), None)
            for part in ("partition_by", "order", "spec")
        )
        return keys or [], order or [], spec

    def apply_windows(self, plan: Operator) -> Operator:
        for partitioning in sorted(self._calls, key=lambda partitioning: -partitioning.level):
            calls = self._calls[partitioning]
            args = [arg for function in calls for arg in function.args if not isinstance(arg, ex.Literal)]
            values = [*partitioning.partition_by, *(value for value, _, _ in partitioning.order_by), *args]
            plan, columns = as_columns(join_subqueries(plan, values, self.env), values)
            plan = Window(
                plan,
                tuple(columns[key] for key in partitioning.partition_by),
                tuple(ex.SortKey(columns[value], *direction) for value, *direction in partitioning.order_by),
                {
                    column: replace(
                        function, args=tuple(a if isinstance(a, ex.Literal) else columns[a] for a in function.args)
                    )
                    for function, column in calls.items()
                },
            )
        return plan


def _frame(spec: exp.WindowSpec | None, order_by: list[ex.Expr]) -> ex.Frame:
    if spec is None:
        return _UP_TO_PEERS if order_by else ex.WHOLE_PARTITION
    frame = ex.Frame(spec.args["kind"] == "RANGE", spec.args["start"], spec.args["end"])
    if frame.start is not None and frame.end is not None and frame.start > frame.end:
        raise error(spec, "The window frame is invalid: it starts after it ends.")
    if frame.by_range and not order_by:
        return ex.WHOLE_PARTITION  # every row is a peer of every other
    if frame.by_range and (frame.start or frame.end):
        if len(order_by) > 1:
            raise error(spec, "Range value based Window Frame can have only 1 Sort Key. Use ROWS for several.")
        key = order_by[0].type
        if not (is_numeric(key) or is_text(key) or key in (DATE, TIMESTAMP) or isinstance(key, LocalTimestampType)):
            raise error(spec, f"A RANGE frame cannot measure a distance in {key}. Use ROWS, or order by a number.")
    return frame
