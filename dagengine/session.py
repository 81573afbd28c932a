"""The one entry point that every interface calls."""

from __future__ import annotations

import shutil
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from importlib import import_module
from threading import Event
from time import perf_counter
from types import MappingProxyType
from typing import NamedTuple, Self
from weakref import WeakSet, finalize

from dagengine.commands import run_command
from dagengine.runtime.cache.column import CachedColumn
from dagengine.runtime.caching import cached_columns, erase_cached
from dagengine.runtime.cancellation import cancellable
from dagengine.runtime.executors import Executor
from dagengine.runtime.executors.threads import Threads
from dagengine.runtime.fetch import Cursor
from dagengine.runtime.process import collector_paused, engine_settings
from dagengine.runtime.result import Result
from dagengine.runtime.scheduler import Run
from dagengine.udfs.table import FunctionTable
from dagengine.warehouse import RestartStatement, Snapshot, Warehouse
from dagengine.warehouse.history.entry import Entry
from dagengine.warehouse.history.recorder import Recorder
from dagengine.warehouse.history.secrets import has_secret_value
from formats.stores.temporary import delete_abandoned_folders
from formats.table import Table
from formats.types import Field
from planner.binder import Macro, QueryContext, bind
from planner.catalog import Catalog
from planner.compile import Compiler
from planner.errors import SemanticError
from planner.hiveql.commands import Command, Explain, parse_command
from planner.hiveql.names import quote_name
from planner.hiveql.query import parse_query
from planner.hiveql.variables import naming_unset_variables, substitute_variables
from planner.physical.dag import Dag
from planner.physical.record import RunRecord
from planner.plan.cached import ColumnInfo
from planner.plan.operators import Fetch, Statement, Write
from planner.rights import UNRESTRICTED
from planner.settings import Settings
from planner.settings.capacity import EXECUTOR
from planner.settings.execution import KEEP_SCRATCH, PARALLEL_TASKS
from planner.tuning import Tuning

OnRun = Callable[[RunRecord], None]
Build = Callable[[QueryContext], Statement]  # makes a typed plan, and is called again if a write must start over
_NOTHING: Mapping[str, str] = MappingProxyType({})

# Other modules load when a query first needs them. Most need these, and an open session should not stall over them.
for _family in ("aggregates.basic", "arithmetic", "comparison", "conditional", "logic"):
    import_module(f"planner.functions.{_family}")
import_module("formats.parquet")


class _Compiled(NamedTuple):
    dag: Dag
    cached: Mapping[ColumnInfo, CachedColumn]  # kept alive even if the cache evicts them
    executor: Executor
    stop: Event
    planning_seconds: float


