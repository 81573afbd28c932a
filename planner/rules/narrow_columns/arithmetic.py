"""Exact decimal arithmetic on unscaled integers, wherever their bounds prove that nothing overflows."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from formats.types import BIGINT, INT, INTEGERS, DecimalType, HiveType, integer_limit
from planner.algebra.predicates import is_call
from planner.functions import call, cast
from planner.plan.expressions import Call, Expr, Literal, Lookup
from planner.rules.narrow_columns.forms import MAKE_DECIMAL, UNSCALED, is_widening, narrow_form

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=", "<=>")


@dataclass(frozen=True)
class Scaled:
    """The number `units / 10 ** scale`."""

    units: Expr
    scale: int
    most: int  # no value of `units` is further from zero


def _holder(most: int) -> HiveType | None:
    return next((holder for holder in (INT, BIGINT) if most < integer_limit(holder)), None)


class Arithmetic:
    def __init__(self, bounds: dict[Expr, int]) -> None:
        self.bounds = bounds  # of integer expressions and of decimal columns, as `Scaled.most`

    def copy_bound(self, source: Expr, column: Expr) -> None:
        if source in self.bounds:
            self.bounds[column] = self.bounds[source]

    def narrow(self, expr: Call) -> Expr | None:
        """Return the call's equal on integers, if there is one. Its arguments are narrowed already."""
        name, args = expr.name, expr.args
        if name in COMPARISONS or name == "in":
            return self._comparison(expr)
        if name == "cast" and is_widening(args[0]) and args[0].args[0].type != expr.type:
            return cast(args[0].args[0], expr.type)
        if not isinstance(expr.type, DecimalType):
            return None
        result = None
        if name == "cast" and (operand := self.scaled(args[0])):
            result = _rescaled(operand, expr.type.scale)
        elif name in ("+", "-", "*") and (left := self.scaled(args[0])) and (right := self.scaled(args[1])):
            result = _product(left, right) if name == "*" else _sum(name, left, right)
        elif name in ("if", "when", "coalesce"):
            result = self._choice(expr, expr.type.scale)
        if result is None or result.scale != expr.type.scale or result.most >= 10**expr.type.precision:
            return None
        self.bounds[result.units] = result.most
        return Call(MAKE_DECIMAL, (result.units,), expr.type)

    def scaled(self, expr: Expr) -> Scaled | None:
        scale = expr.type.scale if isinstance(expr.type, DecimalType) else 0
        if isinstance(expr, Literal) and (isinstance(expr.type, DecimalType) or expr.type in INTEGERS):
            numerator, denominator = Decimal(expr.value or 0).as_integer_ratio()
            units = numerator * 10**scale // denominator
            holder = _holder(abs(units))
            return Scaled(Literal(None if expr.value is None else units, holder), scale, abs(units)) if holder else None
        if isinstance(expr.type, DecimalType) and expr in self.bounds:
            return Scaled(Call(UNSCALED, (expr,), BIGINT), scale, self.bounds[expr])
        if is_call(expr, MAKE_DECIMAL.name) or is_widening(expr):
            expr = expr.args[0]
        return Scaled(expr, scale, self.bounds.get(expr, integer_limit(expr.type))) if expr.type in INTEGERS else None

    def bound_sum(self, total: Expr, rows: int) -> bool:
        """Note the bound of a sum of integers over so many rows, and return whether a BIGINT holds it."""
        (value,) = total.args
        most = self.bounds.get(value, integer_limit(value.type)) * rows
        if fits := most < integer_limit(BIGINT):
            self.bounds[total] = most
        return fits

    def common_form(self, exprs: Sequence[Expr]) -> tuple[Expr, list[Expr], int] | None:
        """If one call restores them all, return an example of it, their integers in one type, and a bound for those."""
        model = next((expr for expr in exprs if narrow_form(expr)), None)
        if not isinstance(model, Call):
            return None
        if isinstance(model.function, Lookup):
            units = [e.args[0] for e in exprs if isinstance(e, Call) and e.function is model.function]
            alike = len(units) == len(exprs) and len({unit.type for unit in units}) == 1
            return (model, units, len(model.function.values)) if alike else None
        numbers = self._aligned(exprs)
        holder = numbers and _holder(most := max(number.most for number in numbers))
        if not (numbers and holder) or (is_widening(model) and INTEGERS.index(holder) >= INTEGERS.index(model.type)):
            return None
        return model, [cast(number.units, holder) for number in numbers], most

    def _aligned(self, exprs: Sequence[Expr], scale: int = 0) -> list[Scaled] | None:
        """Return the numbers at one scale, at least the one given."""
        found = [each for expr in exprs if (each := self.scaled(expr))]
        scale = max([scale, *(each.scale for each in found)])
        aligned = [moved for each in found if (moved := _rescaled(each, scale))]
        return aligned if len(aligned) == len(exprs) else None

    def _comparison(self, expr: Call) -> Expr | None:
        if not any(is_call(arg, MAKE_DECIMAL.name) or is_widening(arg) for arg in expr.args):
            return None
        operands = self._aligned(expr.args)
        return call(expr.name, *(operand.units for operand in operands)) if operands else None

    def _choice(self, expr: Call, scale: int) -> Scaled | None:
        places = [place for place, arg in enumerate(expr.args) if arg.type == expr.type]
        branches = self._aligned([expr.args[place] for place in places], scale)
        if not branches:
            return None
        args = list(expr.args)
        for place, branch in zip(places, branches, strict=True):
            args[place] = branch.units
        return Scaled(call(expr.name, *args), scale, max(branch.most for branch in branches))


def _combine(name: str, left: Expr, right: Expr, scale: int, most: int) -> Scaled | None:
    if (holder := _holder(most)) is None:
        return None
    return Scaled(call(name, cast(left, holder), cast(right, holder)), scale, most)


def _rescaled(number: Scaled, scale: int) -> Scaled | None:
    if scale <= number.scale:
        return number if scale == number.scale else None
    factor = 10 ** (scale - number.scale)
    if _holder(factor) is None:
        return None
    return _combine("*", number.units, Literal(factor, BIGINT), scale, max(number.most, 1) * factor)


def _product(left: Scaled, right: Scaled) -> Scaled | None:
    return _combine("*", left.units, right.units, left.scale + right.scale, max(left.most, 1) * max(right.most, 1))


def _sum(name: str, left: Scaled, right: Scaled) -> Scaled | None:
    scale = max(left.scale, right.scale)
    a, b = _rescaled(left, scale), _rescaled(right, scale)
    return _combine(name, a.units, b.units, scale, a.most + b.most) if a and b else None
