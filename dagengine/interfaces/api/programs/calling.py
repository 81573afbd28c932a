"""Calls a vertex's function, with frames of natural types on its side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from dagengine.errors import UserCodeError
from dagengine.udfs.failures import blaming
from formats.python.frames import as_frame, from_series, hive_type_of, is_frame, to_polars
from formats.types import Field

Columns = tuple[Field, ...]


@dataclass(frozen=True)
class VertexCall:
    name: str
    function: Callable[..., Any]
    inputs: Sequence[Columns]
    columns: Columns
    keyed: Sequence[int]  # the inputs that are shuffled by keys

    def __call__(self, *batches: pl.DataFrame) -> pl.DataFrame:
        parts = [_empty(self.columns)]
        if not self.keyed or any(batches[place].height for place in self.keyed):  # a task may get no key at all
            frames = list(map(to_polars, batches, self.inputs))
            with blaming(f"The vertex {self.name}", self.function):
                parts += map(self._conformed, _frames(self.function(*frames)))
        return pl.concat(parts)

    def _conformed(self, frame: pl.DataFrame) -> pl.DataFrame:
        given = {series.name.lower(): series for series in frame}
        if sorted(map(str.lower, frame.columns)) != sorted(names := [column.name for column in self.columns]):
            raise ValueError(f"it gave the columns ({', '.join(frame.columns)}), not ({', '.join(names)})")
        converted = {}
        for column in self.columns:
            try:
                converted[column.name] = from_series(given[column.name], column.type)
            except ValueError as error:
                raise ValueError(f"in its column {column.name}, {error}") from None
        return pl.DataFrame(converted)


def find_columns(name: str, function: Callable[..., Any], inputs: Sequence[Columns]) -> Columns:
    frames = [to_polars(_empty(columns), columns) for columns in inputs]
    try:
        with blaming(f"The vertex {name}", function):
            if (first := next(_frames(function(*frames)), None)) is None or not first.width:
                raise ValueError("it gave no columns")
            return tuple(Field(column.lower(), hive_type_of(dtype)) for column, dtype in first.schema.items())
    except UserCodeError as error:
        advice = "That was a call on empty frames, to find its columns. To do without it, give `returns`."
        raise UserCodeError(f"{str(error).rstrip('.')}. {advice}") from error.__cause__


def _frames(result: Any) -> Iterator[pl.DataFrame]:
    for part in () if result is None else result if isinstance(result, Iterator | list) else [result]:
        if not is_frame(part):
            raise TypeError(f"it must return or yield data frames, not a {type(part).__name__}")
        frame = as_frame(part)
        yield frame.collect() if isinstance(frame, pl.LazyFrame) else frame


def _empty(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame(schema={column.name: column.type.dtype for column in columns})
