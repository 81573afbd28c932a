"""The %%hive cell magic. `%load_ext dagengine` adds it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from io import StringIO
from typing import Any

import polars as pl
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, magics_class
from IPython.core.magic_arguments import MagicArgumentParser
from IPython.display import Pretty, display
from rich.console import Console

from dagengine.interfaces.api.connection import Connection, connect
from dagengine.interfaces.api.cursor import Cursor
from dagengine.interfaces.api.exceptions import Error, translated
from dagengine.interfaces.common.progress import progress_table
from formats.python.frames import check_python_years
from planner.hiveql.script import split_statements
from planner.physical.record import RunRecord

_REFRESH_SECONDS = 0.5


def load_ipython_extension(shell: Any) -> None:
    shell.register_magics(HiveMagics)


@magics_class
class HiveMagics(Magics):
    _own: Connection | None = None

    @cell_magic
    def hive(self, line: str, cell: str) -> None:
        """Run the cell's HiveQL, and show its results.

        -c NAME    the variable that holds the connection; later cells keep it
        -o NAME    keep the last result in this variable, as a Polars frame
        -n ROWS    how many rows of a result to show (default: 20)
        --plan     draw the last statement's plan, and do not run it
        --analyze  also draw what happened when each statement ran
        """
        options = _parser().parse_argstring(line)
        if options.rows < 1:
            raise UsageError("--rows must be at least 1.")
        variables = self.shell.user_ns  # type: ignore[union-attr]
        if options.connection and not isinstance(variables.get(options.connection), Connection):
            raise UsageError(f"{options.connection} is not a variable that holds a dagengine connection.")
        statements = ["\n" * (first_line - 1) + sql for sql, first_line in split_statements(cell)]
        try:
            connection = self._own = variables[options.connection] if options.connection else self._own or connect()
            for number, sql in enumerate(statements, 1):
                is_last = number == len(statements)
                if is_last and options.plan:
                    display(connection.plan(sql))
                    return
                with _progress(connection), connection.execute(sql) as cursor:
                    frame = _read(cursor, None if options.analyze or (is_last and options.output) else options.rows + 1)
                    plan = cursor.plan
                if frame is not None:
                    display(_Table(frame, options.rows))
                if frame is not None and is_last and options.output:
                    variables[options.output] = frame
                if options.analyze and plan:
                    display(plan)
        except Error as error:
            raise UsageError(f"{type(error).__name__}: {error}") from None  # shown without a traceback


def _parser() -> MagicArgumentParser:
    parser = MagicArgumentParser(prog="%%hive")
    parser.add_argument("-c", "--connection")
    parser.add_argument("-o", "--output")
    parser.add_argument("-n", "--rows", type=int, default=20)
    parser.add_argument("--plan", action="store_true")
    parser.add_argument("--analyze", action="store_true")
    return parser


def _read(cursor: Cursor, most: int | None) -> pl.DataFrame | None:
    if not cursor.description:
        return None
    first = next(cursor.polars_batches(most), None) if most else None
    return cursor.polars() if first is None else first


class _Table:
    def __init__(self, frame: pl.DataFrame, most: int) -> None:
        self._names = frame.columns
        with translated():
            for series in frame.head(most):
                check_python_years(series)
        self._rows = [["NULL" if value is None else str(value) for value in row] for row in frame.head(most).rows()]
        self._note = (
            f"The first {most} rows" if frame.height > most else f"{frame.height} row{'s' * (frame.height != 1)}"
        )

    def __repr__(self) -> str:
        return "\n".join([*map("\t".join, [self._names, *self._rows]), self._note])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            style = "text-align: left; white-space: pre-wrap"
            return "<tr>" + "".join(f'<{tag} style="{style}">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in self._rows)
        # The classes keep MathJax from reading `$` in a value.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore">{line("th", self._names)}{body}</table><p>{self._note}</p>'
        )


@contextmanager
def _progress(connection: Connection) -> Iterator[None]:
    """Show a live table of the vertices, once a statement has run long enough to need one."""
    records: list[RunRecord] = []
    finished, started = threading.Event(), time.perf_counter()

    def show() -> None:
        handle, ended = None, False
        while not ended:
            ended = finished.wait(_REFRESH_SECONDS)
            if records and (handle or not ended):
                console = Console(file=(text := StringIO()), width=100, force_jupyter=False, color_system=None)
                console.print(progress_table(records[-1], time.perf_counter() - started))
                if handle:
                    handle.update(Pretty(text.getvalue()))
                else:
                    handle = display(Pretty(text.getvalue()), display_id=True)

    before, connection.on_run = connection.on_run, records.append
    (thread := threading.Thread(target=show, daemon=True)).start()
    try:
        yield
    finally:
        connection.on_run = before
        finished.set()
        thread.join()
