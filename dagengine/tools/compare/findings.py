"""The figures of a comparison and the sentences that they support. Every report prints these."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from dagengine.tools.compare.results import Comparison, Side, WaterfallStep
from dagengine.tools.compare.waterfall import MEANINGS
from planner.explain import analysis
from planner.explain.quantities import count, counted, duration, size
from planner.explain.runs import rows_by_task

# Where tasks spend their time, summed over tasks.
ACTIVITIES = {
    "scan_seconds": "scans and their operators",
    "compute_seconds": "other operators",
    "sort_seconds": "sorting",
    "shuffle_seconds": "shuffling",
}
_NOISE, _UNUSED = "within noise", "no change to this query"


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    unit: Callable[[float], str]
    read: Callable[[Side], float | None]


def _counter(key: str, title: str, unit: Callable[[float], str]) -> Figure:
    return Figure(key, title, unit, lambda side: getattr(side.record.counters, key))


TIMES = (
    Figure("median_seconds", "median time", duration, lambda side: side.median),
    Figure("min_seconds", "fastest run", duration, lambda side: min(side.seconds)),
    Figure("max_seconds", "slowest run", duration, lambda side: max(side.seconds)),
    Figure("seconds_per_row", "time per row scanned", duration, lambda side: side.seconds_per_row),
)
COUNTERS = (
    Figure("batches", "batches scanned", count, lambda side: getattr(side.counted, "batches", None)),
    Figure("largest_batch", "largest batch", count, lambda side: getattr(side.counted, "largest_batch", None)),
    Figure("jobs", "jobs", count, lambda side: side.record.dag.job_count if side.record.dag.engine == "mr" else 1),
    Figure("local_tasks", "local tasks", count, lambda side: analysis.local_tasks(side.record.dag)),
    Figure("barriers", "barriers", count, lambda side: analysis.barriers(side.record.dag)),
    Figure("vertices", "vertices", count, lambda side: len(side.record.vertices)),
    Figure("tasks", "tasks", count, lambda side: sum(len(run.tasks) for run in side.record.vertices.values())),
    Figure("largest_skew", "largest skew", "{:.1f}x".format, lambda side: _largest_skew(side)),
    Figure("overlap_seconds", "vertices overlapping", duration, lambda side: analysis.overlap_seconds(side.record)),
    _counter("table_bytes_read", "table files scanned", size),
    _counter("scratch_bytes_written", "scratch written to disk", size),
    _counter("scratch_bytes_read", "scratch read from disk", size),
    Figure("peak_edge_bytes", "peak memory in edges", size, lambda side: side.record.peak_edge_bytes),
    Figure("peak_process_bytes", "peak memory of the process", size, lambda side: side.peak_memory),
    Figure("planning_seconds", "planning", duration, lambda side: side.record.planning_seconds),
    *(_counter(key, title, duration) for key, title in ACTIVITIES.items()),
    Figure("waiting_seconds", "waiting to start", duration, lambda side: analysis.waiting_seconds(side.record)),
)


def table(comparison: Comparison) -> list[list[str]]:
    """One row per figure that any side has: its title, then a cell per side."""
    rows = []
    for figure in (*TIMES, *COUNTERS):
        values = [figure.read(side) for side in comparison.sides]
        if any(value is not None for value in values) and (comparison.has_effect or figure.unit is not duration):
            rows.append([figure.title, *("" if value is None else figure.unit(value) for value in values)])
    return rows


def fan_out(comparison: Comparison) -> list[str]:
    """A line for each vertex that had several tasks."""
    return [
        f"{side.name}, {vertex}: {rows_by_task(rows, most_listed=16)}"
        for side in comparison.sides
        for vertex, rows in _task_rows(side).items()
    ]


def verdict(comparison: Comparison) -> str:
    fast, slow = comparison.fastest, comparison.slowest
    ratio = slow.median / fast.median
    times = f"{duration(fast.median)} against {duration(slow.median)}"
    if not comparison.has_effect:
        return f"{_no_effect(comparison)} The sides do the same work, so they were not timed."
    if len(fast.runs) == 1:
        took = ", ".join(
            f"{side.name} took {duration(side.median)}" for side in comparison.sides if side is fast or side is slow
        )
        return f"One run names no winner: {took}. It takes several runs to tell a difference from noise."
    if not comparison.winner:
        return f"No clear winner: {fast.name} is ahead of {slow.name}, {times}, but their runs' times overlap."
    factor = f"{ratio:,.{2 if ratio < 10 else 0}f}"
    return f"{fast.name} is {factor} times as fast as {slow.name}: {times}.{_causes(comparison)}"


def answers(comparison: Comparison) -> str:
    agreement = comparison.agreement
    return f"Answers: {agreement.note}." if agreement.same else f"The answers differ between {agreement.note}."


def reasons(comparison: Comparison) -> Iterator[str]:
    """Give the measured steps from mr to tez, or else say what the slowest side did that the fastest did not."""
    fast, slow = comparison.fastest, comparison.slowest
    ours, theirs = fast.record, slow.record
    if not comparison.has_effect:
        return
    if comparison.waterfall:
        yield from _steps(comparison)
        return
    if comparison.without_effect:
        yield _no_effect(comparison)
    if fast.counted and slow.counted and fast.counted.batches != slow.counted.batches:
        yield (
            f"{slow.name} passed {counted(slow.counted.batches, 'batch', 'batches')} through its operators, "
            f"against {count(fast.counted.batches)} for {fast.name}. Each batch has a fixed cost, whatever its size."
        )
    if ours.dag.engine != theirs.dag.engine:
        yield "; ".join(_structure(side) for side in (slow, fast)) + "."
    if ours.counters.scratch_bytes_written != theirs.counters.scratch_bytes_written:
        yield "; ".join(_disk(side) for side in (slow, fast)) + "."
    gap = slow.median - fast.median
    extra = {key: getattr(theirs.counters, key) - getattr(ours.counters, key) for key in ACTIVITIES}
    large = [key for key in sorted(extra, key=lambda key: -extra[key]) if extra[key] > 0.1 * gap]
    if large and comparison.winner:
        spent = ", ".join(f"{ACTIVITIES[key]} (+{duration(extra[key])})" for key in large)
        yield f"The tasks of {slow.name} spent longer on {spent}."
    overlaps = analysis.overlap_seconds(ours), analysis.overlap_seconds(theirs)
    if overlaps[0] - overlaps[1] > 0.1 * (ours.seconds or 0):
        other = f"for {duration(overlaps[1])}" if overlaps[1] else "never did"
        yield f"{fast.name} ran several vertices at once for {duration(overlaps[0])}; {slow.name} {other}."


def step_outcome(step: WaterfallStep) -> str:
    if step.is_clear:
        return f"{'saves' if step.saving > 0 else 'costs'} {duration(abs(step.saving))}"
    return _NOISE if step.applies else _UNUSED


def as_data(comparison: Comparison) -> dict[str, Any]:
    """The comparison as plain values, for JSON."""
    sides = [
        {"name": side.name, "settings": dict(side.settings), "rows": side.rows, "seconds": side.seconds}
        | {figure.key: figure.read(side) for figure in TIMES}
        | {"counters": {figure.key: figure.read(side) for figure in COUNTERS}, "task_rows": _task_rows(side)}
        for side in comparison.sides
    ]
    return {
        "sql": comparison.sql,
        "line": comparison.line,
        "answers_agree": comparison.agreement.same,
        "answers": comparison.agreement.note,
        "settings_without_effect": list(comparison.without_effect),
        "winner": comparison.winner and comparison.winner.name,
        "fastest": comparison.fastest.name,
        "ratio": comparison.slowest.median / comparison.fastest.median,
        "verdict": verdict(comparison),
        "reasons": list(reasons(comparison)),
        "waterfall": [_step_data(step) for step in comparison.waterfall],
        "sides": sides,
    }


def _clear_steps(comparison: Comparison) -> list[WaterfallStep]:
    return sorted((step for step in comparison.waterfall if step.is_clear), key=lambda step: -abs(step.saving))


def _causes(comparison: Comparison) -> str:
    """Name the two largest steps in the winner's favour."""
    if not comparison.waterfall:
        return ""
    tez_wins = comparison.winner is comparison.waterfall[-1].after
    steps = [step for step in _clear_steps(comparison) if (step.saving > 0) == tez_wins][:2]
    if not steps:
        return " No single step stands out from noise."
    named = " and ".join(f"{step.name} ({duration(abs(step.saving))})" for step in steps)
    return f" The largest {'steps are' if steps[1:] else 'step is'} {named}."


