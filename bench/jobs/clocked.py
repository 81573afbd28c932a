"""Runs a module or a file as `python` would, and adds both clocks to each report of a finished statement.

The process reads the clocks itself, since on a busy machine its parent could be several statements late.
"""

import runpy
import sys
import time


def _write(text, write=sys.stderr.write):
    return write(f"Clocks {time.monotonic()} {time.process_time()} {text}" if text.startswith("Time taken") else text)


if __name__ == "__main__":
    sys.stderr.write = _write
    if sys.argv[1] == "-m":
        del sys.argv[:2]
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        del sys.argv[0]
        runpy.run_path(sys.argv[0], run_name="__main__")
