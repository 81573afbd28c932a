"""What is certain about an integer column's values while a task's pipeline is built."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import polars as pl

from formats.types import BIGINT, DATE, INT, INTEGERS, HiveType
from formats.values.ranges import Range
from planner.algebra.predicates import is_call
from planner.physical.operators import EdgeInput, RuntimeFilter
from planner.plan.cached import CachedScan
from planner.plan.expressions import Call, Column, Expr, Literal, Lookup, substitute
from planner.plan.operators import Aggregate, Expand, Filter, Join, JoinKind, Operator, Project, Union

_MOST_PACKED = 1 << 63
_MOST_DIGITS = 32  # Polars takes quadratic time to plan a longer chain of arithmetic


def is_whole(expr: Expr) -> bool:
    return expr.type in INTEGERS or expr.type == DATE


class Ranges:
    """Follows a column down to values in memory: the cache's, or an edge's."""

    def __init__(self, received: Callable[[EdgeInput], pl.DataFrame]) -> None:
        self._received = received

    def of_all(self, node: Operator, columns: Sequence[Column]) -> list[Range] | None:
        found = []
        for column in columns:
            if (known := self.of(node, column)) is None:
                return None
            found.append(known)
        return found

    def never_null(self, node: Operator, expr: Expr) -> bool:
        if isinstance(node, Project):
            return self.never_null(node.child, substitute(expr, node.items))
        if is_call(expr, "+", "-", "*", "cast") and all(part.type in INTEGERS for part in (expr, *expr.args)):
            return all(self.never_null(node, arg) for arg in expr.args)
        return (known := self.of(node, expr)) is not None and not known.nullable

    def of(self, node: Operator, expr: Expr) -> Range | None:
        """Return the range of an expression of the node's output."""
        if not is_whole(expr):
            return None
        match expr:
            case Column():
                return self._column(node, expr)
            case Literal():
                return Range(expr.value or 0, expr.value or 0, expr.value is None)
            case Call(function=Lookup(values=values)):
                return _nullable(Range.of(values))
            case Call(name="cast", args=(source,)) if source.type in INTEGERS and expr.type in INTEGERS:
                return self.of(node, source) if INTEGERS.index(source.type) < INTEGERS.index(expr.type) else None
        return None

    def _column(self, node: Operator, column: Column) -> Range | None:
        match node:
            case EdgeInput():
                return Range.of(self._received(node)[column.key])
            case CachedScan():
                known = node.cached[column.name].statistics
                return Range(known.low or 0, known.high or 0, known.nulls != 0)
            case Project():
                return self.of(node.child, node.items[column])
            case Filter() | RuntimeFilter():
                return self._column(node.child, column)
            case Aggregate(grand_total_id=None) if column in node.keys:
                return self._column(node.child, column)
            case Expand() if column == node.grouping_id:
                return Range(0, (1 << len(node.keys)) - 1, False)
            case Expand():
                return _nullable(self._column(node.child, column))
            case Join():
                found = self._column(node.left if column in node.left.produces else node.right, column)
                return _nullable(found) if node.kind in (JoinKind.LEFT, JoinKind.FULL) else found
            case Union():
                place = node.columns.index(column)
                parts = [part for branch in node.inputs if (part := self._column(branch, branch.output[place]))]
                if len(parts) == len(node.inputs):
                    return Range(min(p.low for p in parts), max(p.high for p in parts), any(p.nullable for p in parts))
        return None


def _nullable(found: Range | None) -> Range | None:
    return found and Range(found.low, found.high)


@dataclass(frozen=True)
class Packing:
    """Several integer keys as the digits of one, which hashes much faster. NULL is a digit's last value."""

    ranges: Sequence[Range]

    @classmethod
    def of(cls, ranges: Sequence[Range] | None) -> "Packing | None":
        if not ranges or len(ranges) > _MOST_DIGITS or any(abs(r.low) + r.span >= _MOST_PACKED for r in ranges):
            return None
        return packing if (packing := cls(ranges)).size < _MOST_PACKED else None

    @property
    def size(self) -> int:
        return prod(each.span + each.nullable for each in self.ranges)

    @property
    def type(self) -> HiveType:
        return INT if max(self.size, *(abs(each.low) + each.span for each in self.ranges)) < 1 << 31 else BIGINT

    def pack(self, columns: Sequence[Column], keep_nulls: bool = True) -> pl.Expr:
        """Without `keep_nulls`, a NULL in any key makes the whole NULL."""
        packed = None
        for column, each in zip(columns, self.ranges, strict=True):
            digit = pl.col(column.key).cast(self.type.dtype, strict=False)
            digit = digit - each.low if each.low else digit
            digit = digit.fill_null(each.span) if each.nullable and keep_nulls else digit
            packed = digit if packed is None else packed * (each.span + each.nullable) + digit
        assert packed is not None
        return packed

    def unpack(self, packed: pl.Expr, columns: Sequence[Column]) -> list[pl.Expr]:
        keys, below = [], self.size
        for column, each in zip(columns, self.ranges, strict=True):
            below //= each.span + each.nullable
            digit = (packed // below % (each.span + each.nullable)).cast(pl.Int64)
            value = pl.when(digit < each.span).then(digit + each.low) if each.nullable else digit + each.low
            keys.append(value.cast(column.type.dtype).alias(column.key))
        return keys
