"""Building and running a DAG by hand."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from dagengine.interfaces.api.cursor import Cursor, Owner, bound
from dagengine.interfaces.api.exceptions import translated
from dagengine.interfaces.api.parameters import Parameters
from dagengine.interfaces.api.plans import Plan
from dagengine.interfaces.api.programs.graph import Edge, Source, Vertex, make_step
from dagengine.interfaces.api.programs.planning import bind_program, read_plan
from dagengine.interfaces.api.programs.writing import Destination
from dagengine.interfaces.api.tables import destination, quoted_table
from formats.types import Field
from planner.hiveql.names import quote_name


class Program:
    """Tables, Python functions of Polars frames, and the edges between them. Nothing runs before `run`."""

    def __init__(self, connection: Owner) -> None:
        self._connection = connection
        self._writes: list[tuple[Vertex, Destination]] = []

    def read(
        self, table: str, columns: Sequence[str] = (), where: str | None = None, parameters: Parameters = ()
    ) -> Vertex:
        """Read a table or view. `where` is HiveQL, and skips the partitions that it rules out."""
        session = self._connection.session
        listed = ", ".join(map(quote_name, [columns] if isinstance(columns, str) else columns)) or "*"
        with translated(), session.snapshot() as snapshot:
            condition = bound(where or "TRUE", parameters, session)
            sql = f"SELECT {listed} FROM {quoted_table(table)} WHERE ({condition}\n)"
            plan = read_plan(sql, session.query_context(snapshot))
        return Source(tuple(Field(column.name, column.type) for column in plan.output), sql)

    def vertex(self, function: Callable[..., Any], *inputs: Vertex | Edge, returns: str | None = None) -> Vertex:
        """Add a function that takes a frame for each input. A vertex given as an input comes one to one.

        `returns` lists its columns, as in "word string, n bigint". Without it they are found by a call on empty frames.
        """
        with translated():
            return make_step(
                function, [each.one_to_one() if isinstance(each, Vertex) else each for each in inputs], returns
            )

    def map_reduce(
        self, source: Vertex, mapper: Callable[..., Any], reducer: Callable[..., Any], *, by: str | Sequence[str]
    ) -> Vertex:
        """The mapper gets batches. The reducer gets whole groups of its rows, sorted by the keys."""
        keys = [by] if isinstance(by, str) else by
        return self.vertex(reducer, self.vertex(mapper, source).shuffle(*keys, sort_by=keys))

    def write(
        self, vertex: Vertex, table: str, partition: Mapping[str, Any] | None = None, overwrite: bool = False
    ) -> None:
        """Columns go by name. Partition columns without a value here take theirs from the rows."""
        self._writes.append((vertex, destination(table, partition, overwrite)))

    def run(self, result: Vertex | None = None) -> Cursor:
        """Commit all the writes together or, in a program without any, fetch the rows of `result`."""
        connection, build = self._connection, partial(bind_program, self._writes, result)
        with translated():
            return Cursor(connection).take(connection.session.execute_plan(build, connection.on_run, "-- A program"))

    def plan(self, result: Vertex | None = None) -> Plan:
        with translated():
            return Plan(self._connection.session.compile_plan(partial(bind_program, self._writes, result)))
