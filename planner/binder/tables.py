"""Tables in a FROM clause: their columns, virtual columns and TABLESAMPLE."""

from dataclasses import replace
from math import ceil

from sqlglot import exp

from formats.table import Table, TableKind
from formats.types import BIGINT, INT, STRING
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import ExpressionBinder
from planner.binder.scopes import Rows, Scope, Source
from planner.errors import did_you_mean
from planner.functions import call
from planner.plan.expressions import Column, Expr, Literal
from planner.plan.operators import Filter, Limit, Operator, Scan
from planner.settings.storage import as_read
from planner.settings.unsupported import Use, check_settings

_VIRTUAL_TYPES = {"input__file__name": STRING, "block__offset__inside__file": BIGINT}


def find_table(node: exp.Table, env: Environment) -> Table:
    catalog, name = env.context.catalog, node.this
    database = node.args["db"] or env.context.database
    if table := catalog.table(database, name):
        return table
    if database not in (databases := catalog.database_names()):
        hint = did_you_mean(database, databases)
        raise error(node, f"Table not found '{name}': database {database} does not exist.{hint}", 10001)
    hint = did_you_mean(name, [*catalog.table_names(database), *env.ctes])
    raise error(node, f"Table not found '{name}' in database {database}.{hint}", 10001)


def scan(node: exp.Table, table: Table, alias: str, env: Environment) -> Rows:
    context = env.context
    columns = [Column(f.name, env.in_session_zone(f.type)) for f in (*table.columns, *table.partition_columns)]
    virtual = [Column(name, kind) for name, kind in _VIRTUAL_TYPES.items() if name in env.features.virtual_columns]
    partitions = context.catalog.partitions(table)
    if properties := node.args.get("properties"):
        context.rights.check_outside("give a table properties in a FROM clause")
        table = replace(table, properties={**table.properties, **properties})
        partitions = tuple(
            replace(part, storage=replace(part.storage, properties={**part.storage.properties, **properties}))
            for part in partitions
        )
    plan = Scan(as_read(table, env.settings), alias, (*columns, *virtual), partitions)
    scope = (Source.of(alias, [(c.name, c) for c in columns], [(c.name, c) for c in virtual]),)
    sample = node.args.get("sample")
    return Rows(_sampled(sample, plan, scope, env) if sample else plan, scope)


def bucket_number(table: Table, count: int, keys: list[Expr]) -> Expr:
    version = 2 if table.properties.get("bucketing_version") == "2" else 1
    return call("bucket_number", Literal(version, INT), Literal(count, INT), *keys)


def _sampled(sample: exp.TableSample, plan: Scan, scope: Scope, env: Environment) -> Operator:
    if "bucket_numerator" in sample.args:
        return _bucket_sample(sample, plan, scope, env)
    if "rows" in sample.args:
        return Limit(plan, sample.args["rows"])
    if sample.args.get("percent", 0) > 100:
        raise error(sample, "Sampling percentage should be between 0 and 100.")
    check_settings(env.settings, Use.SAMPLE)
    statistics = env.context.catalog.statistics(plan.table, plan.partitions, ())
    size = sample.args.get("size")
    share = sample.args["percent"] / 100 if size is None else size / max(statistics.file_bytes, 1)
    return plan if share >= 1 else Limit(plan, ceil(statistics.rows * share))


def _bucket_sample(sample: exp.TableSample, plan: Scan, scope: Scope, env: Environment) -> Operator:
    table, buckets = plan.table, plan.table.buckets
    bucket, count = sample.args["bucket_numerator"], sample.args["bucket_denominator"]
    if not 1 <= bucket <= count < 2**31:
        raise error(sample, f"There is no bucket {bucket} out of {count}: they count from 1.", 10061)
    keys = ExpressionBinder(scope, env).arguments(sample.expressions)
    bucket_keys = [scope[0].bare[name] for name in buckets.columns] if buckets else []
    if not keys and not bucket_keys:
        raise error(sample, f"Sampling expression needed for non-bucketed table {table.name}. Add ON rand().", 10060)
    if buckets and (not keys or set(keys) == set(bucket_keys)):
        keys = bucket_keys
        # Hive trusts the order of the files of an external table alone.
        if table.kind is TableKind.EXTERNAL and not (buckets.count % count and count % buckets.count):
            plan = replace(plan, bucket_files=tuple(range((bucket - 1) % buckets.count, buckets.count, count)))
    return Filter(plan, call("=", bucket_number(table, count, keys), Literal(bucket - 1, INT)))
