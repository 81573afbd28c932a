"""Commands about the session. As in Hive, all but USE are plain text, not tokens."""

import re

from planner.errors import ParseError
from planner.hiveql.commands import first_word
from planner.hiveql.commands.base import Command, SessionCommand


class Use(SessionCommand):
    database: str


class Set(SessionCommand):
    name: str  # with its namespace, if any
    value: str


class ShowSettings(SessionCommand):
    """`SET`, `SET -v` or `SET name`."""

    name: str | None
    defaults: bool = False


class Reset(SessionCommand):
    names: tuple[str, ...]  # none for all
    to_default: bool  # rather than to the value at start-up


class Resources(SessionCommand):
    action: str  # add, list or delete
    kind: str  # file, jar or archive
    paths: tuple[str, ...]


class Reload(SessionCommand):
    """Hive looks for new Java functions. There are none to find."""


class Source(Command):
    path: str

    @property
    def outside_effect(self) -> str:
        return "runs another script"


class Quit(SessionCommand):
    """`quit` or `exit`."""


def parse(sql: str) -> Command:
    start = first_word(sql)
    verb, text = start[1].lower(), sql[start.end() :].strip()
    line = sql.count("\n", 0, start.end()) + 1
    words = text.split()
    match verb, [word.lower() for word in words]:
        case "use", _:
            return _use(sql)
        case ("delete", ["from", *_]) | ("set", ["role", _]) if "=" not in text or verb == "delete":
            from planner.hiveql.commands import refusals
            from planner.hiveql.cursor import Cursor

            refusals.parse(Cursor(sql))
        case "set", _:
            return _set(text, line)
        case "reset", _:
            return Reset(tuple(word for word in words if word != "-d"), "-d" in words)
        case "source", [_, *_]:
            return Source(text.strip("'\""))
        case "quit" | "exit", []:
            return Quit()
        case "reload", [] | ["function" | "functions"]:
            return Reload()
        case "add" | "list" | "delete", [kind, *paths] if kind.removesuffix("s") in ("file", "jar", "archive"):
            if paths or verb != "add":
                return Resources(verb, kind.removesuffix("s"), _paths(text)[1:])
    usage = {"source": "SOURCE path", "reload": "RELOAD [FUNCTION]", "quit": "QUIT", "exit": "EXIT"}
    raise ParseError(f"Expected {usage.get(verb, f'{verb.upper()} FILE|JAR|ARCHIVE path ...')}.", line, 0)


def _use(sql: str) -> Use:
    from planner.hiveql.cursor import Cursor

    cursor = Cursor(sql)
    cursor.expect("USE")
    command = Use(cursor.name("a database name"))
    cursor.end()
    return command


def _set(text: str, line: int) -> Command:
    if text in ("", "-v"):
        return ShowSettings(None, defaults=bool(text))
    if zone := re.match(r"time\s+zone\s+", text, re.IGNORECASE):
        return Set("hive.local.time.zone", text[zone.end() :].strip("'\""))
    name, equals, value = text.partition("=")
    if not name:
        raise ParseError("Expected SET name=value.", line, 0)
    return Set(name.strip(), value.strip()) if equals else ShowSettings(name)


def _paths(text: str) -> tuple[str, ...]:
    return tuple("".join(parts) for parts in re.findall(r"""'([^']*)'|"([^"]*)"|(\S+)""", text))
