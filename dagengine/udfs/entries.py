"""A user's function as an entry like the built-in ones, which the binder calls with typed arguments."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from threading import Event
from typing import Any

import polars as pl

from dagengine.udfs.calling import Invocation
from dagengine.udfs.declarations import Udf
from dagengine.udfs.failures import blaming
from dagengine.udfs.signature import Form, Signature
from formats.python.frames import from_series
from formats.types import ArrayType, Field, HiveType, StructType
from formats.values.batches import over_batches
from planner.errors import SemanticError
from planner.functions import Entry, FunctionContext, TableRows, call
from planner.functions.collections.constructors import make_struct
from planner.functions.primitive_aggregates import COLLECT_LIST, all_present
from planner.functions.registry import Args
from planner.plan.expressions import AggregateCall, AggregateFunction, Call, Expr, Literal, UserFunction

Compute = Callable[[Sequence[pl.Series], int, HiveType], pl.Series]


def make_entry(udf: Udf[..., Any], signature: Signature, class_name: str, stop: Event | None = None) -> Entry:
    """An entry serves one statement, so that no value computed while planning outlives it."""
    binding = _Binding(udf, signature, stop or Event())
    resolve = getattr(binding, signature.kind)
    usage = f"{signature.name}({', '.join(each.name + '...' * each.repeats for each in signature.parameters)})"
    text = inspect.getdoc(udf.function) if inspect.isroutine(udf.function) else None
    doc = f"{usage} - {text}" if text else usage
    origin = "PERSISTENT" if "." in signature.name else "TEMPORARY"
    return Entry(signature.name, signature.kind, resolve, doc, "", signature.arity, (), class_name, origin)


class _Binding:
    def __init__(self, udf: Udf[..., Any], signature: Signature, stop: Event) -> None:
        self._udf, self._signature, self._stop = udf, signature, stop
        self._name = f"python.{signature.name}"  # rules know built-in functions by name, and this may hide one
        self._bound: dict[object, tuple[Any, HiveType]] = {}

    def scalar(self, args: Args, context: FunctionContext) -> Expr:
        args = self._signature.cast_arguments(args)
        function, returns = self._once(args, self._scalar_function)
        return Call(function, args, returns)

    def table(self, args: Args, context: FunctionContext) -> TableRows:
        rows = self.scalar(args, context)
        if not isinstance(rows.type, ArrayType):
            raise SemanticError(f"The table function {self._signature.name} must give a list for each row.")
        columns, row = self._signature.columns, rows.type.element
        if isinstance(row, StructType) and len(columns) != 1:
            return TableRows(rows, row.fields, unnest=True)
        return TableRows(rows, columns or (Field("col", row),), unnest=False)

    def aggregate(self, args: Args, distinct: bool, context: FunctionContext) -> Expr:
        args = self._signature.cast_arguments(args)
        pairs = zip(self._signature.spread(len(args)), args, strict=True)
        columns = [(parameter, arg) for parameter, arg in pairs if parameter.form is not Form.CONSTANT]
        if self._signature.form is Form.EXPRESSION:
            function, returns = self._once(args, self._native_aggregate)
            return AggregateCall(function, tuple(arg for _, arg in columns), returns, distinct)
        # The engine gathers each group's rows, and the function is then a scalar one of that list.
        row = make_struct([str(place) for place in range(len(columns))], [arg for _, arg in columns])
        for parameter, arg in columns:
            row = row if parameter.nullable else call("when", call("isnotnull", arg), row)
        function, returns = self._once(args, self._group_function)
        return Call(function, (AggregateCall(COLLECT_LIST, (row,), ArrayType(row.type), distinct),), returns)

    def _once(self, args: Args, make: Callable[[Invocation], tuple[Any, HiveType]]) -> tuple[Any, HiveType]:
        """Calls that are written alike must be equal, as those in SELECT and GROUP BY are."""
        key = tuple(arg if isinstance(arg, Literal) else arg.type for arg in args)
        if key not in self._bound:
            self._bound[key] = make(Invocation.of(self._udf, self._signature, args, self._stop))
        return self._bound[key]

    def _scalar_function(self, invocation: Invocation) -> tuple[UserFunction, HiveType]:
        form, returns = self._signature.form, self._signature.returns
        compute: Compute = invocation.on_rows if form is Form.VALUE else invocation.on_batch
        if form is Form.EXPRESSION:
            expr, returns = _expression(invocation)
            compute = partial(invocation.on_expression, expr)
        assert returns
        strict = form is Form.VALUE and not any(parameter.nullable for parameter in invocation.parameters)
        lower = partial(_lower_scalar, invocation, compute)
        in_python = form is not Form.EXPRESSION
        return UserFunction(self._name, lower, strict, self._udf.deterministic, lambda _: in_python), returns

    def _group_function(self, invocation: Invocation) -> tuple[UserFunction, HiveType]:
        returns = self._signature.returns
        assert returns

        def lower(_: Call, args: Sequence[pl.Expr]) -> pl.Expr:
            return over_batches(lambda groups: invocation.on_groups(groups, returns), args, returns.dtype)

        return UserFunction(self._name, lower, in_python=lambda _: True), returns

    def _native_aggregate(self, invocation: Invocation) -> tuple[AggregateFunction, HiveType]:
        return AggregateFunction(self._name, partial(_lower_aggregate, invocation)), _expression(invocation)[1]


def _expression(invocation: Invocation) -> tuple[pl.Expr, HiveType]:
    """Return the function's expression of the columns 0, 1, ..., and its type."""
    schema = {str(place): hive_type.dtype for place, hive_type in enumerate(invocation.types)}
    expr = invocation.expression(map(pl.col, schema))
    return expr, invocation.expression_type(expr, pl.LazyFrame(schema=schema))


def _lower_scalar(invocation: Invocation, compute: Compute, made: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    columns, returns = invocation.columns_of(args), made.type
    count = len(columns)
    if not made.deterministic and not made.columns:
        columns.append(pl.int_range(pl.len()))  # or Polars would make one call for all the rows
    return over_batches(
        lambda *batch: compute(batch[:count], len(batch[0]), returns), columns or [pl.lit(0)], returns.dtype
    )


def _lower_aggregate(invocation: Invocation, made: AggregateCall, args: Sequence[pl.Expr]) -> pl.Expr:
    kept, returns = all_present(args), made.type
    if made.distinct:
        kept &= pl.struct(arg.alias(str(place)) for place, arg in enumerate(args)).is_first_distinct()

    def convert(results: pl.Series) -> pl.Series:
        with blaming(invocation.title, invocation.udf.function):
            return from_series(results, returns)

    result = pl.when(kept.any()).then(invocation.expression(arg.filter(kept) for arg in args))
    return result.map_batches(convert, returns.dtype, is_elementwise=True)
