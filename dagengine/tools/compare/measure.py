"""Runs each subject of a script: once per side to warm up and keep the answer, then in timed, interleaved rounds."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl

from dagengine.session import Session
from dagengine.tools.compare.answers import Agreement, Freedom, check_answers, freedom
from dagengine.tools.compare.effects import Trace, settings_without_effect
from dagengine.tools.compare.memory import peak_memory
from dagengine.tools.compare.results import Comparison, Side, WaterfallStep
from dagengine.tools.compare.waterfall import LEAST_RUNS, waterfall
from dagengine.tools.rehearsal import Rehearsal, Step, Subject, overriding
from planner.hiveql.names import quote_name
from planner.physical.dag import Dag
from planner.physical.record import RunRecord
from planner.plan.operators import Write
from planner.settings.execution import BATCH_SIZE, CACHE_BYTES, COUNT_BATCHES, ENGINE, VECTORIZED
from planner.settings.optimizer import DISABLED_RULES


def compare(
    rehearsal: Rehearsal,
    sides: Sequence[Mapping[str, str]],
    runs: int = 5,
    memory: bool = False,
    on_run: Callable[[str], object] = lambda description: None,
    with_waterfall: bool = True,
) -> Iterator[Comparison]:
    """Yield a comparison for each of the script's subjects. `on_run` is told of each run before it starts."""
    for subject in rehearsal.subjects():
        results = [Side(settings) for settings in sides]
        agreement, traces = _warm_up(subject, results, on_run)
        idle = settings_without_effect(traces) if agreement.same and len(traces) == len(sides) else []
        has_effect = any(side[name] != sides[0][name] for side in sides for name in side if name not in idle)
        steps = _waterfall(subject, results) if with_waterfall and runs >= LEAST_RUNS and agreement.same else []
        between = {step.after: f"step {step.name}" for step in steps if step.applies and step.after not in results}
        names = {side: side.name for side in results} | between
        for side, name in between.items():
            on_run(f"{name}: warming up")
            with _session(subject, side) as session:
                subject.step.run(session)
        for number in range(runs if has_effect else 1):
            for side in list(names)[:: -1 if number % 2 else 1]:  # so that no side always follows the same one
                on_run(f"{names[side]}: run {number + 1} of {runs}")
                with _session(subject, side) as session:
                    side.runs.append(_time(session, subject))
        for side in results if memory else ():
            on_run(f"{side.name}: measuring memory")
            side.peak_memory = peak_memory(subject, side.settings)
        yield Comparison(subject.step.sql.strip(), subject.step.line, results, agreement, idle, has_effect, steps)


@contextmanager
def _session(subject: Subject, side: Side) -> Iterator[Session]:
    with subject.session() as session, overriding(session, side.settings):
        session.warehouse.databases()  # opening the metastore is no part of a statement's time
        tuning = session.settings.tuning
        session.settings.tuning = tuning._replace(mr_without=side.mr_without)
        try:
            yield session
        finally:
            session.settings.tuning = tuning


def _waterfall(subject: Subject, sides: Sequence[Side]) -> list[WaterfallStep]:
    def plan(side: Side) -> Dag:
        with _session(subject, side) as session:
            return subject.step.plan(session)

    if sides[0].settings.keys() != {ENGINE.name}:
        return []
    with subject.session() as session:
        disabled = session.settings[DISABLED_RULES]
    return waterfall(sides, disabled, plan)


def _warm_up(subject: Subject, sides: Sequence[Side], on_run: Callable[[str], object]) -> tuple[Agreement, list[Trace]]:
    """A side that uses the cache leaves no trace, since its later runs will not be like this one."""
    count = bool({BATCH_SIZE.name, VECTORIZED.name} & set(sides[0].settings))
    reference: list[pl.DataFrame] = []
    free, checks, traces = Freedom(), [], []
    for side in sides:
        on_run(f"{side.name}: warming up")
        with _session(subject, Side({**side.settings, COUNT_BATCHES.name: str(count)})) as session:
            is_cached = session.settings[CACHE_BYTES] != 0
            session.settings.names_read.clear()
            answer, record = _answer(session, subject.step)
            if not is_cached:
                traces.append(Trace(side.settings, frozenset(session.settings.names_read), record))
        side.rows = sum(frame.height for frame in answer)
        side.counted = record.counters if count else None
        if side is sides[0]:
            reference, free = answer, freedom(record.dag)
            continue
        for first, second in zip(reference, answer, strict=True):
            check = check_answers(first, second, free)
            checks.append(check if check.same else Agreement(False, f"{sides[0].name} and {side.name}: {check.note}"))
    checks = checks or [Agreement(True, "not compared, since the rows go to a directory")]
    # The first failure, or else the most qualified agreement.
    return min(checks, key=lambda check: (check.same, -len(check.note) * check.same)), traces


def _answer(session: Session, step: Step) -> tuple[list[pl.DataFrame], RunRecord]:
    """A query's rows, or those of each table that a write leaves."""
    if step.is_query:
        records: list[RunRecord] = []
        with step.running(session, records.append) as result:
            return [result.frame()], records[0]
    record = step.record(session)
    targets = [vertex.root.target for vertex in record.dag.vertices if isinstance(vertex.root, Write)]
    names = {quote_name(t.table.database, t.table.name) for t in targets if not t.directory}
    with overriding(session, {VECTORIZED.name: "true", BATCH_SIZE.name: "0", "hive.mapred.mode": "nonstrict"}):
        return [session.execute(f"SELECT * FROM {name}").frame() for name in sorted(names)], record


def _time(session: Session, subject: Subject) -> tuple[float, RunRecord]:
    started = time.perf_counter()
    record = subject.step.record(session)
    return time.perf_counter() - started, record
