"""The Transform operator: pipes rows through a user's program, as TRANSFORM, MAP and REDUCE do."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from tempfile import TemporaryFile
from threading import Event
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from dagengine.errors import ExecutionError
from dagengine.runtime.cancellation import check_cancelled
from formats.scanning.streaming import first_rows
from formats.stores.temporary import temporary_folder
from formats.text import decode_rows, encode_rows
from formats.types import Field, is_text
from planner.plan.expressions import Column
from planner.plan.operators import Transform
from planner.settings.language import ALLOW_UNREAD_INPUT, ESCAPE_SCRIPT_INPUT
from planner.settings.registry import Setting
from planner.settings.secrets import without_credentials

_ESCAPES = {"\\": r"\\", "\n": r"\n", "\r": r"\r", "\t": r"\t"}
_PIPE_BYTES = 64 * 1024  # this much input is accepted by the pipe, whether or not the script reads it
_BATCH_BYTES = 4 * 1024 * 1024
_STDERR_BYTES = 2000
_WAIT_SECONDS = 0.05


def apply_transform(frame: pl.LazyFrame, transform: Transform, cancelled: Event) -> pl.LazyFrame:
    if not _is_set(transform, ESCAPE_SCRIPT_INPUT):
        return _piped(frame, transform, cancelled)
    sent, received = (
        pl.col([column.key for column in columns if is_text(column.type)])
        for columns in (transform.child.output, transform.columns)
    )
    rows = _piped(frame.with_columns(sent.str.replace_many(_ESCAPES)), transform, cancelled)
    return rows.with_columns(received.str.replace_many(list(_ESCAPES.values()), list(_ESCAPES)))


def _is_set(transform: Transform, setting: Setting[bool]) -> bool:
    return setting.parse(transform.settings.get(setting.name, setting.default_text))


def _piped(frame: pl.LazyFrame, transform: Transform, cancelled: Event) -> pl.LazyFrame:
    def source(_columns: object, _predicate: object, limit: int | None, _size: object) -> Iterator[pl.DataFrame]:
        with closing(_run(frame, transform, cancelled)) as outputs:
            batches = (decode_rows(output, _fields(transform.columns), transform.output_storage) for output in outputs)
            yield from first_rows(batches, limit)

    schema = {column.key: column.type.dtype for column in transform.columns}
    # Only a limit may be pushed into the source: Polars would have to pickle a predicate that calls Python.
    return register_io_source(source, schema=schema, is_pure=False).map_batches(
        lambda batch: batch, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=True, streamable=True
    )


def split_command(command: str) -> list[str]:
    """Split as Hive does, with no shell: at spaces outside quotes, and at every quote. There are no escapes."""
    words = re.findall(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""", command)
    return [word for word in map("".join, words) if word]


def _fields(columns: tuple[Column, ...]) -> list[Field]:
    return [Field(column.key, column.type) for column in columns]


def _run(frame: pl.LazyFrame, transform: Transform, cancelled: Event) -> Generator[bytes, None, None]:
    """Yield the script's output in whole lines, while another thread feeds it."""
    fields = _fields(transform.child.output)
    batches = frame.select(field.name for field in fields).collect_batches()
    inputs = (encode_rows(batch, fields, transform.input_storage) for batch in batches if batch.height)
    if (first := next(inputs, None)) is None:
        return  # Hive starts a script at its first row
    with temporary_folder() as directory, TemporaryFile() as stderr:
        with _start(transform, Path(directory), stderr) as script, ThreadPoolExecutor(1, "script-input") as feeder:
            assert script.stdin and script.stdout
            try:
                feeding = feeder.submit(_feed, script.stdin, chain([first], inputs))
                yield from _read_lines(script.stdout, cancelled)
                _wait(script, cancelled)
            finally:
                if script.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(script.pid, signal.SIGKILL)  # with every process that it started
        took_everything = feeding.result()
        if script.returncode:
            ending = f"exited with code {script.returncode}" if script.returncode > 0 else "was killed by a signal"
            raise ExecutionError(f"The script '{transform.command}' {ending}.{_stderr_tail(stderr)}")
    if not took_everything and not _is_set(transform, ALLOW_UNREAD_INPUT):
        raise ExecutionError(
            f"The script '{transform.command}' left input unread. To allow that, SET {ALLOW_UNREAD_INPUT.name}=true."
        )


def _start(transform: Transform, directory: Path, stderr: IO[bytes]) -> subprocess.Popen[bytes]:
    """Run the command among copies of the added files or, when there are none, in the current directory."""
    in_shell = ["sh", "-c", f'PATH="$PATH:."; {transform.command}']
    program, *arguments = in_shell if transform.shell else split_command(transform.command) or [""]
    try:
        for resource in map(Path, transform.files):
            _copy(resource, directory / resource.name)
        cwd = directory if transform.files else Path.cwd()
        local = cwd / program
        if not (found := str(local) if local.is_file() else shutil.which(program)):
            raise ExecutionError(f"Cannot run '{transform.command}': '{program}' is not on the PATH. Use ADD FILE.")
        variables = {re.sub("[^0-9A-Za-z]", "_", name): value for name, value in transform.settings.items()}
        inherited = without_credentials(os.environ.items())
        return subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$0" "$@"', found, *arguments],  # as in Java, a file without #! is a shell script
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=cwd,
            env={**inherited, **variables, "HIVE_SCRIPT_OPERATOR_ID": f"SCR_{transform.columns[0].id}"},
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise ExecutionError(f"Cannot run '{transform.command}': {error}.") from None


def _copy(resource: Path, target: Path) -> None:
    if resource.is_dir():
        shutil.copytree(resource, target, dirs_exist_ok=True)
    else:
        shutil.copyfile(resource, target)
        target.chmod(0o700)  # Hadoop makes every file that it ships executable


def _feed(pipe: IO[bytes], inputs: Iterator[bytes]) -> bool:
    """Return whether the script took all its input. That is never in doubt for input that fits in the pipe."""
    size = 0
    try:
        with pipe:
            for data in inputs:
                size += len(data)
                pipe.write(data)
    except BrokenPipeError:
        return size <= _PIPE_BYTES and next(inputs, None) is None
    return True


def _read_lines(pipe: IO[bytes], cancelled: Event) -> Iterator[bytes]:
    """Yield what has come whenever there is a batch of it, or the script pauses."""
    pending = bytearray()
    with DefaultSelector() as selector:
        selector.register(pipe, EVENT_READ)
        while not cancelled.is_set():
            if is_ready := selector.select(_WAIT_SECONDS):
                if not (data := os.read(pipe.fileno(), _BATCH_BYTES)):
                    break
                pending += data
            if (len(pending) >= _BATCH_BYTES or not is_ready) and (end := pending.rfind(b"\n") + 1):
                yield bytes(pending[:end])
                del pending[:end]
    check_cancelled(cancelled)
    if pending:
        yield bytes(pending)


def _wait(script: subprocess.Popen[bytes], cancelled: Event) -> None:
    while script.returncode is None:
        check_cancelled(cancelled)
        with suppress(subprocess.TimeoutExpired):
            script.wait(_WAIT_SECONDS)


def _stderr_tail(stderr: IO[bytes]) -> str:
    stderr.seek(max(stderr.seek(0, os.SEEK_END) - _STDERR_BYTES, 0))
    text = stderr.read().decode(errors="replace").strip()
    return f" Its standard error ends with:\n{text}" if text else ""
