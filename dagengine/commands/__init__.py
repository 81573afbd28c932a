"""Runs every statement that is not a query or an INSERT.

A command is run by the module here that has the name of the module that parsed it, and which loads on first use.
"""

from __future__ import annotations

from functools import singledispatch
from importlib import import_module
from typing import TYPE_CHECKING

from planner.settings.unsupported import Use, check_settings

if TYPE_CHECKING:  # `dagengine --help` imports this package for `scripts`, and does without the engine
    from dagengine.commands.context import Context
    from dagengine.runtime.result import Result
    from planner.hiveql.commands import Command


def run_command(command: Command, session: Context) -> Result:
    from dagengine.runtime.result import Result

    family = type(command).__module__.rpartition(".")[2]
    if family in ("show", "describe"):
        check_settings(session.settings, Use.DESCRIBE)
    import_module(f"{__name__}.{family}")
    return handler(command, session) or Result()


@singledispatch
def handler(command: Command, session: Context) -> Result | None:
    """One with neither rows nor notices returns nothing."""
    raise NotImplementedError(type(command).__name__)
