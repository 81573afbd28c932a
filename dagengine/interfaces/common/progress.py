"""A live table of each vertex's progress, on stderr, for statements that take long enough to need one."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from planner.physical.record import RunRecord

if TYPE_CHECKING:
    from rich.table import Table

_QUIET_SECONDS = 0.5
_REFRESH_SECONDS = 0.15


class Progress:
    def __init__(self) -> None:
        self._succeeded = False
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def watch(self, record: RunRecord) -> None:
        """Follow this run. One statement may start several, one after another."""
        self._record, self._started = record, time.perf_counter()
        if self._thread is None:
            self._thread = threading.Thread(target=self._show, daemon=True)
            self._thread.start()

    def finish(self) -> None:
        """Show the run's last state, and stop. A run that failed is only closed, and stays as it was last seen."""
        self._succeeded = True
        self.close()

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _show(self) -> None:
        if self._stop.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        with Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as live:
            while True:
                stopped = self._stop.is_set()
                if self._succeeded or not stopped:
                    live.update(progress_table(self._record, time.perf_counter() - self._started), refresh=True)
                if stopped:
                    return
                self._stop.wait(_REFRESH_SECONDS)


def progress_table(record: RunRecord, elapsed: float) -> Table:
    from rich import box
    from rich.progress_bar import ProgressBar
    from rich.table import Column, Table

    done = sum(vertex.end is not None for vertex in record.vertices.values())
    table = Table(
        "VERTEX",
        "",
        "STATUS",
        *(Column(name, justify="right") for name in ("TASKS", "RUNNING", "ROWS OUT", "SECONDS")),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        caption=f"{record.dag.engine}: {done} of {len(record.vertices)} vertices, {elapsed:.1f} s",
        caption_justify="left",
    )
    for vertex in record.dag.vertices:
        run = record.vertices[vertex.name]
        start, end, finished = run.start, run.end, run.finished_tasks
        status = "[dim]WAITING" if start is None else "[yellow]RUNNING" if end is None else "[green]SUCCEEDED"
        table.add_row(
            vertex.name if vertex.job is None or vertex.is_local else f"Job {vertex.job}: {vertex.name}",
            ProgressBar(total=run.task_count or 1, completed=finished, width=12),
            status,
            f"{finished}/{run.task_count or '?'}",
            str(len(run.tasks) - finished),
            f"{run.counters.output_rows:,}",
            "" if start is None else f"{max((elapsed if end is None else end) - start, 0):.1f}",
        )
    return table
