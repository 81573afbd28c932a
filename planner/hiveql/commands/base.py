"""What all commands share, and EXPLAIN, which the session handles itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, dataclass_transform

if TYPE_CHECKING:
    from planner.hiveql.cursor import TableName


@dataclass_transform(frozen_default=True)
class Node:
    """Something that was parsed. A subclass that declares fields is a frozen dataclass."""

    def __init_subclass__(cls) -> None:
        if cls.__annotations__:
            dataclass(frozen=True)(cls)


class Command(Node):
    """A parsed statement that is not a query. Its properties let a caller decide whether it may run."""

    @property
    def outside_effect(self) -> str | None:
        """What it may change outside the warehouse, as a phrase such as 'runs a shell command'."""
        return None

    @property
    def fills(self) -> tuple[TableName, ...]:
        """The tables that it puts rows into without running a query."""
        return ()


class SessionCommand(Command):
    """Reports something, or changes only the session."""


class Explain(Command):
    statement: str  # with blanks in place of EXPLAIN and its options, so that positions hold
    command: Command | None = None  # the statement, parsed; None for a query or an INSERT
    analyze: bool = False
    formatted: bool = False
    extended: bool = False
    dependency: bool = False
    logical: bool = False
    authorization: bool = False
    vectorization: bool = False
    only: bool = False
    detail: str = "summary"  # of VECTORIZATION: summary, operator, expression or detail

    @property
    def outside_effect(self) -> str | None:
        return self.command.outside_effect if self.analyze and self.command else None
