"""Runs every statement that is not a query or an INSERT.

A command is run by the module here that has the name of the module that parsed it, and which loads on first use.
"""

from __future__ import annotations

from functools import singledispatch
from importlib import import_module
from typing import TYPE_CHECKING

from dagengine.runtime.result import Result
from formats.table import Table
from planner.hiveql.commands import Command
from planner.settings.unsupported import Use, check_settings

if TYPE_CHECKING:
    from dagengine.session import Session
    from planner.hiveql.commands import CreateTable


def run_command(command: Command, session: Session) -> Result:
    family = type(command).__module__.rpartition(".")[2]
    if family in ("show", "describe"):
        check_settings(session.settings, Use.DESCRIBE)
    import_module(f"{__name__}.{family}")
    return handler(command, session)


@singledispatch
def handler(command: Command, session: Session) -> Result:
    raise NotImplementedError(type(command).__name__)


def describe_target(command: CreateTable, session: Session) -> Table:
    """Return the table that the statement would create. That of a CREATE TABLE ... AS SELECT has no columns yet."""
    from dagengine.commands.create import new_table

    return new_table(command, session)
