"""The algebraic functions. Each works on the first field of a bag's tuples."""

from planner import functions
from planner.errors import SemanticError
from planner.pig.functions.registry import builtin
from planner.pig.values import bags, types
from planner.pig.values.bags import Elements
from planner.pig.values.casts import cast
from planner.pig.values.value import Value, field_at


@builtin("COUNT")
def count(bag: Value) -> Value:
    """Leaves out the tuples whose first field is NULL."""
    elements = Elements(bag, "COUNT")
    return Value(elements.aggregate("count", field_at(elements.row, 0).expr), types.LONG)


@builtin("COUNT_STAR")
def count_star(bag: Value) -> Value:
    return bags.size(bags.as_bag(bag, "COUNT_STAR"))


def _operand(name: str, bag: Value, *others: types.PigType) -> tuple[Elements, Value]:
    elements = Elements(bag, name)
    value = field_at(elements.row, 0)
    value = cast(value, types.DOUBLE) if value.type is types.BYTEARRAY else value
    types.check_computable(value.type)
    if len(elements.row) > 1 or value.type not in (*types.NUMBERS, *others):
        raise SemanticError(f"{name} takes a bag of one numeric field, as in {name}(bag.field), not {bag.type}.")
    return elements, value


@builtin("SUM")
def total(bag: Value) -> Value:
    elements, value = _operand("SUM", bag)
    return Value(
        elements.aggregate("sum", value.expr), types.LONG if value.type in (types.INT, types.LONG) else types.DOUBLE
    )


@builtin("AVG")
def average(bag: Value) -> Value:
    elements, value = _operand("AVG", bag)
    parts = (functions.cast(elements.aggregate(name, value.expr), types.DOUBLE.hive) for name in ("sum", "count"))
    return Value(functions.call("/", *parts), types.DOUBLE)


def _extreme(name: str) -> None:
    @builtin(name)
    def extreme(bag: Value) -> Value:
        elements, value = _operand(name, bag, types.CHARARRAY, types.DATETIME)
        return Value(elements.aggregate(name.lower(), value.expr), value.type)


_extreme("MIN")
_extreme("MAX")
