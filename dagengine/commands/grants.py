"""GRANT, REVOKE and SHOW GRANT. Grants are part of a definition, so they follow a rename and go with a drop."""

import time
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import changing, find_database, find_table
from dagengine.runtime.result import Result
from dagengine.warehouse import Database
from dagengine.warehouse.change import process_user
from formats.table import PUBLIC, Grant, Table
from formats.types import BIGINT, BOOLEAN, STRING, Field
from planner.errors import SemanticError
from planner.hiveql.commands.grants import ChangeGrants, ShowGrants, Subject

_TEXTS = ("database", "table", "partition", "column", "principal_name", "principal_type", "privilege")
_COLUMNS = (
    *(Field(name, STRING) for name in _TEXTS),
    *(Field("grant_option", BOOLEAN), Field("grant_time", BIGINT), Field("grantor", STRING)),
)


@handler.register
def change_grants(command: ChangeGrants, session: Context) -> Result:
    unknown = [name for name in command.principals if name != PUBLIC and not session.rights.may_exist(name)]
    notices = [f"There is no user {name}. Add the user, and then GRANT again." for name in unknown]
    result = Result(notices=[] if command.revoke else notices)
    if isinstance(command.subject, str):
        with session.warehouse.change() as change:
            database = find_database(command.subject, session)
            change.alter_database(replace(database, grants=_changed(database.grants, command, session)))
        return result
    with changing(command.subject, session) as (change, table):
        if table.temporary:
            raise SemanticError(f"{table.full_name} is a temporary table, which no other session can use.")
        change.alter_table(replace(table, grants=_changed(table.grants, command, session)))
    return result


def _changed(grants: tuple[Grant, ...], command: ChangeGrants, session: Context) -> tuple[Grant, ...]:
    """Granting twice only renews the grant. Revoking what was never granted changes nothing."""
    held = {(grant.principal, grant.privilege): grant for grant in grants}
    grantor, now = session.rights.user or process_user(), time.time()
    for key in ((principal, privilege) for principal in command.principals for privilege in command.privileges):
        if not command.revoke:
            grant = next(iter(session.rights.in_force([held[key]] if key in held else [])), None)
            if grant is None or command.grant_option > grant.grant_option:
                grant = Grant(*key, command.grant_option, grantor, now)
            held[key] = replace(
                grant, renewed=now, option_renewed=now if command.grant_option else grant.option_renewed
            )
        elif key in held and command.grant_option:
            held[key] = replace(held[key], grant_option=False)
        else:
            held.pop(key, None)
    return tuple(held[key] for key in sorted(held))


@handler.register
def show_grants(command: ShowGrants, session: Context) -> Result:
    rows = [
        (
            *((holder.database, holder.name) if isinstance(holder, Table) else (holder.name, "")),
            *("", "", grant.principal, "ROLE" if grant.principal == PUBLIC else "USER", grant.privilege),
            *(grant.grant_option, int(grant.time) * 1000, grant.grantor),
        )
        for holder in _holders(command.subject, session)
        for grant in session.rights.in_force(holder.grants)
        if command.principal in (None, grant.principal)
    ]
    schema = {column.name: column.type.dtype for column in _COLUMNS}
    return Result(_COLUMNS, iter([pl.DataFrame(rows, schema=schema, orient="row")]))


def _holders(subject: Subject | None, session: Context) -> Iterator[Database | Table]:
    if subject is not None:
        yield find_database(subject, session) if isinstance(subject, str) else find_table(subject, session)
        return
    warehouse = session.warehouse
    for database in warehouse.databases():
        tables = (warehouse.table(database, name) for name in warehouse.table_names(database))
        yield from filter(None, (warehouse.database(database), *tables))
