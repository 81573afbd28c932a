"""Runs statements on the server, and Beeline's `!` commands here."""

import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from getpass import getpass
from typing import Any

from dagengine.commands.scripts import MAX_SOURCE_DEPTH, is_quit, read_script
from dagengine.errors import describe_error
from dagengine.interfaces.cli.beeline.output import Options, print_rows
from dagengine.interfaces.server import Client, Failure, Url, idl
from formats.errors import HiveError
from planner.hiveql.script import split_statements

FAILED = 2  # as Beeline exits
_HELP = """\
!connect URL [USER [PASSWORD]]   open a connection in place of this one
!close                           close it
!tables [PATTERN]                list tables, with % and _ as wildcards
!columns TABLE, !describe TABLE  list a table's columns
!primarykeys TABLE               list its primary key
!typeinfo                        list the types
!outputformat FORMAT             table, vertical, csv2, tsv2, dsv, csv, tsv or json
!set [NAME VALUE]                show or change an option
!run FILE                        run a script
!sh COMMAND                      run a program on this machine
!quit                            or !q, or !exit"""


class Beeline:
    def __init__(self, options: Options, configuration: Mapping[str, str]) -> None:
        self.client: Client | None = None
        self._options, self._configuration = options, configuration
        self._depth = 0

    def connect(self, url: str, user: str = "", password: str | None = "") -> None:
        """With None, ask for the password."""
        password = getpass("Password: ") if password is None else password
        client = Client(Url.parse(url), user, password, self._configuration)
        self.close()
        self.client = client
        self._say(f"Connected to {client.url}")

    def close(self) -> None:
        if self.client:
            self.client.close()
        self.client = None

    def run_script(self, text: str) -> bool:
        """Say whether all of it succeeded. A `!` command ends with its line."""
        succeeded = True
        for statement, _ in split_statements(text, bang_lines=True):
            succeeded = self.attempt(partial(self._run, statement.strip())) and succeeded
            if not (succeeded or self._options.force):
                break
        return succeeded

    def attempt(self, action: Callable[[], None]) -> bool:
        try:
            action()
        except Failure as failure:
            print(f"Error: {failure} (state={failure.sql_state or ''},code={failure.code})", file=sys.stderr)
        except HiveError as error:
            print(describe_error(error), file=sys.stderr)
        else:
            return True
        return False

    def _run(self, statement: str) -> None:
        if is_quit(statement):
            raise SystemExit(0)
        if not statement.startswith("!"):
            return self._show("ExecuteStatement", idl.ExecuteRequest, statement, None, True)
        try:
            verb, *words = shlex.split(statement[1:]) or [""]
        except ValueError as error:
            raise HiveError(f"{error} in the ! command.") from None
        return self._command(verb.lower(), words)

    def _command(self, verb: str, words: list[str]) -> None:
        match verb, words:
            case "quit" | "q" | "exit", []:
                raise SystemExit(0)
            case "help" | "?", []:
                print(_HELP, flush=True)
            case "connect", [url, user] if sys.stdin.isatty():
                self.connect(url, user, None)
            case "connect", [url, *login] if len(login) <= 2:
                self.connect(url, *login)
            case "close" | "closeall", []:
                self.close()
            case "tables" | "table", [] | [_]:
                self._show("GetTables", idl.TablesRequest, *_qualified(words[0] if words else "%"))
            case "columns" | "describe", [table]:
                self._show("GetColumns", idl.ColumnsRequest, *_qualified(table))
            case "primarykeys", [table]:
                self._show("GetPrimaryKeys", idl.SearchRequest, *_qualified(table))
            case "typeinfo", []:
                self._show("GetTypeInfo", idl.SessionRequest)
            case "outputformat", [name]:
                self._options.set("outputformat", name)
            case "set", [name, value]:
                self._options.set(name, value)
            case "set", []:
                print(*(f"{name:<18}{value}" for name, value in vars(self._options).items()), sep="\n", flush=True)
            case "run", [path]:
                self._run_file(path)
            case "sh", [_, *_]:
                _run_program(words)
            case _:
                raise HiveError(f"Unknown command, or wrong arguments: !{verb}. !help lists the commands.")

    def _run_file(self, path: str) -> None:
        if self._depth >= MAX_SOURCE_DEPTH:
            raise HiveError(f"Scripts run one another more than {MAX_SOURCE_DEPTH} deep. Is there a cycle?")
        self._depth += 1
        try:
            if not self.run_script(read_script(path)):
                raise HiveError(f"The script {path} failed.")
        finally:
            self._depth -= 1

    def _show(self, call: str, request_type: Any, *fields: object) -> None:
        if not (client := self.client):
            raise HiveError("No current connection. Use !connect.")
        started = time.perf_counter()

        def interrupt(*_: object) -> None:
            client.interrupt()
            signal.signal(signal.SIGINT, lambda *_: sys.exit(130))  # a second press gives up on the server

        usual_handler = signal.signal(signal.SIGINT, interrupt)
        try:
            with client.operation(call, request_type(client.session, *fields)) as (columns, pages):
                count = print_rows(columns, pages, self._options) if columns else 0
        finally:
            signal.signal(signal.SIGINT, usual_handler)
        rows = f"{count or 'No'} row{'s' * (count != 1)} {'selected' if columns else 'affected'}"
        self._say(f"{rows} ({time.perf_counter() - started:.3f} seconds)")

    def _say(self, text: str) -> None:
        if not self._options.silent:
            print(text, file=sys.stderr)


def _qualified(name: str) -> tuple[str | None, str]:
    database, _, table = name.rpartition(".")
    return database or None, table


def _run_program(arguments: list[str]) -> None:
    try:
        status = subprocess.run(arguments).returncode
    except OSError as error:
        raise HiveError(f"Cannot run {arguments[0]}: {error.strerror}.") from None
    if status:
        raise HiveError(f"{arguments[0]} failed with exit status {status}.")
