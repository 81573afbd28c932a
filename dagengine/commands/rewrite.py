"""A LOAD DATA that Hive turns into an INSERT."""

from collections.abc import Mapping
from dataclasses import replace
from uuid import uuid4

from dagengine.commands.context import Context
from dagengine.commands.quoting import quote_string, quote_table
from dagengine.runtime.result import Result
from formats.table import Table, TableKind
from planner.hiveql.names import quote_name


def insert_from(source: Table, target: Table, values: Mapping[str, str], session: Context, overwrite: bool) -> Result:
    """Insert the files that `source` describes. Partition columns without a value are its last columns."""
    source = replace(
        source,
        name=f"files_{uuid4().hex}",
        kind=TableKind.EXTERNAL,
        partition_columns=(),
        buckets=None,
        skew=None,
        constraints=(),
        temporary=True,
    )
    keys = [
        quote_name(column.name) + (f"={quote_string(values[column.name])}" if column.name in values else "")
        for column in target.partition_columns
    ]
    clause = f"PARTITION ({', '.join(keys)})" if keys else ""
    items = ", ".join(quote_name(column.name) for column in source.columns)
    verb = "OVERWRITE" if overwrite else "INTO"
    sql = f"INSERT {verb} TABLE {quote_table(target)} {clause} SELECT {items} FROM {quote_table(source)}"
    with session.warehouse.change((source.database, source.name)) as change:
        source = change.create_table(source)
    settings, session.settings = session.settings, session.settings.copy()
    try:
        session.settings.set("hive.exec.dynamic.partition", "true")
        session.settings.set("hive.exec.dynamic.partition.mode", "nonstrict")
        return session.run_query(sql)
    finally:
        session.settings = settings
        with session.warehouse.change((source.database, source.name)) as change:
            change.drop_table(source)
