"""Table formats, which decide what files make up a table. A new one implements `TableFormat` and joins `FORMATS`."""

from collections.abc import Callable

from formats.table import Table
from formats.tables.hive import HiveDirectory
from formats.tables.interface import TableFormat

FORMATS: dict[str, Callable[[Table], TableFormat]] = {"HIVE": HiveDirectory}  # by the table property `table_type`


def format_of(table: Table) -> TableFormat:
    return FORMATS.get(table.properties.get("table_type", "").upper(), HiveDirectory)(table)
