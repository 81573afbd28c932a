"""Plans or runs one statement of a script under each choice of settings, to be drawn."""

from collections.abc import Mapping, Sequence

from dagengine.session import Session
from dagengine.tools.rehearsal import Rehearsal, Step, overriding
from dagengine.tools.variants import variant_name
from formats.errors import HiveError
from planner.explain.diagram import Diagram
from planner.physical.record import RunRecord


class FailedRun(Exception):
    """A vertex failed. The diagram marks it."""

    def __init__(self, diagram: Diagram, error: HiveError) -> None:
        self.diagram, self.error = diagram, error


def make_diagrams(
    rehearsal: Rehearsal, step: Step, variants: Sequence[Mapping[str, str]], analyze: bool
) -> list[Diagram]:
    # Without a warm-up, the first variant would pay for loading code and files.
    turns = [variants[0], *variants] if analyze and len(variants) > 1 else variants
    # A write that runs changes its session, so then each variant needs its own.
    groups = [[variant] for variant in turns] if analyze and not step.is_query else [turns]
    diagrams = []
    for group in groups:
        with rehearsal.session_before(step) as session:
            for variant in group:
                with overriding(session, variant):
                    name = variant_name(variant)
                    diagrams.append(_run(session, step, name) if analyze else Diagram(step.plan(session), name=name))
    return diagrams[-len(variants) :]


def _run(session: Session, step: Step, name: str) -> Diagram:
    started: list[RunRecord] = []
    try:
        record = step.record(session, started)
    except HiveError as error:
        if started and started[-1].failed:
            raise FailedRun(Diagram(started[-1].dag, started[-1], name), error) from error
        raise
    return Diagram(record.dag, record, name)
