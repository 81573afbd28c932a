"""The options that every subcommand takes, and the session that they describe."""

from __future__ import annotations

import gc
import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from dagengine.commands.scripts import read_script
from dagengine.interfaces.common.configuration import configuration_directory, expanded, read_hive_site
from formats.errors import FileError

if TYPE_CHECKING:
    from dagengine.session import Session
    from dagengine.tools.rehearsal import Rehearsal

_MOST_TASKS = 256


def add_session_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("session options").add_argument
    add("--database", "-database", metavar="NAME", help="the database to start in")
    add("--hiveconf", "-hiveconf", action="append", default=[], type=assignment, metavar="KEY=VALUE", help="a setting")
    names = ("--hivevar", "-hivevar", "--define", "-d")
    add(*names, action="append", default=[], type=assignment, metavar="KEY=VALUE", help="a variable, for ${KEY}")
    add("--config", metavar="DIR", help="the folder of hive-site.xml and .hiverc (default: ~/.config/dagengine)")


def add_script_options(parser: ArgumentParser, required: bool) -> None:
    source = parser.add_mutually_exclusive_group(required=required)
    source.add_argument("-e", dest="sql", metavar="SQL", type=_text, help="statements, separated by semicolons")
    source.add_argument("-f", dest="file", metavar="FILE", help="a file of statements")


def add_vary_option(parser: ArgumentParser, default: str) -> None:
    text = f"a setting's values; repeat it for every combination ({default})"
    parser.add_argument("--vary", action="append", default=[], type=assignment, metavar="KEY=A,B,...", help=text)


def add_tasks_option(parser: ArgumentParser, remark: str = "") -> None:
    text = f"cut each vertex into N tasks, and show each task's rows and the skew{remark}"
    parser.add_argument("--tasks", type=_task_count, metavar="N", help=text)


def _task_count(argument: str) -> int:
    if positive(argument) > _MOST_TASKS:
        raise ArgumentTypeError(f"expected at most {_MOST_TASKS}, not {argument}")
    return int(argument)


def varied(options: Namespace) -> dict[str, list[str]]:
    vary: dict[str, list[str]] = {}
    for key, values in options.vary:
        vary.setdefault(key, []).extend(value.strip() for value in values.split(","))
    return vary


def script_text(options: Namespace) -> str:
    return read_script(options.file) if options.sql is None else str(options.sql)


def config_directory(options: Namespace) -> Path:
    if options.config is None:
        return configuration_directory()
    if not os.path.isdir(options.config):
        raise FileError(f"--config takes the folder that holds hive-site.xml, and {options.config} is not a folder.")
    return Path(options.config)


def session_settings(options: Namespace) -> dict[str, str]:
    return expanded(read_hive_site(config_directory(options) / "hive-site.xml") | dict(options.hiveconf))


@cache
def _session_class() -> type[Session]:
    """Import the engine, which --help does without. Its modules stay, so the collector need never scan them."""
    from dagengine.runtime.process import collector_paused

    with collector_paused():
        from dagengine.session import Session

        gc.freeze()
    return Session


def open_session(options: Namespace) -> Session:
    with ExitStack() as on_failure:
        session = on_failure.enter_context(_session_class()(session_settings(options), dict(options.hivevar)))
        session.history.interface = "cli"
        session.use_database(options.database)
        on_failure.pop_all()
    return session


def rehearsal(options: Namespace) -> Rehearsal:
    from dagengine.tools.rehearsal import Rehearsal
    from planner.settings.execution import MAP_TASKS, REDUCERS

    kind, settings = Rehearsal, session_settings(options)
    if options.tasks:
        settings |= dict.fromkeys((MAP_TASKS.name, REDUCERS.name), str(options.tasks))
    if options.file and options.file.endswith(".pig"):
        from dagengine.pig import PigRehearsal

        kind = PigRehearsal
    return kind(script_text(options), settings, dict(options.hivevar), options.database)


def output_path(name: str, extensions: Sequence[str]) -> Path:
    """Check before any work is done that the file is of a known kind and has a folder to go in."""
    path = Path(name)
    if path.suffix.lower() not in extensions:
        raise FileError(f"Cannot tell what to write to {name}: its extension must be one of {', '.join(extensions)}.")
    if not path.parent.is_dir() or path.is_dir():
        raise FileError(f"Cannot write {name}: " + ("it is a folder." if path.is_dir() else "its folder is missing."))
    return path


def assignment(argument: str) -> tuple[str, str]:
    key, equals, value = _text(argument).partition("=")
    if not (key.strip() and equals):
        raise ArgumentTypeError(f"expected KEY=VALUE, not '{argument}'")
    return key.strip(), value


def _text(argument: str) -> str:
    """Unlike in a file, a lone CR stays: it may be a delimiter."""
    return os.fsencode(argument).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def positive(argument: str) -> int:
    if not argument.isdecimal() or int(argument) < 1:
        raise ArgumentTypeError(f"expected a whole number from 1 up, not '{argument}'")
    return int(argument)
