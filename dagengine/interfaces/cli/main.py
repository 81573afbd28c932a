"""The entry point. It sets the process up before anything slow is imported."""

import gc
import os
import signal
import sys
import time
from typing import NoReturn

from dagengine import _check_packages
from dagengine.interfaces.cli.lazy_dataclasses import defer_dataclass_methods


def main() -> NoReturn:
    try:
        _check_packages()
    except ImportError as error:
        sys.exit(f"FAILED: {error}")
    _handle_signals()
    # Start-up makes many objects and no garbage, so collect rarely, and not at all on the way out.
    gc.set_threshold(100_000, 20, 20)
    defer_dataclass_methods()
    # Importing NumPy starts a thread on every other core, which spins for 2 ** this many cycles while we need them.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        from dagengine.interfaces.cli.subcommands import run

        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    gc.freeze()
    sys.exit(status)


def _handle_signals() -> None:
    """Runs before Polars is imported, which chains its own handler for Ctrl-C in front of this one."""
    last_interrupt = float("-inf")

    def interrupt(*_: object) -> None:
        nonlocal last_interrupt
        if time.monotonic() - last_interrupt > 0.5:  # an impatient second press must not cut the clean-up short
            last_interrupt = time.monotonic()
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
