"""Measures a statement's peak memory in a new process, since an allocator keeps what earlier runs have freed."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Mapping

from dagengine.errors import ExecutionError
from dagengine.tools.rehearsal import Subject, overriding

_SAMPLE_SECONDS = 0.002


def peak_memory(subject: Subject, settings: Mapping[str, str]) -> int:
    """Return the most bytes that the whole process held while the statement ran."""
    request = pickle.dumps((subject.rehearsal, subject.step, dict(settings)))
    program = f"from {__name__} import answer_request; answer_request()"
    done = subprocess.run([sys.executable, "-P", "-c", program], input=request, capture_output=True)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise ExecutionError(f"The run that measures memory failed: {reason}")
    return int(done.stdout.split()[-1])


def answer_request() -> None:
    import psutil

    rehearsal, step, settings = pickle.load(sys.stdin.buffer)
    process, finished, peak = psutil.Process(), threading.Event(), 0

    def watch() -> None:
        nonlocal peak
        while not finished.wait(_SAMPLE_SECONDS):
            peak = max(peak, process.memory_info().rss)

    with rehearsal.session_before(step) as session, overriding(session, settings):
        threading.Thread(target=watch, daemon=True).start()
        step.run(session)
        finished.set()
        peak = max(peak, process.memory_info().rss)
    print(peak)
