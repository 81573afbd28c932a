"""Files as a table that no metastore knows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from formats.table import Storage, Table, TableKind
from formats.types import Field
from planner.binder import QueryContext
from planner.errors import SemanticError
from planner.pig.actions import Output
from planner.pig.relation import has_reducer
from planner.pig.scope import Host, Scope
from planner.pig.values.types import Tuple
from planner.plan.expressions import Column
from planner.plan.operators import Operator, Scan, Write, WriteTarget
from planner.settings.warehouse import resolve_path

_numbers = count(1)


@dataclass(frozen=True)
class Request:
    """A LOAD or a STORE."""

    location: str
    options: tuple[str, ...]
    alias: str
    scope: Scope

    def check_options(self, most: int) -> None:
        if len(self.options) > most:
            raise SemanticError(f"This function takes {most or 'no'} arguments, not '{self.options[most]}'.")


@dataclass(frozen=True)
class Files(Table):
    """Its name is what LOAD was given. The files are looked for each time that it is read."""

    def fixed_parts(self, host: Host) -> list[str]:
        """The paths that hold all that its patterns can match."""
        return [host.locate(re.sub(r"[^/]*[*?\[{].*", "", part) or ".") for part in patterns_in(self.name)]


def patterns_in(location: str) -> list[str]:
    return re.findall(r"(?:\{[^}]*\}|[^,])+", location) or [location]


def scan_files(
    request: Request,
    storage: Storage,
    columns: Sequence[Column],
    virtual: Sequence[Column] = (),
    properties: Mapping[str, str] | None = None,
) -> Scan:
    fields = tuple(Field(column.name, column.type) for column in columns)
    # Rules take scans of one name to read the same rows, so each LOAD has a name of its own.
    table = Files(
        f"load{next(_numbers)}", request.location, fields, (), TableKind.EXTERNAL, "", storage, properties or {}
    )
    return Scan(table, request.alias, (*columns, *virtual), ())


def to_directory(
    request: Request,
    rows: Operator,
    storage: Storage,
    schema: Tuple | None = None,
    extra_files: Mapping[str, str] | None = None,
) -> Output:
    fields = tuple(Field(column.name, column.type) for column in rows.output)
    prefix = "part-r-" if has_reducer(rows) else "part-m-"
    with request.scope.host.context() as context:
        location = resolve_path(request.location, context.settings)
    table = Table("", request.location, fields, location=location, storage=storage)
    target = WriteTarget(table, overwrite=True, directory=True, file_prefix=prefix)

    def write(rows: Operator, context: QueryContext) -> Write:
        return Write(rows, target)

    return Output(rows, write, location, True, schema, {**(extra_files or {}), "_SUCCESS": ""})
