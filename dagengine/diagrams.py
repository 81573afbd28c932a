"""Plans or runs one statement of a script on each engine, to be drawn."""

from collections.abc import Sequence
from contextlib import closing

from dagengine.rehearsal import Rehearsal, Step, overriding
from dagengine.session import Session
from planner.explain.drawing.model import Diagram
from planner.settings.execution import ENGINE


def make_diagrams(rehearsal: Rehearsal, step: Step, engines: Sequence[str], analyze: bool) -> list[Diagram]:
    """With no engines, use the one that the settings and the script choose."""
    variants = [{ENGINE.name: engine} for engine in engines] or [{}]
    # A write that runs changes its session, so then each engine needs its own.
    groups = [[variant] for variant in variants] if analyze and not step.is_query else [variants]
    diagrams = []
    for group in groups:
        with rehearsal.session_before(step) as session:
            for variant in group:
                with overriding(session, variant):
                    diagrams.append(_run(session, step) if analyze else Diagram(session.plan(_placed(step))))
    return diagrams


def _placed(step: Step) -> str:
    return "\n" * (step.line - 1) + step.sql


def _run(session: Session, step: Step) -> Diagram:
    with closing(session.execute(step.sql, step.line)) as result:
        for _ in result.batches:
            pass
    assert result.record
    return Diagram(result.record.dag, result.record)
