"""Reads scripts as editors save them, and follows `source`."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from formats.errors import FileError, HiveError
from planner.errors import add_sentence

if TYPE_CHECKING:
    from dagengine.commands.context import Context

MAX_SOURCE_DEPTH = 32


class Script(NamedTuple):
    text: str
    path: str


def decode_script(data: bytes) -> str:
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    return TextIOWrapper(BytesIO(data), encoding, errors="replace").read()  # CRLF and CR both end a line


def read_script(path: str) -> str:
    try:
        return decode_script(Path(re.sub("^file:(//)?", "", path)).read_bytes())
    except OSError as error:
        raise FileError(f"Cannot read the script {path}: {error.strerror}.") from None


def sourced_script(statement: str, session: Context, depth: int) -> Script | None:
    """Return the script that a `source FILE` statement names, or None for any other. `depth` counts enclosing ones."""
    from planner.hiveql.variables import naming_unset_variables, substitute_variables

    if not (found := re.match(r"\s*source\s+(.+)", statement, re.IGNORECASE | re.DOTALL)):
        return None
    path = substitute_variables(found[1], session.settings, session.variables)
    if depth >= MAX_SOURCE_DEPTH:
        raise FileError(f"Scripts source one another more than {MAX_SOURCE_DEPTH} deep at {path}. Is there a cycle?")
    with naming_unset_variables(path, session.settings):
        return Script(read_script(path), path)


@contextmanager
def in_script(path: str | None, line: int) -> Iterator[None]:
    """Add to an error the file and line of its statement. The script that the user started has no `path`."""
    try:
        yield
    except HiveError as error:
        if path:
            add_sentence(error, f"(In {path}, in the statement at line {line}.)")
        raise


def is_quit(statement: str) -> bool:
    return statement.strip().lower() in ("quit", "exit")
