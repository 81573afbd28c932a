"""What a command may use of the session that runs it."""

from threading import Event
from typing import Protocol

from dagengine.runtime.result import Result
from dagengine.udfs.table import FunctionTable
from dagengine.warehouse import Snapshot, Warehouse
from formats.table import Table
from planner.binder import Macro, QueryContext
from planner.catalog import Catalog
from planner.rights import Rights
from planner.settings import Settings


class Context(Protocol):
    database: str
    settings: Settings
    initial_settings: Settings
    variables: dict[str, str]
    rights: Rights
    macros: dict[str, Macro]
    resources: dict[str, list[str]]
    functions: FunctionTable
    warehouse: Warehouse
    cancelled: Event

    def execute(self, sql: str, first_line: int = 1) -> Result: ...

    def run_query(self, sql: str, create: Table | None = None) -> Result: ...

    def snapshot(self) -> Snapshot: ...

    def query_context(self, catalog: Catalog) -> QueryContext: ...
