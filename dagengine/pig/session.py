"""Carries out what a Pig script asks for."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial

from dagengine.commands import run_command
from dagengine.errors import CancelledError
from dagengine.pig.host import SessionHost
from dagengine.runtime.result import Result
from dagengine.session import OnRun, Session
from dagengine.tools.rehearsal import overriding
from formats import filesystem
from formats.errors import FileError, HiveError
from formats.layout import list_files
from formats.types import STRING
from formats.values.display import format_rows
from planner.binder import QueryContext
from planner.hiveql.commands import Explain as ExplainOptions
from planner.hiveql.commands.shell import Shell
from planner.physical.dag import Dag
from planner.pig import Translator
from planner.pig.actions import Dump, Explain, FileCommand, Print, Set, Stores, Task
from planner.pig.plans import in_batches, statement_of
from planner.pig.translator import blame
from planner.plan.operators import Statement
from planner.settings.execution import REDUCERS
from planner.settings.optimizer import JOINS_IN_KEY_ORDER


class PigSession:
    """The aliases, macros and functions of Pig scripts, beside a session that runs their plans.

    With `local`, PARALLEL is ignored, as in Pig's local mode.
    """

    def __init__(self, session: Session, parameters: Mapping[str, str] | None = None, local: bool = False) -> None:
        self.session = session
        self._host = SessionHost(session)
        self._translator = Translator(self._host, parameters or {})
        self._local = local
        session.history.interface = "pig"
        session.settings.set(JOINS_IN_KEY_ORDER.name, "true")

    def execute(self, script: str) -> list[str]:
        """Run a script, and return the lines that it prints."""
        printed = b"".join(data for task in self.translate(script) for data in self.output(task))
        return printed.decode(errors="replace").split("\n")[:-1]

    def translate(self, script: str, first_line: int = 1) -> list[Task]:
        """Check a whole script and run none of it."""
        return in_batches(self._translator.translate(script, first_line), self._host)

    def output(self, task: Task, on_run: OnRun | None = None) -> Iterator[bytes]:
        """Run it, and yield what it prints in whole lines."""
        with _blaming(task), closing(self.run(task, on_run)) as result:
            for batch in result.batches:
                if isinstance(task, Dump):
                    yield format_rows(task.lines(batch), [STRING])
                else:
                    yield format_rows(batch, [column.type for column in result.columns])

    def run(self, task: Task, on_run: OnRun | None = None) -> Result:
        """A DUMP's result has a column for each of the relation's fields."""
        match task:
            case Dump():
                return self._execute(task, on_run)
            case Stores():
                return self._store(task, on_run)
            case Explain():
                from planner.explain import explain

                lines = explain(self.plan(task), ExplainOptions(task.place.text), None, self.session.settings)
                return Result.of_text(["plan"], ([line] for line in lines))
            case Print():
                return Result.of_text(["line"], ([line] for line in task.lines))
            case Set(_, name, value):
                return self.session.execute(f"SET {REDUCERS.name if name == 'default_parallel' else name}={value}")
            case FileCommand():
                return self._file_command(task)
        return Result()

    def plan(self, task: Dump | Explain | Stores) -> Dag:
        with self._reducers(task):
            return self.session.compile_plan(partial(self._build, task))

    def _execute(self, task: Dump | Stores, on_run: OnRun | None) -> Result:
        with self._reducers(task):
            return self.session.execute_plan(partial(self._build, task), on_run, task.place.text)

    def _build(self, task: Dump | Explain | Stores, context: QueryContext) -> Statement:
        with self.session.warehouse.using_stores():
            return statement_of(task, self._host, context)

    def _reducers(self, task: Dump | Explain | Stores) -> AbstractContextManager[None]:
        wanted = max(each.relation.parallel for each in (task.stores if isinstance(task, Stores) else [task]))
        return overriding(self.session, {REDUCERS.name: str(wanted)} if wanted and not self._local else {})

    def _store(self, task: Stores, on_run: OnRun | None) -> Result:
        warehouse = self.session.warehouse
        outputs = [store.output for store in task.stores if store.output.is_directory]
        with warehouse.using_stores():
            for output in outputs:
                if filesystem.exists(warehouse.folders.readable(output.location)):
                    raise FileError(f"Output directory {output.location} already exists. Remove it first, with rmf.")
        result = self._execute(task, on_run)
        with warehouse.using_stores():
            for output in outputs:
                for name, text in output.extra_files.items():
                    filesystem.write_bytes(
                        os.path.join(warehouse.folders.writable(output.location), name), text.encode()
                    )
        return result

    def _file_command(self, command: FileCommand) -> Result:
        words = command.words
        if command.program == "sh":
            return run_command(Shell(words), self.session)
        if command.program == "cat":  # unlike fs -cat, it takes directories
            with self.session.warehouse.using_stores():
                found = [
                    [f.path for path in self._host.matching_paths(word) for f in list_files(path)] for word in words
                ]
            paths = [filesystem.uri(path) for files in found for path in files]
            words = ("-cat", *(paths if all(found) else words))
        return self.session.execute(f"dfs {shlex.join(words)}")


@contextmanager
def _blaming(task: Task) -> Iterator[None]:
    try:
        yield
    except CancelledError:
        raise
    except HiveError as error:
        blame(error, task.place)
        raise
