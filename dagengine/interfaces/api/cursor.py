"""PEP 249's cursor, whose rows also come as Polars, Arrow or pandas."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, Self

import polars as pl

from dagengine.interfaces.api import exceptions
from dagengine.interfaces.api.exceptions import InterfaceError, ProgrammingError, translated
from dagengine.interfaces.api.parameters import Parameters, bind, bind_rows
from dagengine.interfaces.api.plans import Plan
from dagengine.runtime.result import Result
from dagengine.session import OnRun, Session
from formats.python.frames import to_arrow, to_pandas, to_polars
from formats.python.objects import to_rows
from formats.types import DecimalType
from formats.values.time import Unit
from planner.hiveql.script import split_statements
from planner.hiveql.variables import naming_unset_variables, substitute_variables
from planner.plan.operators import Write

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


Row = tuple[Any, ...]
Description = tuple[str, str, None, None, int | None, int | None, bool]
_ROWS_AT_ONCE = 2048  # turned into Python objects for a reader that takes a few at a time


class Owner(Protocol):
    """What cursors and programs need of their connection."""

    closed: bool
    on_run: OnRun | None

    @property
    def session(self) -> Session: ...


class Cursor:
    """Rows stream as they are read. Each way of reading takes those that are left.

    `time_unit` is that of a frame's timestamps. Microseconds reach year 9999, and nanoseconds only 1677 to 2262.
    """

    def __init__(self, connection: Owner) -> None:
        self.connection = connection
        self.arraysize = 1
        self.rowcount = -1  # the rows that the last statement wrote, if it was an INSERT or a CREATE TABLE AS
        self._closed = False
        self._result = Result()
        self._ahead: deque[pl.DataFrame] = deque()  # read from the result, and not yet converted
        self._converted = pl.DataFrame()  # the batch whose last rows are in `_rows`
        self._rows: deque[Row] = deque()

    @property
    def description(self) -> tuple[Description, ...] | None:
        """Each column's name and Hive type, with a decimal's precision and scale. None without a result."""
        described: list[Description] = []
        for column in self._result.columns:
            kind = column.type
            precision, scale = (kind.precision, kind.scale) if isinstance(kind, DecimalType) else (None, None)
            described.append((column.name, str(kind), None, None, precision, scale, True))
        return tuple(described) or None

    @property
    def plan(self) -> Plan | None:
        """The DAG that ran, with its counters, which are complete once all rows are read."""
        return Plan(record.dag, record) if (record := self._result.record) else None

    def execute(self, sql: str, parameters: Parameters | None = None) -> Self:
        session = self._begin()
        with translated():
            statement, line = one_statement(sql)
            if parameters is not None:
                statement = bound(statement, parameters, session)
            return self.take(session.execute(statement, line, self.connection.on_run))

    def executemany(self, sql: str, rows: Iterable[Parameters]) -> Self:
        session, total = self._begin(), 0
        with translated():
            statement, line = one_statement(sql)
            with naming_unset_variables(text := substituted(statement, session), session.settings):
                statements = bind_rows(text, list(rows))
            for filled in statements:
                total += max(self.take(session.execute(filled, line, self.connection.on_run)).rowcount, 0)
        self.rowcount = total
        return self

    def take(self, result: Result) -> Self:
        """Read this result from now on."""
        self._drop_result()
        # Looking ahead raises most errors here, and ends a small query, which frees its locks.
        self._ahead.extend(islice(result.batches, 2))
        self._result = result
        if record := result.record:
            writers = [record.vertices[each.name] for each in record.dag.vertices if isinstance(each.root, Write)]
            self.rowcount = sum(writer.counters.output_rows for writer in writers) if writers else -1
        for notice in result.notices:
            warnings.warn(notice, exceptions.Warning, stacklevel=4)
        return self

    def fetchone(self) -> Row | None:
        self._check_readable()
        if not self._rows and (batch := next(self._batches(), None)) is not None:
            if batch.height > _ROWS_AT_ONCE:
                self._ahead.appendleft(batch.slice(_ROWS_AT_ONCE))
            self._converted = batch.head(_ROWS_AT_ONCE)
            self._rows.extend(self._as_rows(self._converted))
        return self._rows.popleft() if self._rows else None

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        return [row for batch in self._batches() for row in self._as_rows(batch)]

    def polars(self, time_unit: Unit = "us") -> pl.DataFrame:
        with translated():
            return to_polars(self._whole(), self._result.columns, time_unit)

    def arrow(self, time_unit: Unit = "us") -> pa.Table:
        import pyarrow as pa

        columns = self._result.columns
        with translated():  # each batch is converted while the next ones are being read
            tables = [to_arrow(batch, columns, time_unit) for batch in self._batches()]
            return pa.concat_tables(tables) if tables else to_arrow(self._empty(), columns, time_unit)

    def pandas(self, time_unit: Unit = "us") -> pd.DataFrame:
        with translated():
            return to_pandas(self._whole(), self._result.columns, time_unit)

    def polars_batches(self, rows: int = 100_000, time_unit: Unit = "us") -> Iterator[pl.DataFrame]:
        """Each batch but the last has so many rows."""
        with translated():
            yield from (to_polars(batch, self._result.columns, time_unit) for batch in self._sized(rows))

    def arrow_batches(self, rows: int = 100_000, time_unit: Unit = "us") -> pa.RecordBatchReader:
        import pyarrow as pa

        self._check_readable()
        schema = to_arrow(self._empty(), self._result.columns, time_unit).schema
        tables = (batch.rechunk().to_arrow() for batch in self.polars_batches(rows, time_unit))
        return pa.RecordBatchReader.from_batches(schema, (batch for table in tables for batch in table.to_batches()))

    def pandas_batches(self, rows: int = 100_000, time_unit: Unit = "us") -> Iterator[pd.DataFrame]:
        with translated():
            yield from (to_pandas(batch, self._result.columns, time_unit) for batch in self._sized(rows))

    def close(self) -> None:
        self._drop_result()
        self._closed = True

    def setinputsizes(self, sizes: object) -> None:
        """PEP 249 lets this do nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """PEP 249 lets this do nothing."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self) -> Session:
        self._check_open()
        self._drop_result()
        return self.connection.session

    def _drop_result(self) -> None:
        self._result.close()
        self._result, self.rowcount = Result(), -1
        self._ahead.clear()
        self._rows.clear()

    def _check_open(self) -> None:
        if self._closed or self.connection.closed:
            raise InterfaceError(f"The {'cursor' if self._closed else 'connection'} is closed.")

    def _check_readable(self) -> None:
        self._check_open()
        if not self._result.columns:
            raise ProgrammingError("There are no rows to fetch: the last statement has no result.")

    def _batches(self) -> Iterator[pl.DataFrame]:
        result = self._result
        while True:
            self._check_readable()
            if self._result is not result:
                raise ProgrammingError("The cursor has run another statement since these batches were asked for.")
            if self._rows:
                self._ahead.appendleft(self._converted.tail(len(self._rows)))
                self._rows.clear()
            with translated():
                batch = self._ahead.popleft() if self._ahead else next(result.batches, None)
            if batch is None:
                return
            if batch.height:
                yield batch

    def _sized(self, rows: int) -> Iterator[pl.DataFrame]:
        if rows < 1:
            raise ProgrammingError(f"A batch has at least one row, not {rows}.")
        parts, height = [], 0
        for batch in self._batches():
            parts.append(batch.head(rows - height))
            if batch.height > rows - height:
                self._ahead.appendleft(batch.slice(rows - height))
            if (height := height + parts[-1].height) == rows:
                yield pl.concat(parts)
                parts, height = [], 0
        if parts:
            yield pl.concat(parts)

    def _whole(self) -> pl.DataFrame:
        return pl.concat(list(self._batches()) or [self._empty()])

    def _empty(self) -> pl.DataFrame:
        return Result(self._result.columns).frame()

    def _as_rows(self, batch: pl.DataFrame) -> list[Row]:
        with translated():
            return to_rows(batch, [column.type for column in self._result.columns])


def one_statement(sql: str) -> tuple[str, int]:
    """Return the statement without its semicolon, and its first line."""
    statements = list(islice(split_statements(sql), 2))
    if len(statements) != 1:
        raise ProgrammingError("Give exactly one statement. `run_script` takes any number.")
    return statements[0]


def bound(sql: str, parameters: Parameters, session: Session) -> str:
    text = substituted(sql, session)
    with naming_unset_variables(text, session.settings):
        return bind(text, parameters)


def substituted(sql: str, session: Session) -> str:
    return substitute_variables(sql, session.settings, session.variables)
