"""Prints a plan with every field of every operator. EXPLAIN hides too much to show what one rule did."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields
from enum import Enum

from planner.explain.expressions import Printer, frame_text
from planner.physical.dag import Dag
from planner.plan.expressions import Call, Column, Expr, SortKey, WindowCall
from planner.plan.operators import JoinKey, Scan, Shared, walk

_LEFT_OUT = {"child", "left", "right", "inputs", "table", "alias", "partitions", "cached", "names", "values"}


class PlanText(Printer):
    """Use one for the plans before and after a rule, so that a column has the same name in both."""

    def __init__(self):
        super().__init__({})
        self._labels = {}
        self._uses = Counter()

    def of(self, plan):
        if not isinstance(plan, Dag):
            return "\n".join(line for sink in plan.children for line in self._tree(sink, "", {}))
        lines = []
        for vertex in plan.vertices:
            lines += [vertex.name, *self._tree(vertex.root, "  ", {})]
            for edge in plan.outputs[vertex.name]:
                lines.append(
                    f"  -> edge {edge.number}, {edge.movement.value} to {edge.target}: {self._value(edge.columns)}"
                )
        return "\n".join(lines)

    def _tree(self, node, indent, shared):
        for scan in walk(node):
            for column in scan.columns if isinstance(scan, Scan) else ():
                self._label(column, f"{scan.alias}.{column.name}")
        if isinstance(node, Shared) and node.child in shared:
            return [indent + self._describe(node), f"{indent}  (the same rows as above)"]
        shared[node.child if isinstance(node, Shared) else None] = True
        below = [line for child in node.children for line in self._tree(child, indent + "  ", shared)]
        return [indent + self._describe(node), *below]

    def _describe(self, node):
        parts = [type(node).__name__]
        if isinstance(node, Scan):
            parts.append(node.table.name)
            if node.table.partition_columns:
                parts.append(f"partitions={len(node.partitions)}")
        for field in fields(node):
            value = getattr(node, field.name)
            if field.name not in _LEFT_OUT and value != field.default and value is not None:
                parts.append(f"{field.name}={self._value(value)}")
        return " ".join(parts)

    def _value(self, value):
        match value:
            case Expr():
                return self(value)
            case Mapping():
                return self._value(tuple(self(c) if c is e else f"{self(e)} AS {self(c)}" for c, e in value.items()))
            case tuple():
                return f"[{', '.join(map(self._value, value))}]"
            case frozenset():
                return f"({', '.join(sorted(map(self, value)))})"
            case SortKey():
                return self.order([value])
            case JoinKey():
                return f"{self(value.left)} {'<=>' if value.null_safe else '='} {self(value.right)}"
            case Enum():
                return value.name
        return str(value)

    def _label(self, column, name):
        """Number the later columns that have one name."""
        if column not in self._labels:
            self._uses[name] += 1
            self._labels[column] = name if self._uses[name] == 1 else f"{name}#{self._uses[name]}"
        return self._labels[column]

    def _print(self, expr):
        atom = 99  # binds so tightly that it needs no parentheses
        match expr:
            case Column():
                return self._label(expr, expr.name), atom
            case Call():
                return self._operator(expr) or (self._call(expr), atom)
            case WindowCall():
                return f"{super()._print(expr)[0]} {frame_text(expr.frame)}", atom
        return super()._print(expr)
