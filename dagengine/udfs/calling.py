"""Calls a user's function for one batch of rows, in the form that it takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from threading import Event
from typing import Any

import polars as pl

from dagengine.errors import CancelledError, UserCodeError
from dagengine.udfs.declarations import Udf
from dagengine.udfs.failures import FAILURES, blaming, failure, source_of
from dagengine.udfs.signature import Form, Parameter, Signature
from formats.python.frames import from_series, hive_type_of, natural, to_series
from formats.python.objects import from_objects, to_objects
from formats.types import ArrayType, HiveType, is_complex
from formats.values.batches import over_distinct_rows
from planner.functions.lowering import lower
from planner.plan.expressions import Expr, Literal


@dataclass(frozen=True)
class Invocation:
    """A function, and the types and constants of one call of it. Batches hold only the other arguments."""

    udf: Udf[..., Any]
    signature: Signature
    parameters: tuple[Parameter, ...]  # of the arguments that are columns
    types: tuple[HiveType, ...]
    constants: dict[int, Any]  # by place among all the arguments
    stop: Event = field(default_factory=Event)

    def __reduce__(self) -> tuple[Any, ...]:
        return Invocation, (self.udf, self.signature, self.parameters, self.types, self.constants)  # not the Event

    @staticmethod
    def of(udf: Udf[..., Any], signature: Signature, args: Sequence[Expr], stop: Event) -> Invocation:
        pairs = list(zip(signature.spread(len(args)), args, strict=True))
        columns = [(parameter, arg) for parameter, arg in pairs if parameter.form is not Form.CONSTANT]
        constants = {
            place: to_objects(pl.select(lower(arg)).to_series(), arg.type)[0]
            for place, (parameter, arg) in enumerate(pairs)
            if parameter.form is Form.CONSTANT and isinstance(arg, Literal)
        }
        parameters, types = tuple(parameter for parameter, _ in columns), tuple(arg.type for _, arg in columns)
        return Invocation(udf, signature, parameters, types, constants, stop)

    @property
    def title(self) -> str:
        return f"The function {self.signature.name}"

    def columns_of(self, args: Sequence[Any]) -> list[Any]:
        return [arg for place, arg in enumerate(args) if place not in self.constants]

    def expression(self, columns: Iterable[pl.Expr]) -> pl.Expr:
        with blaming(self.title, self.udf.function):
            if not isinstance(result := self._call(map(natural, columns, self.types)), pl.Expr):
                raise TypeError(f"it must return a Polars expression, not {type(result).__name__}")
        return result

    def expression_type(self, expr: pl.Expr, empty: pl.LazyFrame) -> HiveType:
        with blaming(self.title, self.udf.function):
            (dtype,) = empty.select(result=expr).collect_schema().dtypes()
            if self.signature.kind == "aggregate":
                grouped = empty.with_row_index().group_by("index").agg(result=expr).collect_schema()["result"]
                if grouped == pl.List(dtype):
                    raise TypeError("its expression must give one value for a group, as sum() does")
            return self.signature.returns or hive_type_of(dtype)

    def on_rows(self, batch: Sequence[pl.Series], height: int, returns: HiveType) -> pl.Series:
        """Call a function of values for each row. Equal rows share a call, if the function is deterministic."""

        def compute(*columns: pl.Series) -> pl.Series:
            rows = zip(*map(to_objects, columns, self.types), strict=True) if columns else [()] * height
            return self._each(rows, returns)

        if batch and self.udf.deterministic and not any(map(is_complex, self.types)):
            return over_distinct_rows(compute, batch)
        return compute(*batch)

    def on_batch(self, batch: Sequence[pl.Series], height: int, returns: HiveType) -> pl.Series:
        columns = [
            self._column(each, series)
            for each, series in zip(self.parameters, map(to_series, batch, self.types), strict=True)
        ]
        with blaming(self.title, self.udf.function):
            result = self._call(columns)
            if isinstance(result, list | tuple):
                return self.checked(from_objects(result, returns), height, None)
            if not (hasattr(result, "__array__") or isinstance(result, pl.Series)):
                raise TypeError(f"it must return a Series, an array or a list, not {type(result).__name__}")
            return self.checked(result if isinstance(result, pl.Series) else pl.Series(result), height, returns)

    def on_expression(self, expr: pl.Expr, batch: Sequence[pl.Series], height: int, returns: HiveType) -> pl.Series:
        """Polars could compute it in line, but then its errors would not say which function failed."""
        frame = pl.DataFrame({str(place): series for place, series in enumerate(batch)})
        with blaming(self.title, self.udf.function):
            return self.checked(frame.select(result=expr).to_series(), height, returns)

    def on_groups(self, groups: pl.Series, returns: HiveType) -> pl.Series:
        """Call an aggregate for each list of structs. One without rows gives NULL."""
        is_filled = groups.list.len() > 0
        filled = groups.filter(is_filled)
        columns: list[Iterable[Any]] = []
        for place, (parameter, hive_type) in enumerate(zip(self.parameters, self.types, strict=True)):
            lists = filled.list.eval(pl.element().struct[place])
            if parameter.form is Form.VALUE:
                columns.append(to_objects(lists, ArrayType(hive_type)))
            else:
                columns.append([self._column(parameter, group) for group in to_series(lists, ArrayType(hive_type))])
        results = self._each(zip(*columns, strict=True), returns)
        return results.gather(pl.select(pl.when(is_filled).then(is_filled.cum_sum() - 1)).to_series())

    def checked(self, result: pl.Series, height: int, returns: HiveType | None) -> pl.Series:
        if len(result) != height:
            raise ValueError(f"it must give one value for each row, and gave {len(result)} for {height}")
        return result if returns is None else from_series(result, returns)

    def _each(self, rows: Iterable[tuple[Any, ...]], returns: HiveType) -> pl.Series:
        function: Callable[..., Any] = (lambda *row: self._call(row)) if self.constants else self.udf.function
        strict = [place for place, parameter in enumerate(self.parameters) if not parameter.nullable]
        if self.signature.kind == "aggregate":
            strict = []
        is_table, results, row = self.signature.kind == "table", list[Any](), tuple[Any, ...]()
        try:
            for row in rows:
                if self.stop.is_set():
                    break
                if strict and None in row and any(row[place] is None for place in strict):
                    results.append(None)
                else:
                    results.append(_listed(function(*row)) if is_table else function(*row))
        except UserCodeError:
            raise
        except FAILURES as error:
            given = None if self.signature.kind == "aggregate" else row
            raise failure(self.title, source_of(self.udf.function), error, given) from error
        if self.stop.is_set():
            raise CancelledError
        with blaming(self.title, self.udf.function):
            if is_table and len(self.signature.columns) == 1 and not is_complex(self.signature.columns[0].type):
                results = [rows and [_only(row) for row in rows] for rows in results]
            if self.signature.form is not Form.VALUE:
                results = [result.as_py() if hasattr(result, "as_py") else result for result in results]
            return from_objects(results, returns)

    def _call(self, columns: Iterable[Any]) -> Any:
        args = list(columns)
        for place, constant in self.constants.items():
            args.insert(place, constant)
        return self.udf.function(*args)

    @staticmethod
    def _column(parameter: Parameter, series: pl.Series) -> Any:
        return series.rechunk().to_arrow() if parameter.form is Form.ARROW else series


def _listed(rows: Any) -> list[Any] | None:
    if isinstance(rows, str | bytes | dict):
        raise TypeError(f"it must yield rows or return a list of them, not a {type(rows).__name__}")
    return None if rows is None else list(rows)


def _only(row: Any) -> Any:
    """A row of one column may be its value, or a tuple of it."""
    return row[0] if isinstance(row, tuple) and len(row) == 1 else row
