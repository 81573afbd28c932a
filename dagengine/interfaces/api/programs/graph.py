"""A program's vertices and edges, as its author joins them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dagengine.interfaces.api.programs.calling import find_columns
from formats.types import Field
from planner.errors import SemanticError, UnsupportedError, did_you_mean
from planner.hiveql.types import parse_columns
from planner.physical.operators import Movement


@dataclass(frozen=True, eq=False)
class Vertex:
    columns: tuple[Field, ...]

    @property
    def schema(self) -> dict[str, str]:
        """Each column's Hive type."""
        return {column.name: str(column.type) for column in self.columns}

    def one_to_one(self) -> Edge:
        """Rows go on as they are, in batches."""
        return Edge(self, Movement.FORWARD)

    def broadcast(self) -> Edge:
        """Every call gets all the rows."""
        return Edge(self, Movement.BROADCAST)

    def shuffle(self, *keys: str, sort_by: str | Sequence[str] = (), descending: bool = False) -> Edge:
        """Rows with equal keys meet in one call. Without keys, all rows do."""
        order = [sort_by] if isinstance(sort_by, str) else sort_by
        return Edge(self, Movement.SHUFFLE if keys else Movement.GATHER, tuple(keys), tuple(order), descending)


@dataclass(frozen=True, eq=False)
class Edge:
    source: Vertex
    movement: Movement
    keys: tuple[str, ...] = ()
    sort_by: tuple[str, ...] = ()
    descending: bool = False


@dataclass(frozen=True, eq=False)
class Source(Vertex):
    sql: str


@dataclass(frozen=True, eq=False)
class Step(Vertex):
    name: str
    function: Callable[..., Any]
    inputs: tuple[Edge, ...]


def make_step(function: Callable[..., Any], inputs: Sequence[Edge], returns: str | None) -> Step:
    name = getattr(function, "__name__", type(function).__name__)
    if not callable(function) or not inputs or not all(isinstance(edge, Edge) for edge in inputs):
        raise SemanticError("A vertex needs a function, then one or more vertices or edges.")
    for edge in inputs:
        for key in (*edge.keys, *edge.sort_by):
            if key.lower() not in (known := edge.source.schema):
                raise SemanticError(f"The input of {name} has no column '{key}'.{did_you_mean(key, known)}")
    spread = [edge for edge in inputs if edge.movement is not Movement.BROADCAST]
    if len(spread) > 1 and any(edge.movement is Movement.FORWARD for edge in spread):
        raise UnsupportedError(
            f"{name} cannot pair a one-to-one input with another that is not a broadcast. Shuffle both by their keys."
        )
    if len({len(edge.keys) for edge in spread}) > 1:
        raise SemanticError(f"The shuffles into {name} need the same number of keys.")
    columns = (
        parse_columns(returns) if returns else find_columns(name, function, [edge.source.columns for edge in inputs])
    )
    return Step(columns, name, function, tuple(inputs))
