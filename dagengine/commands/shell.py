"""`!` and `dfs`."""

import subprocess
from contextlib import suppress

from dagengine.commands import dfs, handler
from dagengine.commands.context import Context
from dagengine.errors import CancelledError, ExecutionError
from dagengine.runtime.result import Result
from formats.stores.store import reporting
from formats.values.utf8 import decode
from planner.errors import UnsupportedError
from planner.hiveql.commands.shell import Dfs, Shell

_POLL_SECONDS = 0.1


@handler.register
def run_dfs(command: Dfs, session: Context) -> Result | None:
    _refuse_in_overlay(command, session)
    return dfs.run(command, session)


@handler.register
def run_shell(command: Shell, session: Context) -> Result:
    _refuse_in_overlay(command, session)
    program, pipe = command.arguments[0], subprocess.PIPE
    with reporting("run", program):
        process = subprocess.Popen(command.arguments, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    with process:
        try:
            output, errors = (decode(data).splitlines() for data in _wait(process, session))
        finally:
            process.kill()
    if process.returncode:
        raise ExecutionError("\n".join([f"{program} failed with exit code {process.returncode}.", *output, *errors]))
    result = Result.of_text(["output"], [[line] for line in output])
    result.notices = errors
    return result


def _wait(process: "subprocess.Popen[bytes]", session: Context) -> tuple[bytes, bytes]:
    while not session.cancelled.is_set():
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=_POLL_SECONDS)
    raise CancelledError


def _refuse_in_overlay(command: Dfs | Shell, session: Context) -> None:
    if command.outside_effect and session.warehouse.is_overlay:
        raise UnsupportedError(f"This statement {command.outside_effect}, which a trial run does not allow.")
