"""Runs a backtracking match. As a script it runs one for its parent, so it imports nothing of ours."""

from __future__ import annotations

import os
import pickle
import sys
import threading
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import regex

Mode = Literal["search", "fullmatch", "all", "all_with_empty"]


def find(pattern: regex.Pattern[str], mode: Mode, text: str, timeout: float | None) -> list[regex.Match[str]]:
    # The timeout goes by position, which is much faster than by keyword.
    if mode == "all":
        return list(pattern.finditer(text, None, None, False, None, False, timeout))
    if mode == "all_with_empty":  # Java's `Matcher.find` steps over one character after an empty match
        found, position = [], 0
        while position <= len(text) and (match := pattern.search(text, position, None, None, False, timeout)):
            found.append(match)
            position = match.end() + (match.start() == match.end())
        return found
    match = getattr(pattern, mode)(text, timeout=timeout)
    return [match] if match else []


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    _pattern, _mode, _text = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    pickle.dump([match.regs for match in find(_pattern, _mode, _text, None)], sys.stdout.buffer)
