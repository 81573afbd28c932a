"""Where a program's rows go. The binder treats it as an INSERT, with its casts, defaults, constraints and buckets."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from planner.binder import QueryContext, bind_insert
from planner.errors import StatementError
from planner.hiveql.cursor import TableName
from planner.hiveql.names import quote_name
from planner.plan.operators import Operator, Write
from planner.settings.language import DYNAMIC_PARTITION_MODE


@dataclass(frozen=True)
class Destination:
    table: TableName
    partition: Mapping[str, str]  # literals
    overwrite: bool

    def bind(self, rows: Operator, context: QueryContext) -> Write:
        database = self.table.database or context.database
        table = context.catalog.table(database, self.table.name)
        dynamic = [field.name for field in table.partition_columns if field.name not in self.partition] if table else []
        spec = [*(f"{quote_name(name)} = {value}" for name, value in self.partition.items()), *map(quote_name, dynamic)]
        name = quote_name(database, self.table.name)
        clause = (
            f"INSERT {'OVERWRITE' if self.overwrite else 'INTO'} TABLE {name}"
            + f" PARTITION ({', '.join(spec)})" * bool(spec)
            + f" ({', '.join(quote_name(column.name) for column in rows.output)})"
        )
        settings = context.settings.copy()
        settings.set(DYNAMIC_PARTITION_MODE.name, "nonstrict")  # as in HCatalog
        try:
            return bind_insert(clause, rows, replace(context, settings=settings))
        except StatementError as error:
            error.line = error.column = None  # its place is in text that the user did not write
            raise
