"""The names of types, used as functions: int(a) is CAST(a AS INT)."""

from formats.types import BOOLEAN, INTEGERS, PRIMITIVES, TIMESTAMP, VOID, HiveType
from planner.functions.calls import cast
from planner.functions.coercion import as_decimal
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Expr
from planner.settings.conversions import INTEGERS_ARE_SECONDS


def _declare(name: str, target: HiveType) -> None:
    @generic(name, 1, doc="")
    def resolve(args: Args, context: FunctionContext) -> Expr:
        return cast(args[0], target)


for _name, _type in PRIMITIVES.items():
    if _type not in (VOID, TIMESTAMP):
        _declare(_name, _type)


@generic("timestamp", 1, doc="")
def timestamp(args: Args, context: FunctionContext) -> Expr:
    (value,) = args
    if value.type in (*INTEGERS, BOOLEAN) and context.settings[INTEGERS_ARE_SECONDS]:
        value = cast(value, as_decimal(value.type))
    return cast(value, TIMESTAMP)
