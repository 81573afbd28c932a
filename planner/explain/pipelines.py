"""Reads a vertex's operator tree as people do: in the order that rows flow, with names that they wrote."""

from collections import Counter
from collections.abc import Iterator

from planner.explain.expressions import ADDS_PARTIALS, Printer, identifier
from planner.physical.dag import Dag, Edge
from planner.physical.operators import EdgeInput, FinalAggregate, Movement, RuntimeFilter
from planner.plan import expressions
from planner.plan.expressions import AggregateCall, Call, Column, Expr, WindowCall
from planner.plan.operators import (
    Aggregate,
    Join,
    Operator,
    Project,
    Scan,
    Shared,
    Union,
    Window,
    children_first,
    walk,
)

_LONGEST_INLINED = 60


class Pipelines:
    def __init__(self, dag: Dag) -> None:
        self.dag = dag
        self.edges = {edge.number: edge for edge in dag.edges}
        self._names: dict[Column, str | Expr] = {}
        self.show = Printer(self._names)
        scans = [node for vertex in dag.vertices for node in walk(vertex.root) if isinstance(node, Scan)]
        uses = Counter(column.name for scan in scans for column in scan.columns)
        self.aliases: dict[Scan, str] = {}  # told apart by a number where subqueries repeat one
        seen: Counter[str] = Counter()
        for scan in scans:
            if ambiguous := [column for column in scan.columns if uses[column.name] > 1]:
                seen[scan.alias] += 1
            self.aliases[scan] = (
                f"{scan.alias}_{seen[scan.alias]}" if ambiguous and seen[scan.alias] > 1 else scan.alias
            )
            for column in scan.columns:
                qualifier = f"{identifier(self.aliases[scan])}." if column in ambiguous else ""
                self._names[column] = qualifier + identifier(column.name)
        for vertex in dag.vertices:
            for node in children_first(vertex.root):
                self._name_columns(node)

    def main_line(self, root: Operator) -> list[Operator]:
        """The operators that the streamed rows pass through, first to last."""
        line = [root]
        while line[-1].children and not isinstance(line[-1], Union):
            line.append(line[-1].children[0])
        return line[::-1]

    def branches(self, node: Operator) -> list[Operator]:
        """The inputs that are not on the main line: a join's other side, and all of a union's."""
        return list(node.children if isinstance(node, Union) else node.children[1:])

    def source(self, node: Operator) -> str | None:
        """The vertex whose rows this branch starts from."""
        first = self.main_line(node)[0]
        return self.edges[first.edge].source if isinstance(first, EdgeInput) else None

    def keys(self, edge: Edge) -> list[Column]:
        """A shuffle's keys, or those on which a broadcast's rows are joined or filter a scan."""
        for join in walk(self.dag.vertex(edge.target).root):
            if edge.movement is Movement.BROADCAST and isinstance(join, Join):
                first = self.main_line(join.right)[0]
                if isinstance(first, EdgeInput) and first.edge == edge.number:
                    return [key.right for key in join.keys]
        return list(edge.columns if self._filters_by(edge) else edge.keys)

    def _filters_by(self, edge: Edge) -> bool:
        nodes = walk(self.dag.vertex(edge.target).root)
        return any(isinstance(node, RuntimeFilter) and node.edge == edge.number for node in nodes)

    def defined(self, column: Column, expr: Expr) -> str:
        """`expr AS name`, or just `expr` where it goes by its own text."""
        name, text = self.show(column), self.show(expr)
        return text if name == text or not isinstance(self._names.get(column, ""), str) else f"{text} AS {name}"

    def _name_columns(self, node: Operator) -> None:
        for column, expr in self._definitions(node):
            if column in self._names or column == expr:
                continue
            if isinstance(expr, Column) and (isinstance(node, Aggregate) or _is_unnamed(column, expr)):
                self._names[column] = expr
            elif _is_unnamed(column, expr):
                short = len(self.show(expr)) <= _LONGEST_INLINED and not isinstance(expr, WindowCall)
                self._names[column] = expr if short else self._number(column, expr)

    def _number(self, column: Column, expr: Expr) -> str:
        stem = expr.name if isinstance(expr, AggregateCall | WindowCall) else "expr"
        taken = sum(isinstance(name, str) and name.startswith(f"_{stem}") for name in self._names.values())
        return f"_{stem}{taken}"

    def _definitions(self, node: Operator) -> Iterator[tuple[Column, Expr]]:
        match node:
            case EdgeInput():
                yield from zip(node.columns, self.edges[node.edge].columns, strict=True)
            case Project() | Shared():
                yield from node.items.items()
            case FinalAggregate():  # merging partial counts gives a count, not a sum of counts
                yield from ((column, call.args[0]) for column, call in node.aggregates.items())
            case Aggregate():
                for column, call in node.aggregates.items():
                    yield column, call.args[0] if call.name in ADDS_PARTIALS else call
            case Window():
                yield from node.calls.items()
            case Union():
                yield from zip(node.columns, node.inputs[0].output, strict=True)


def _is_unnamed(column: Column, expr: Expr) -> bool:
    return column.name[:1] in ("", "_") or isinstance(expr, AggregateCall) or column.name == getattr(expr, "name", None)


def python_calls(node: Operator) -> list[Expr]:
    """The calls in an operator that leave the vectorized engine for Python."""
    calls = (expr for root in node.expressions for expr in expressions.walk(root))
    return list(dict.fromkeys(call for call in calls if _in_python(call)))


def _in_python(expr: Expr) -> bool:
    if isinstance(expr, Call):
        return expr.function.in_python(expr)
    return isinstance(expr, AggregateCall | WindowCall) and getattr(expr.function, "in_python", False)
