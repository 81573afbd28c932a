"""Runs a script's statements in turn: rows to stdout, everything else to stderr."""

import sys
import time
from contextlib import closing
from dataclasses import dataclass

from dagengine.commands.scripts import in_script, is_quit, sourced_script
from dagengine.errors import CancelledError
from dagengine.interfaces.cli.failures import FAILED, INTERRUPTED, PIPE_CLOSED, discard_stdout, report_failure
from dagengine.interfaces.cli.rows import format_batch
from dagengine.interfaces.common.progress import Progress
from dagengine.runtime.result import Result
from dagengine.session import Session
from formats.errors import FileError
from planner.errors import StatementError
from planner.hiveql.script import is_sql, split_statements
from planner.settings import shell
from planner.settings.secrets import redact


@dataclass
class Runner:
    session: Session
    silent: bool = False
    verbose: bool = False
    stdout_closed: bool = False

    def run_script(self, text: str, path: str | None = None, depth: int = 0) -> int:
        """Return an exit status: the first failure's or, when errors are ignored, the last statement's, as in Hive."""
        status = 0
        for statement, line in split_statements(text):
            if is_quit(statement):
                raise SystemExit(0)
            if self.stdout_closed:
                raise SystemExit(PIPE_CLOSED)  # not 0, since part of the script has not run
            status = self._attempt(statement, line, path, depth)
            if status == INTERRUPTED or (status and not self.session.settings[shell.IGNORE_ERRORS]):
                break
        return status

    def _attempt(self, statement: str, line: int, path: str | None, depth: int) -> int:
        try:
            with in_script(path, line):
                if script := sourced_script(statement, self.session, depth):
                    return self.run_script(script.text, script.path, depth + 1)
                self._run(statement, line)
        except (KeyboardInterrupt, CancelledError):
            report_failure(CancelledError())
            return INTERRUPTED
        except BrokenPipeError:
            self.stdout_closed = True
        except SystemExit:
            raise
        except BaseException as error:  # a panic in Polars is no Exception
            report_failure(error)
            if isinstance(error, StatementError) and sys.stderr.isatty():
                _point_at(error, statement, line)
            return FAILED
        return 0

    def _run(self, statement: str, line: int) -> None:
        settings = self.session.settings
        talkative = not (self.silent or settings[shell.SILENT]) and is_sql(statement)
        if self.verbose:
            write_output(redact(statement.strip()).encode() + b"\n")
        started = time.perf_counter()
        live = talkative and settings[shell.PROGRESS] and sys.stderr.isatty()
        with (
            closing(Progress()) as progress,
            closing(self.session.execute(statement, line, on_run=progress.watch if live else None)) as result,
        ):
            rows = self._print_rows(result, progress, talkative, header=is_sql(statement))
        for notice in result.notices:
            print(notice, file=sys.stderr)
        if talkative:
            fetched = f", Fetched: {rows} row(s)" if rows else ""
            print(f"Time taken: {time.perf_counter() - started:.3f} seconds{fetched}", file=sys.stderr)

    def _print_rows(self, result: Result, progress: Progress, talkative: bool, header: bool) -> int:
        settings = self.session.settings
        batch = next(result.batches, None)  # most failures come before the first rows, and get no OK
        progress.finish()
        if talkative:
            print("OK", file=sys.stderr)
        if header and result.columns and settings[shell.PRINT_HEADER]:
            write_output("\t".join(column.name for column in result.columns).encode() + b"\n")
        rows = 0
        while batch is not None:
            rows += batch.height
            for lines in format_batch(batch, result, settings[shell.ESCAPE_NEWLINES]):
                write_output(lines)
            batch = next(result.batches, None)
        return rows


def write_output(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        discard_stdout()
        if isinstance(error, BrokenPipeError):
            raise
        report_failure(FileError(f"Cannot write the rows to standard output: {error.strerror}."))
        raise SystemExit(FAILED) from None


def _point_at(error: StatementError, statement: str, first_line: int) -> None:
    """Show the line at fault with a caret, unless variables have moved its columns."""

    lines = redact(statement).split("\n")
    if error.line is None or not 0 <= error.line - first_line < len(lines) or "${" in statement:
        return
    from rich.cells import cell_len

    text, column = lines[error.line - first_line].replace("\t", " "), error.column or 0
    before = text[max(column - 50, 0) : column].lstrip()
    print(f"  {before}{text[column : column + 26]}\n  {' ' * cell_len(before)}^", file=sys.stderr)