def _steps(comparison: Comparison) -> Iterator[str]:
    for step in _clear_steps(comparison):
        yield f"{step.name.capitalize()}: {step_outcome(step)}, by {MEANINGS[step.name]}."
    for outcome in (_NOISE, _UNUSED):
        if names := [step.name for step in comparison.waterfall if step_outcome(step) == outcome]:
            yield f"{outcome.capitalize()}: {', '.join(names)}."


def _step_data(step: WaterfallStep) -> dict[str, Any]:
    times = {"saving_seconds": step.saving, "seconds_after": step.after.seconds}
    return {"step": step.name, "applies": step.applies, "clear": step.is_clear} | times


def _no_effect(comparison: Comparison) -> str:
    return f"Varying {' and '.join(comparison.without_effect)} has no effect on this statement."


def _largest_skew(side: Side) -> float | None:
    return max(filter(None, map(analysis.skew, _task_rows(side).values())), default=None)


def _task_rows(side: Side) -> dict[str, list[int]]:
    return {name: rows for name, run in side.record.vertices.items() if (rows := analysis.task_rows(run))}


def _structure(side: Side) -> str:
    dag = side.record.dag
    if dag.engine == "tez":
        return f"{side.name} ran one DAG"
    in_turn = " in turn" * (dag.job_count > 1 and not dag.parallel_jobs)
    return f"{side.name} ran {analysis.job_summary(dag)}{in_turn}, with {counted(analysis.barriers(dag), 'barrier')}"


def _disk(side: Side) -> str:
    counters = side.record.counters
    if not counters.scratch_bytes_written:
        return f"{side.name} kept its rows in memory ({size(side.record.peak_edge_bytes)} at the peak)"
    written, read = size(counters.scratch_bytes_written), size(counters.scratch_bytes_read)
    return f"{side.name} wrote {written} of intermediate rows to disk and read {read} back"
