"""The interactive shell."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import Completer
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from prompt_toolkit.output import create_output
from pygments.lexers.sql import SqlLexer

from dagengine.commands.scripts import is_quit
from dagengine.interfaces.cli.runner import Runner
from dagengine.interfaces.common.completion import HiveCompleter
from dagengine.session import Session
from planner.hiveql.script import is_complete
from planner.settings import shell
from planner.settings.secrets import redact


def run_shell(runner: Runner) -> int:
    session = runner.session
    editor = new_editor(lambda text: is_complete(text) or is_quit(text), HiveCompleter(session))
    if not runner.silent:
        print(
            "dagengine. End a statement with ; and Enter. Tab completes, Ctrl-C cancels, Ctrl-D quits.", file=sys.stderr
        )
    with suppress(EOFError):
        while not runner.stdout_closed:
            with suppress(KeyboardInterrupt):
                # Polars' handler for Ctrl-C must stay in place, or a running query would not stop.
                runner.run_script(editor.prompt(_prompt(session), handle_sigint=False))
    return 0


def new_editor(
    is_ready: Callable[[str], bool], completer: Completer | None = None, lexer: type[Any] = SqlLexer
) -> PromptSession[str]:
    return PromptSession(
        multiline=True,
        prompt_continuation=lambda width, *_: "> ".rjust(width),
        key_bindings=_key_bindings(is_ready),
        history=_history(),
        auto_suggest=AutoSuggestFromHistory(),
        completer=completer,
        complete_while_typing=False,
        lexer=PygmentsLexer(lexer),
        output=create_output(always_prefer_tty=True),
    )


def _prompt(session: Session) -> str:
    database = f" ({session.database})" * session.settings[shell.PRINT_DATABASE]
    return f"{session.settings[shell.PROMPT]}{database}> "


def _key_bindings(is_ready: Callable[[str], bool]) -> KeyBindings:
    keys = KeyBindings()

    @keys.add("enter")
    def run_or_continue(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.complete_state and buffer.complete_state.current_completion:
            buffer.complete_state = None
        elif is_ready(buffer.text):
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return keys


def _history() -> History:
    """Statements can hold private data, so only their owner may read the file."""
    path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state", "dagengine", "history")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as error:
        print(f"History will not be saved: {error.strerror}: {path}", file=sys.stderr)
        return InMemoryHistory()
    return _RedactedHistory(path)


class _RedactedHistory(FileHistory):
    def store_string(self, string: str) -> None:
        if "!connect" not in string:  # its last word may be a password
            super().store_string(redact(string))
