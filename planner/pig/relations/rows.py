"""The operators that keep, drop, order or number one relation's rows."""

from collections.abc import Callable, Sequence

from formats.types import STRING
from planner.binder.plans import numbered
from planner.errors import SemanticError
from planner.functions import call, window_call
from planner.pig.expressions import Binder
from planner.pig.relation import Reading, Relation, as_columns, columns_of, has_reducer
from planner.pig.scope import Scope
from planner.pig.syntax.parser import Node
from planner.pig.values.casts import cast, implicit
from planner.pig.values.types import DOUBLE, INT, LONG
from planner.pig.values.value import Row, Value
from planner.plan.expressions import WHOLE_PARTITION, Column, Expr, Literal, SortKey, WindowCall
from planner.plan.operators import Aggregate, Filter, Limit, Operator, Sort, Window

_MOST_SORTED = 100_000


def kept(source: Relation, scope: Scope, test: Callable[[Binder], Expr]) -> Relation:
    def open() -> Reading:
        reading = source.open()
        reading.keep(test(Binder.of(reading, scope)))
        return reading

    reading = source.open()
    condition = test(Binder.of(reading, scope))
    # Filtered groups are grouped anew by each reader, so that they too need no bags.
    if condition.deterministic and any(value.members for value in reading.row):
        return Relation(source.row, open)
    reading.keep(condition)
    return reading.give(reading.row)


def filtered(source: Relation, condition: Node, scope: Scope) -> Relation:
    return kept(source, scope, lambda binder: binder.condition(condition).expr)


def otherwise(source: Relation, conditions: Sequence[Node], with_nulls: bool, scope: Scope) -> Relation:
    """The last branch of a SPLIT."""
    test = "isnottrue" if with_nulls else "not"
    return kept(source, scope, lambda b: call(test, call("or", *(b.condition(c).expr for c in conditions))))


def asserted(source: Relation, condition: Node, message: str, scope: Scope) -> Relation:
    text = Literal(f"Assertion violated: {message}", STRING)
    return kept(source, scope, lambda b: call("enforce_constraint", call("istrue", b.condition(condition).expr), text))


def sample(source: Relation, share: Node, scope: Scope) -> Relation:
    return kept(
        source, scope, lambda b: call("<", call("rand"), implicit(b.value(share), DOUBLE, "SAMPLE's size").expr)
    )


def limit(source: Relation, amount: Node, scope: Scope) -> Relation:
    reading = source.open()
    count = implicit(Binder.of(reading, scope).value(amount), LONG, "The count of LIMIT").expr
    if isinstance(count, Literal):
        if count.value is None or count.value < 0:
            raise SemanticError("The count of LIMIT must be 0 or more.")
        first, row = as_columns(Limit(reading.plan(), min(count.value, 2**32 - 1)), reading.row)
        # Pig gathers the map tasks' first rows through a shuffle, which sorts them, and scripts come to rely on that.
        if count.value <= _MOST_SORTED and not has_reducer(first):
            return Relation.of(Sort(first, tuple(map(SortKey, first.output))), row)
        return Relation.of(first, row)
    if not count.columns.isdisjoint(columns_of(reading.row)):
        raise SemanticError("The count of LIMIT may use constants and scalars, but not the relation's own fields.")
    plan = numbered(reading.plan(), ())
    return Relation.of(Filter(plan, call("<=", plan.output[-1], count)), reading.row)


def distinct(source: Relation) -> Relation:
    reading = source.open()
    plan, row = as_columns(reading.plan(), reading.row)
    return Relation.of(Aggregate(plan, plan.output, {}), row)


def order(source: Relation, keys: Node, scope: Scope) -> Relation:
    plan, row, sort_keys = _with_keys(source, keys, scope)
    return Relation.of(Sort(plan, sort_keys), row)


def rank(source: Relation, alias: str, keys: Node | None, dense: bool, scope: Scope) -> Relation:
    plan, row, sort_keys = _with_keys(source, keys, scope)
    ranking = window_call("row_number" if keys is None else "dense_rank" if dense else "rank", frame=WHOLE_PARTITION)
    assert isinstance(ranking, WindowCall)
    column = Column("rank", ranking.type)
    number = cast(Value(column, INT), LONG).named(f"rank_{alias}")
    return Relation.of(Window(plan, (), sort_keys, {column: ranking}), [number, *row])


def _with_keys(source: Relation, node: Node | None, scope: Scope) -> tuple[Operator, Row, tuple[SortKey, ...]]:
    reading = source.open()
    keys = Binder.of(reading, scope).sort_keys(node) if node else []
    plan, values = as_columns(reading.plan(), [*reading.row, *(key for key, _ in keys)])
    width = len(reading.row)
    pairs = zip(plan.output[width:], keys, strict=True)
    return plan, values[:width], tuple(SortKey(column, down, nulls_last=down) for column, (_, down) in pairs)
