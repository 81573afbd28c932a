"""The time at which the statement started."""

from decimal import Decimal

from formats.types import DATE, STRING, TIMESTAMP, LocalTimestampType
from planner.functions.calls import cast
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Expr, Literal
from planner.settings.language import FIXED_CLOCK, session_zone


def statement_start(context: FunctionContext) -> Expr:
    """A timestamp with local time zone, to the millisecond."""
    instant = LocalTimestampType(session_zone(context.settings))
    if fixed := context.settings.text(FIXED_CLOCK):
        return cast(Literal(fixed, STRING), instant)
    return Literal(Decimal(int(context.now.timestamp() * 1000)).scaleb(-3), instant)


@generic("current_timestamp", arity=0)
def current_timestamp(args: Args, context: FunctionContext) -> Expr:
    """current_timestamp() - When the statement started, in the session's time zone.

    > current_timestamp()
    """
    return cast(statement_start(context), TIMESTAMP)


@generic("current_date", arity=0)
def current_date(args: Args, context: FunctionContext) -> Expr:
    """current_date() - The date on which the statement started, in the session's time zone.

    > current_date()
    """
    return cast(statement_start(context), DATE)