class Session:
    """A current database, settings, variables and temporary objects. It runs one statement at a time."""

    def __init__(
        self,
        settings: Mapping[str, str] = _NOTHING,
        variables: Mapping[str, str] = _NOTHING,
        tuning: Tuning | None = None,
    ) -> None:
        delete_abandoned_folders()
        self.settings = Settings(settings, tuning)
        self.initial_settings = self.settings.copy()
        self.variables = dict(variables)
        self.database = "default"
        self.rights = UNRESTRICTED
        self.macros: dict[str, Macro] = {}
        self.resources: dict[str, list[str]] = {"file": [], "jar": [], "archive": []}
        self.cancelled = Event()
        self.warehouse = self._new_warehouse()
        self.warehouse.on_vacated = partial(erase_cached, self.settings)
        erase_cached(self.settings)
        self.functions = FunctionTable(self.warehouse, self.settings)
        self.history = Recorder(self.warehouse)
        self.entry: Entry | None = None  # of the statement that is being executed
        self._stops: WeakSet[Event] = WeakSet()
        self._cursors: WeakSet[Cursor] = WeakSet()
        self._on_run: OnRun | None = None
        self._threads: dict[int, Threads] = {}  # by size, which SET may change
        (held := ExitStack()).enter_context(engine_settings())
        self._restore_process = finalize(self, held.close)  # also for a session that nobody closes
        self._restore_process.atexit = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def execute(self, sql: str, first_line: int = 1, on_run: OnRun | None = None) -> Result:
        """Run one statement. `on_run` gets the record of each DAG just before it starts."""
        self._begin(on_run)
        return self.recorded(sql, partial(self._execute, sql, first_line))

    def recorded(self, text: str, work: Callable[[Entry], Result]) -> Result:
        """Do the work as one statement of the history. It ends when its rows do."""
        entry = self.entry = self.history.begin(text, self.rights.user, self.database, self.settings)
        try:
            result = work(entry)
        except BaseException as error:
            entry.end(error)
            raise
        finally:
            self.entry = None
        result.notices += self.settings.notices
        self.settings.notices.clear()
        if isinstance(result.batches, Cursor) and not result.batches.on_end:
            result.batches.on_end = entry.end
        else:
            entry.end()
        return result

    def _execute(self, sql: str, first_line: int, entry: Entry) -> Result:
        text = "\n" * (first_line - 1) + substitute_variables(sql, self.settings, self.variables, self.rights)
        entry.holds_secret = "${" in sql and has_secret_value(text, self.settings, self.variables)
        with naming_unset_variables(text, self.settings):
            return self._run_statement(text, entry)

    def _run_statement(self, text: str, entry: Entry) -> Result:
        command = parse_command(text)
        self.authorize(command, shows_plan=isinstance(command, Explain))
        if command is None:
            return self.run_query(text)
        if isinstance(command, Explain):
            return self._explain(command)
        filled = (self.warehouse.table(name.database or self.database, name.name) for name in command.fills)
        entry.written += filter(None, filled)
        with self.warehouse.using_stores():
            return run_command(command, self)

    def use_database(self, name: str | None) -> None:
        if name:
            self.execute(f"USE {quote_name(name.strip('`'))}")

    def plan(self, sql: str) -> Dag:
        """Return the DAG of a query, an INSERT or a CREATE TABLE AS SELECT, and run nothing."""
        text = substitute_variables(sql, self.settings, self.variables, self.rights)
        with naming_unset_variables(text, self.settings):
            self.authorize(command := parse_command(text), shows_plan=True)
            if (query := self._query_of(text, command)) is None:
                raise SemanticError("Only a query, an INSERT or a CREATE TABLE AS SELECT has a DAG.")
            return self.compile_plan(_from_sql(*query))

    def execute_plan(self, build: Build, on_run: OnRun | None = None, text: str = "-- Not HiveQL") -> Result:
        """Like `execute`, for a plan that does not come from HiveQL. The history shows it as `text`."""
        self._begin(on_run)
        self.authorize(None)
        return self.recorded(text, lambda _: self._run_plan(build))

    def compile_plan(self, build: Build) -> Dag:
        with self.snapshot() as snapshot:
            return self._compile(build, snapshot, for_display=True, will_run=False).dag

    def authorize(self, command: Command | None, shows_plan: bool = False) -> None:
        """Called before each statement, with None for a query. A session with a login refuses some."""

    def query_context(self, catalog: Catalog, stop: Event | None = None) -> QueryContext:
        files, functions = tuple(self.resources["file"]), self.functions.for_statement(stop)
        return QueryContext(
            catalog, self.database, self.settings, self.macros, files, functions=functions, rights=self.rights
        )

    def run_query(self, sql: str, create: Table | None = None) -> Result:
        """Run a query or an INSERT whose variables are substituted. With `create`, its rows make that table."""
        return self._run_plan(_from_sql(sql, create))

    def _run_plan(self, build: Build) -> Result:
        """Run a plan as part of the statement that is being executed."""
        while True:
            with ExitStack() as held:
                snapshot = held.enter_context(self.snapshot())
                compiled = self._compile(build, snapshot, for_display=self._on_run is not None)
                try:
                    return self._run(compiled, snapshot, held)
                except RestartStatement:
                    continue

    def finish_results(self) -> None:
        """Run open queries to their end and keep their unread rows, so that their tables may change."""
        for cursor in list(self._cursors):
            cursor.spool(self.warehouse.scratch_directory)
        self._cursors.clear()

    def cancel(self) -> None:
        """Stop the running statement. Any thread may call this."""
        self.cancelled.set()
        for stop in list(self._stops):
            stop.set()

    def snapshot(self) -> Snapshot:
        return Snapshot(self.warehouse)

    def close(self) -> None:
        for cursor in list(self._cursors):
            cursor.close()
        self.history.close()
        for threads in self._threads.values():
            threads.close()
        self.functions.close()
        self.warehouse.close()
        self._restore_process()

    def _new_warehouse(self) -> Warehouse:
        return Warehouse(self.settings, self.cancelled)

    def _executor(self) -> Executor:
        if self.settings[EXECUTOR] == "threads":
            if (size := self.settings[PARALLEL_TASKS]) not in self._threads:
                self._threads[size] = Threads(size)
            return self._threads[size]
        from dagengine.runtime.executors.cluster import connect

        return connect(self.settings)

    def _begin(self, on_run: OnRun | None) -> None:
        self.cancelled.clear()
        self.finish_results()
        self._on_run = on_run

    @collector_paused()
    def _compile(self, build: Build, snapshot: Snapshot, for_display: bool, will_run: bool = True) -> _Compiled:
        began = perf_counter()
        self._stops.add(stop := Event())
        with cancellable(stop):  # planning computes constants and fills the cache
            statement = build(self.query_context(snapshot, stop))
            executor = self._executor()
            compiler = Compiler(statement, snapshot, self.settings, for_display)
            scans = compiler.cacheable_scans(on_cluster=not executor.is_local)
            cached = cached_columns(statement, scans, snapshot.files, executor, self.settings, self.cancelled, will_run)
            dag = compiler.dag({scan: {name: c.info for name, c in found.items()} for scan, found in cached.items()})
        held = {column.info: column for columns in cached.values() for column in columns.values()}
        return _Compiled(dag, held, executor, stop, perf_counter() - began)

    def _query_of(self, sql: str, command: Command | None) -> tuple[str, Table | None] | None:
        """Return the query that a statement runs, if any, and the table that it creates."""
        from planner.hiveql.commands.create import CreateTable

        if isinstance(command, CreateTable) and command.query:
            from dagengine.commands.create import new_table

            return command.query, new_table(command, self)
        return None if command else (sql, None)

    def _run(self, compiled: _Compiled, snapshot: Snapshot, held: ExitStack, commit: bool = True) -> Result:
        """Run the DAG. A result with rows takes over what is `held`."""
        dag, cached, executor, stop, planning_seconds = compiled
        writes = [vertex.root for vertex in dag.vertices if isinstance(vertex.root, Write)]
        pending = held.enter_context(snapshot.begin_write([write.target for write in writes])) if writes else None
        scratch = self.warehouse.scratch_directory() if any(edge.on_disk for edge in dag.edges) else ""
        if scratch and not self.settings[KEEP_SCRATCH]:
            held.callback(shutil.rmtree, scratch, ignore_errors=True)
        if self.cancelled.is_set():
            stop.set()
        stagings = {write: pending.staging(write.target) for write in writes} if pending else {}
        run = Run(dag, self.settings.copy(), executor, stop, snapshot.files, cached, scratch, stagings)
        run.record.planning_seconds = planning_seconds
        if self.entry and commit:
            self.entry.runs.append(run.record)
            self.entry.borrows_rights |= any(self.rights.inside(view) is not self.rights for view in snapshot.views())
        if self._on_run:
            self._on_run(run.record)
        run.run()
        if pending:
            if commit:
                pending.commit([run.files[write] for write in writes])
            return Result(record=run.record)
        fetch = next(vertex.root for vertex in dag.vertices if isinstance(vertex.root, Fetch))
        columns = tuple(Field(name, column.type) for name, column in zip(fetch.names, fetch.output, strict=True))
        cursor = Cursor(held.enter_context(closing(run.fetch())), held.pop_all())
        self._cursors.add(cursor)
        return Result(columns, cursor, run.record)

    def _explain(self, command: Explain) -> Result:
        from planner.explain import explain, explain_command

        if (query := self._query_of(command.statement, command.command)) is None:
            lines = explain_command(command)
        else:
            with ExitStack() as held:
                snapshot = held.enter_context(self.snapshot())
                compiled = self._compile(_from_sql(*query), snapshot, for_display=True, will_run=command.analyze)
                record = None
                if command.analyze:  # as in Hive, the statement runs but changes nothing
                    result = self._run(compiled, snapshot, held, commit=False)
                    deque(result.batches, maxlen=0)
                    record = result.record
            lines = explain(record.dag if record else compiled.dag, command, record, self.settings)
        return Result.of_text(["Explain"], ([line] for line in lines))


def _from_sql(sql: str, create: Table | None) -> Build:
    return lambda context: bind(parse_query(sql), context, create)
