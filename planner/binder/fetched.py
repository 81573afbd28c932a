"""Hive answers a query that only reads, filters and limits one table without a job, which changes how it prints.

A constant decimal loses its trailing zeros: `SELECT 1 / 2.0` gives 0.5, but 0.500000 once there is an ORDER BY.
A struct from an ORC or Parquet table shows its members' names as they were declared, and not in lower case.
"""

from formats.types import ArrayType, DecimalType, Field, HiveType, MapType, StructType, is_complex
from planner.functions import cast
from planner.functions.coercion import tightest_decimal
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Filter, Generate, Limit, Operator, Project, Scan, Values


def as_fetched(plan: Operator) -> Operator:
    if not any(isinstance(column.type, DecimalType) or is_complex(column.type) for column in plan.output):
        return plan
    origins: dict[Column, Expr] = {column: column for column in plan.output}
    node = plan
    while isinstance(node, Project | Filter | Limit | Generate):
        if isinstance(node, Project):
            origins = {
                column: node.items.get(origin, origin) if isinstance(origin, Column) else origin
                for column, origin in origins.items()
            }
        node = node.child
    if not isinstance(node, Scan | Values):
        return plan
    keeps_case = isinstance(node, Scan) and node.table.storage.serde.endswith((".OrcSerde", ".ParquetHiveSerDe"))
    values = {column: _printed(column, origins[column], keeps_case) for column in plan.output}
    if all(value is column for column, value in values.items()):
        return plan
    return Project(plan, {Column(column.name, value.type): value for column, value in values.items()})


def _printed(column: Column, origin: Expr, keeps_case: bool) -> Expr:
    if isinstance(origin, Literal) and isinstance(origin.type, DecimalType) and origin.value is not None:
        return tightest_decimal(origin)
    return cast(column, _as_declared(column.type)) if keeps_case else column


def _as_declared(hive_type: HiveType) -> HiveType:
    match hive_type:
        case ArrayType(element):
            return ArrayType(_as_declared(element))
        case MapType(key, value):
            return MapType(key, _as_declared(value))
        case StructType(members):
            return StructType(tuple(Field(member.declared_name, _as_declared(member.type)) for member in members))
    return hive_type
