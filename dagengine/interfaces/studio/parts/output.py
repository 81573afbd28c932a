"""What lies below the editor. It watches a worksheet's job, and shows one of its statements."""

import time
from collections.abc import Callable
from functools import partial

from nicegui import ui

from dagengine.interfaces.studio.parts.chart import show_chart
from dagengine.interfaces.studio.parts.frame import box, empty, icon_button, problem, reporting, tab_row
from dagengine.interfaces.studio.parts.picture import show_diagrams, show_timeline
from dagengine.interfaces.studio.parts.result import show_result
from dagengine.interfaces.studio.parts.tables import listing
from dagengine.interfaces.studio.state import Workspace
from dagengine.interfaces.studio.worksheet import Job, Outcome, Worksheet
from dagengine.tools.compare import Comparison, findings
from planner.explain.diagram import Diagram
from planner.explain.expressions import shorten
from planner.explain.quantities import counted, duration

_TABS = ("Results", "Chart", "DAG", "Timeline", "Log")
_PATIENCE_SECONDS = 0.5  # after which the live DAG stands in for rows that have not come


class Output:
    def __init__(self, workspace: Workspace, sheet: Worksheet, on_change: Callable[[Job], object]) -> None:
        """`on_change` is told when a job starts or ends."""
        self._workspace, self._sheet, self._on_change = workspace, sheet, on_change
        self._seen: object = None
        self._shown: object = None
        with box("line tab-line"):
            self.tabs = tab_row(_TABS).classes("grow")
            self._choice = ui.select({}).props('aria-label="Statement"').classes("wide slim")
            self._status = ui.label().classes("status").props("role=status")
            self.enlarge = icon_button("unfold_more", "Hide or show the editor")
        self._errors = box("hidden-if-empty")
        self._body = box("stack fill")
        ui.timer(0.05, self._watch)

    def _watch(self) -> None:
        job = self._sheet.job
        running, outcomes = job.running, list(job.outcomes)
        if self._seen != (seen := (job, running)):
            self._seen = seen
            self._show_ending(job, [] if running else outcomes)
            self._on_change(job)
        self._status.text = _status(job, running, outcomes)
        self._status.props["data-status"] = "running" if running else "failed" if job.error else "succeeded"
        outcome = outcomes[-1 if self._choice.value is None else self._choice.value] if outcomes else None
        tab = str(self.tabs.value)
        if self._shown != (shown := (job, outcome, tab, _stage(outcome, tab, running))):
            self._shown = shown
            with self._body.clear():  # which cancels the last timer, so that a slow drawing does not hold up rows
                ui.timer(0, partial(self._fill_body, job, outcome, tab), once=True)

    async def _fill_body(self, job: Job, outcome: Outcome | None, tab: str) -> None:
        with reporting():
            await self._show(job, outcome, tab)

    def _show_ending(self, job: Job, outcomes: list[Outcome]) -> None:
        worth = {
            place: f"Line {outcome.line}: {shorten(' '.join(outcome.sql.split()), 40)}"
            for place, outcome in enumerate(outcomes)
            if outcome.rows or outcome.dag or outcome.comparison
        }
        self._choice.set_options(worth, value=max(worth, default=None))
        # Below an error, an earlier statement's rows must say whose they are.
        self._choice.visible = len(worth) > 1 or bool(worth and job.error)
        with self._errors.clear():
            if job.error and not job.cancelled:
                problem(job.error)
            for notice in [notice for outcome in outcomes for notice in outcome.notices][:5]:
                ui.label(notice).classes("notice")

    async def _show(self, job: Job, outcome: Outcome | None, tab: str) -> None:
        if outcome is None:
            waiting = "Results appear here. Ctrl+Enter runs, and Ctrl+Shift+Enter explains."
            empty("hourglass_empty" if job.running else "play_circle_outline", "Working…" if job.running else waiting)
        elif tab == "Log":
            rows = [
                [o.line, shorten(" ".join(o.sql.split()), 100), _ending(o), " ".join(o.notices)] for o in job.outcomes
            ]
            listing(["Line", "Statement", "Outcome", "Notices"], rows)
        elif outcome.comparison:
            await _show_comparison(outcome.comparison, tab)
        elif tab == "Timeline":
            if outcome.record and outcome.succeeded:
                show_timeline({outcome.record.dag.engine: outcome.record})
            else:
                empty("view_timeline", "A timeline appears when a query has run to its end.")
        elif tab == "DAG" or _stage(outcome, tab, job.running) == "live":
            await _show_dag(outcome)
        elif outcome.rows and _stage(outcome, tab, job.running) in ("rows", "all rows"):
            sheet = self._sheet
            shown = (
                show_chart(outcome.rows)
                if tab == "Chart"
                else show_result(self._workspace, outcome, outcome.rows, sheet.title, sheet.database)
            )
            await shown
        elif outcome.plan:
            ui.label(outcome.plan).classes("code fill")
        elif outcome.seconds is None:
            empty("hourglass_empty", "Working…")
        else:
            empty("check_circle_outline" if outcome.succeeded else "block", _ending(outcome))


def _stage(outcome: Outcome | None, tab: str, running: bool) -> object:
    """A tab is made again when this changes."""
    if outcome is None or tab not in ("Results", "Chart"):
        return running, outcome and (outcome.dag, outcome.seconds)
    if outcome.rows and (outcome.rows.count or outcome.succeeded):
        return "all rows" if tab == "Chart" and outcome.seconds is not None else "rows"
    if outcome.seconds is not None:
        return "ended"
    return "live" if outcome.record and time.monotonic() - outcome.began > _PATIENCE_SECONDS else "waiting"


def _status(job: Job, running: bool, outcomes: list[Outcome]) -> str:
    if running:
        return "Cancelling…" if job.cancelled else f"{job.activity} · {time.monotonic() - job.began:.0f} s"
    if job.error:
        return "Cancelled" if job.cancelled else "Failed"
    return f"Done in {duration(sum(outcome.seconds or 0 for outcome in outcomes))}" if outcomes else ""


def _ending(outcome: Outcome) -> str:
    if not outcome.succeeded:
        return "Running" if outcome.seconds is None else "The statement did not finish."
    return f"{counted(outcome.rows.count, 'row') if outcome.rows else 'OK'}, in {duration(outcome.seconds or 0)}"


async def _show_dag(outcome: Outcome) -> None:
    if not outcome.dag:
        empty("account_tree", "No DAG to show. A query or an INSERT has one, unless it reads another user's view.")
    elif outcome.succeeded or not outcome.record or outcome.record.failed:
        await show_diagrams([Diagram(outcome.record.dag if outcome.record else outcome.dag, outcome.record)])
    else:
        (await show_diagrams([Diagram(outcome.dag)])).follow(outcome.record)


async def _show_comparison(comparison: Comparison, tab: str) -> None:
    sides = comparison.sides
    if tab == "DAG":
        await show_diagrams([Diagram(side.record.dag, side.record, side.name) for side in sides])
    elif tab in ("Timeline", "Chart"):
        show_timeline({side.name: side.record for side in sides})
    else:
        with box("halves"):
            with box("stack"):
                ui.label(findings.verdict(comparison)).classes("verdict")
                for reason in findings.reasons(comparison):
                    ui.label(reason)
                ui.label(findings.answers(comparison)).classes("muted" if comparison.agreement.same else "problem")
            names = [side.name for side in sides]
            listing(["", *names], findings.table(comparison), numbers=names)
