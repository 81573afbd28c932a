"""A program as a typed plan. Its edges are exchanges, which the optimizer and both engines already know."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce

from dagengine.interfaces.api.programs.calling import VertexCall
from dagengine.interfaces.api.programs.graph import Edge, Source, Step, Vertex
from dagengine.interfaces.api.programs.writing import Destination
from formats.types import Field, HiveType
from planner.binder import QueryContext, bind
from planner.binder.plans import extended, reader
from planner.errors import SemanticError, StatementError
from planner.functions import cast, union_type
from planner.hiveql.query import parse_query
from planner.physical.operators import Exchange, Movement
from planner.plan.expressions import Column, SortKey
from planner.plan.operators import Fetch, Operator, Process, Project, Statement


def bind_program(
    writes: Sequence[tuple[Vertex, Destination]], result: Vertex | None, context: QueryContext
) -> Statement:
    if bool(writes) == (result is not None):
        raise SemanticError("A program either writes to tables, or is run with the vertex whose rows to fetch.")
    if result:
        plan = _Planner([result], context).rows(result)
        return Statement((Fetch(plan, tuple(column.name for column in plan.output)),))
    planner = _Planner([vertex for vertex, _ in writes], context)
    sinks = tuple(place.bind(planner.rows(vertex), context) for vertex, place in writes)
    replaced = Counter((t.table.full_name, t.static_partition) for t in (sink.target for sink in sinks) if t.overwrite)
    for (name, _), count in replaced.items():
        if count > 1:
            raise SemanticError(f"The program overwrites the same part of {name} twice.")
    return Statement(sinks)


def read_plan(sql: str, context: QueryContext) -> Operator:
    """Return the query's rows, in columns that have its names."""
    try:
        (fetch,) = bind(parse_query(sql), context).inputs
    except StatementError as error:
        error.line = error.column = None  # its place is in text that the user did not write
        raise
    assert isinstance(fetch, Fetch)
    named = zip(fetch.names, fetch.child.output, strict=True)
    return Project(fetch.child, {Column(name.rpartition(".")[2], column.type): column for name, column in named})


class _Planner:
    def __init__(self, ends: Sequence[Vertex], context: QueryContext) -> None:
        self._context = context
        self._steps: dict[Step, Operator] = {}
        self._readers: Counter[Vertex] = Counter()
        pending = list(ends)
        while pending:
            self._readers[vertex := pending.pop()] += 1
            if isinstance(vertex, Step) and self._readers[vertex] == 1:
                pending += [edge.source for edge in vertex.inputs]

    def rows(self, vertex: Vertex) -> Operator:
        """Return the vertex's rows for one reader. A function runs once however many there are."""
        if isinstance(vertex, Source):
            return read_plan(vertex.sql, self._context)
        assert isinstance(vertex, Step)
        if vertex not in self._steps:
            self._steps[vertex] = self._process(vertex)
        return reader(self._steps[vertex])[0] if self._readers[vertex] > 1 else self._steps[vertex]

    def _process(self, step: Step) -> Process:
        sources = [self.rows(edge.source) for edge in step.inputs]
        keys = [_named(edge.keys, source) for edge, source in zip(step.inputs, sources, strict=True)]
        key_types = [_shared_type(step, columns) for columns in zip(*filter(None, keys), strict=True)]
        inputs = tuple(_along(edge, source, key_types) for edge, source in zip(step.inputs, sources, strict=True))
        given = [tuple(Field(column.name, column.type) for column in source.output) for source in sources]
        keyed = [place for place, edge in enumerate(step.inputs) if edge.keys]
        streamed = next((place for place, edge in enumerate(step.inputs) if edge.movement is Movement.FORWARD), None)
        columns = tuple(Column(column.name, column.type) for column in step.columns)
        function = VertexCall(step.name, step.function, given, step.columns, keyed)
        return Process(inputs, tuple(source.output for source in sources), columns, step.name, function, streamed)


def _along(edge: Edge, source: Operator, key_types: Sequence[HiveType]) -> Operator:
    if edge.movement is Movement.FORWARD and isinstance(edge.source, Source):
        return source  # as in Tez, the tasks read the table themselves
    keys, widened = [], {}
    for column, key_type in zip(_named(edge.keys, source), key_types, strict=False):
        keys.append(column if column.type == key_type else Column(column.name, key_type))
        if keys[-1] is not column:
            widened[keys[-1]] = cast(column, key_type)
    order = tuple(SortKey(column, edge.descending, edge.descending) for column in _named(edge.sort_by, source))
    return Exchange(extended(source, widened), edge.movement, tuple(keys), order)


def _named(names: Sequence[str], source: Operator) -> list[Column]:
    columns = {column.name: column for column in source.output}
    if missing := [name for name in names if name.lower() not in columns]:
        raise SemanticError(f"The table has lost its column {missing[0]} since the program was built.")
    return [columns[name.lower()] for name in names]


def _shared_type(step: Step, keys: Sequence[Column]) -> HiveType:
    """Equal keys meet only if they have one type, since an INT and a BIGINT hash differently."""

    def meet(one: HiveType, other: HiveType) -> HiveType:
        if (met := union_type(one, other)) is None:
            raise SemanticError(
                f"The shuffles into {step.name} have keys of types {one} and {other}, which never meet."
            )
        return met

    return reduce(meet, (key.type for key in keys))
