"""A Pig script for `dag` and `compare`. Its subjects are its DUMPs or, if it has none, its STOREs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dagengine.pig.session import PigSession
from dagengine.runtime.result import Result
from dagengine.session import OnRun, Session
from dagengine.tools.rehearsal import Rehearsal, Step
from formats import filesystem
from planner.errors import SemanticError
from planner.physical.dag import Dag
from planner.pig.actions import Dump, FileCommand, Set, Stores
from planner.settings.warehouse import resolve_path


@dataclass(frozen=True, eq=False)
class PigStep(Step):
    """Holds the script and not its plans, since each run has a session of its own, perhaps in another process."""

    script: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    number: int = 0

    def check(self, session: Session) -> None:
        """The overlay itself refuses a command that would change files."""

    def plan(self, session: Session) -> Dag:
        pig = PigSession(session, self.parameters)
        task = pig.translate(self.script)[self.number]
        assert isinstance(task, Dump | Stores)
        return pig.plan(task)

    def execute(self, session: Session, on_run: OnRun) -> Result:
        pig = PigSession(session, self.parameters)
        tasks = pig.translate(self.script)
        if not (isinstance(task := tasks[self.number], FileCommand) and task.removes):
            return pig.run(task, on_run)
        # Removing matters only to a later STORE, and in an overlay it hides the directory and leaves the files alone.
        assert session.warehouse.is_overlay
        session.warehouse.folders.prepare()
        outputs = {store.output.location for each in tasks if isinstance(each, Stores) for store in each.stores}
        with session.warehouse.using_stores():
            for path in outputs.intersection(resolve_path(word, session.settings) for word in task.words):
                filesystem.remove(session.warehouse.folders.writable(path))
        return Result()


class PigRehearsal(Rehearsal):
    """Its variables are the script's parameters."""

    def _find_steps(self, session: Session) -> list[Step]:
        tasks = PigSession(session, self.variables).translate(self.script)
        if not any(isinstance(task, Dump | Stores) for task in tasks):
            raise SemanticError("This script runs nothing. Give it a DUMP or a STORE.")
        return [
            PigStep(
                t.place.text, t.place.line, isinstance(t, Dump), isinstance(t, Stores), self.script, self.variables, n
            )
            for n, t in enumerate(tasks)
            if isinstance(t, Dump | Stores | Set | FileCommand)
        ]
