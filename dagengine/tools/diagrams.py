"""Plans or runs one statement of a script on each engine, to be drawn."""

from collections.abc import Sequence

from dagengine.session import Session
from dagengine.tools.rehearsal import Rehearsal, Step, overriding
from planner.explain.diagram import Diagram
from planner.settings.execution import ENGINE


def make_diagrams(rehearsal: Rehearsal, step: Step, engines: Sequence[str], analyze: bool) -> list[Diagram]:
    """With no engines, use the one that the settings and the script choose."""
    variants = [{ENGINE.name: engine} for engine in engines] or [{}]
    if analyze and len(variants) > 1:
        variants.insert(0, variants[0])  # a warm-up, or the first engine would pay for loading code and files
    # A write that runs changes its session, so then each engine needs its own.
    groups = [[variant] for variant in variants] if analyze and not step.is_query else [variants]
    diagrams = []
    for group in groups:
        with rehearsal.session_before(step) as session:
            for variant in group:
                with overriding(session, variant):
                    diagrams.append(_diagram(session, step, analyze))
    return diagrams[-max(len(engines), 1) :]


def _diagram(session: Session, step: Step, analyze: bool) -> Diagram:
    if not analyze:
        return Diagram(step.plan(session))
    record = step.record(session)
    return Diagram(record.dag, record)
