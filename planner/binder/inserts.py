"""INSERT and CREATE TABLE AS SELECT: fits a query's columns to the place that they are written to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from formats.table import Storage, Table, TableKind
from formats.types import INT, STRING, VOID, Field
from planner.binder.constraints import checked, default_value
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.generators import stated_storage
from planner.binder.partitions import static_partition
from planner.binder.plans import extended, reader
from planner.binder.scopes import Relation, Rows
from planner.binder.select import bind_select
from planner.binder.sources import bind_source
from planner.binder.tables import bucket_number, find_table
from planner.binder.values import bind_values
from planner.errors import SemanticError, did_you_mean
from planner.functions import cast
from planner.plan.expressions import Column, Expr, SortKey
from planner.plan.operators import Distribute, Operator, Project, Write, WriteTarget
from planner.settings.tables import INSERT_INTO_EXTERNAL
from planner.settings.warehouse import resolve_path


def bind_inserts(statement: exp.MultitableInserts, env: Environment) -> tuple[Write, ...]:
    inserts = statement.expressions
    source = bind_source(statement.args["source"], env) if statement.args.get("source") else None
    writes = []
    overwrites: dict[tuple[object, ...], bool] = {}
    for insert in inserts:
        rows = _own_reader(source) if source and len(inserts) > 1 else source
        writes.append((_into_directory if isinstance(insert.this, exp.Directory) else into_table)(insert, rows, env))
        target = writes[-1].target
        if not target.is_dynamic:
            place = target.table.location, target.static_partition
            if place in overwrites and (overwrites[place] or target.overwrite):
                raise error(insert, f"The same output cannot be present multiple times: {insert.this.this}.", 10087)
            overwrites[place] = target.overwrite
    # As in Hive, a table that any clause inserts INTO has none of its dynamic partitions overwritten.
    appended = {write.target.table.full_name for write in writes if not write.target.overwrite}
    return tuple(
        replace(write, target=replace(write.target, overwrite=False))
        if write.target.is_dynamic and write.target.table.full_name in appended
        else write
        for write in writes
    )


def create_table(relation: Relation, table: Table, env: Environment) -> Write:
    columns = result_fields(relation)
    for field in columns:
        if field.type == VOID:
            message = f"CREATE-TABLE-AS-SELECT creates a VOID type: use CAST to give {field.name} a type."
            raise SemanticError(message + " [Error 10305]")
    target = WriteTarget(replace(table, columns=columns), create=True)
    for name in (*table.buckets.columns, *dict(table.buckets.sorted_by)) if table.buckets else ():
        if name not in relation.names:
            raise SemanticError(f"Invalid column reference '{name}'.{did_you_mean(name, relation.names)} [Error 10002]")
    return _write(relation.plan, dict(zip(columns, relation.plan.output, strict=True)), target, env)


def result_fields(relation: Relation) -> tuple[Field, ...]:
    """The columns of a table or view that is made from the query."""
    for name, count in Counter(relation.names).items():
        if count > 1:
            raise SemanticError(f"Duplicate column name: {name}. Give one of them an alias. [Error 10036]")
    return tuple(Field(name, column.type) for name, column in zip(relation.names, relation.plan.output, strict=True))


def _own_reader(source: Rows) -> Rows:
    plan, columns = reader(source.plan)
    return Rows(plan, tuple(part.with_columns(columns) for part in source.scope))


def _query(insert: exp.Insert, rows: Rows | None, env: Environment) -> Relation:
    return env.bind_query(insert.expression) if rows is None else bind_select(insert.expression, env, rows)


def _into_directory(insert: exp.Insert, rows: Rows | None, env: Environment) -> Write:
    env.context.rights.check_outside("write to a DIRECTORY")
    directory, plan = insert.this, _query(insert, rows, env).plan
    values = {Field(f"_col{i}", STRING if c.type == VOID else c.type): c for i, c in enumerate(plan.output)}
    location = resolve_path(directory.this, env.settings, directory.args["local"])
    storage = stated_storage(directory, "row_format", env) or Storage()
    table = Table(env.context.database, directory.this, tuple(values), location=location, storage=storage)
    return _write(plan, values, WriteTarget(table, overwrite=True, directory=True), env)


def into_table(insert: exp.Insert, rows: Rows | None, env: Environment) -> Write:
    table = find_table(insert.this, env)
    env.context.rights.check_write(table, insert.args["overwrite"])
    if table.kind is TableKind.VIEW:
        raise error(insert, f"A view cannot be used as target table for LOAD or INSERT: {table.name}.", 10090)
    if table.kind is TableKind.EXTERNAL and not env.settings[INSERT_INTO_EXTERNAL]:
        message = (
            f"Inserting into the external table {table.name} is not allowed: {INSERT_INTO_EXTERNAL.name} is false."
        )
        raise error(insert, message, 10071)
    static = static_partition(insert, table, env)
    fields = (*table.columns, *table.partition_columns[len(static) :])
    given = _listed_columns(insert.args["columns"], table, fields) or fields

    def check_width(count: int) -> None:
        if count != len(given):
            message = "Cannot insert into target table because column number/types are different: "
            raise error(insert, message + f"{table.name} takes {len(given)} columns, but the query has {count}.", 10044)

    if isinstance(query := insert.expression, exp.Values):
        check_width(len(query.expressions[0].expressions))
        types = [field.type for field in given]
        plan = bind_values(query, env, types, lambda place: default_value(table, given[place], env)).plan
    else:
        plan = _query(insert, rows, env).plan
        check_width(len(plan.output))
    supplied = dict(zip(given, plan.output, strict=True))
    values: dict[Field, Expr] = {}
    for field in fields:
        value = supplied.get(field) or default_value(table, field, env)
        try:
            values[field] = cast(value, env.in_session_zone(field.type))
        except SemanticError:
            message = f"Cannot insert into target table {table.name}: its column {field.name} is {field.type}, "
            raise error(insert, message + f"and the query's {value.type} cannot be converted to that.", 10044) from None
    return _write(plan, values, WriteTarget(table, insert.args["overwrite"], static, insert.args["exists"]), env)


def _listed_columns(nodes: Sequence[exp.Identifier], table: Table, fields: Sequence[Field]) -> list[Field]:
    known = {field.name: field for field in fields}
    listed: dict[str, Field] = {}
    for node in nodes:
        if (name := node.this) not in known:
            message = f"'{name}' is neither a column of {table.full_name} nor one of its dynamic partition columns."
            raise error(node, message + did_you_mean(name, known))
        if name in listed:
            raise error(
                node, f"Duplicate column name detected in {table.full_name} table schema specification: {name}."
            )
        listed[name] = known[name]
    return list(listed.values())


def _write(plan: Operator, values: Mapping[Field, Expr], target: WriteTarget, env: Environment) -> Write:
    table = target.table
    plan = Project(plan, {Column(field.name, field.type): cast(value, field.type) for field, value in values.items()})
    columns = {column.name: column for column in plan.output}
    plan = checked(plan, target, env)
    if not (buckets := table.buckets) or buckets.count < 1:
        return Write(plan, target)
    bucket = Column("_bucket", INT)
    plan = extended(plan, {bucket: bucket_number(table, buckets.count, [columns[name] for name in buckets.columns])})
    if buckets.sorted_by:
        keys = tuple(SortKey(columns[name], descending, descending) for name, descending in buckets.sorted_by)
        plan = Distribute(plan, (bucket,), keys)
    return Write(plan, target, bucket)
