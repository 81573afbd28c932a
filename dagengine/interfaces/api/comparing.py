"""`compare`, from a connection."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape

from dagengine.interfaces.api.exceptions import ProgrammingError
from dagengine.runtime.process import engine_settings
from dagengine.session import Session
from dagengine.tools.compare import Comparison, compare, findings, variants
from dagengine.tools.rehearsal import Rehearsal, Subject, overriding
from planner.settings.execution import CACHE_BYTES


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as the verdicts and their reasons. A notebook shows the whole report."""

    comparisons: list[Comparison]  # one for each query

    @engine_settings()  # its connection may be closed by now
    def html(self) -> str:
        from dagengine.tools.compare.report import html_report

        return html_report(self.comparisons)

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join([findings.verdict(each), *(f"- {why}" for why in findings.reasons(each)), findings.answers(each)])
            for each in self.comparisons
        )

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles from the notebook's.
        return f'<iframe srcdoc="{escape(self.html())}" style="width: 100%; height: 40em; border: 0"></iframe>'


class _InSession(Rehearsal):
    """Queries alone run in the session itself. Any other script gets scratch sessions, with its functions."""

    def __init__(self, script: str, session: Session) -> None:
        self._session = session
        super().__init__(script, dict(session.settings), session.variables, session.database)

    def subjects(self) -> Iterator[Subject]:
        if not all(step.is_query for step in self.steps):
            yield from super().subjects()
            return
        with overriding(self._session, {CACHE_BYTES.name: self.settings.get(CACHE_BYTES.name, "0")}):
            yield from (Subject(step, self, self._session) for step in self.steps)

    @contextmanager
    def _scratch_session(self) -> Iterator[Session]:
        with super()._scratch_session() as scratch:
            scratch.macros.update(self._session.macros)
            scratch.resources.update({kind: list(paths) for kind, paths in self._session.resources.items()})
            scratch.functions.temporary.update(self._session.functions.temporary)
            scratch.functions.classes.update(self._session.functions.classes)
            yield scratch


def compare_in(session: Session, script: str, vary: Mapping[str, Sequence[str]], runs: int) -> Report:
    if runs < 1:
        raise ProgrammingError(f"A comparison needs at least one run, not {runs}.")
    return Report(list(compare(_InSession(script, session), variants(vary), runs)))
