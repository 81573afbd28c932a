"""The sections that DESCRIBE FORMATTED and DESCRIBE EXTENDED add."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from dagengine.commands.quoting import escape_java
from dagengine.commands.report import pad, uri
from formats.table import Constraint, Partition, Table, TableKind
from formats.types import Field

Row = list[str]

_CONSTRAINT_TITLES = {
    "PRIMARY KEY": "Primary Key",
    "FOREIGN KEY": "Foreign Keys",
    "UNIQUE": "Unique Constraints",
    "NOT NULL": "Not Null Constraints",
    "DEFAULT": "Default Constraints",
    "CHECK": "Check Constraints",
}


def cells(*values: object) -> list[Row]:
    """Pad each value. Further lines of the last one go below it."""
    *leading, last = map(str, values)
    first, *others = re.split("\r\n|\n|\r", last)
    indent = [" " * len(pad(cell)) for cell in leading]
    return [[*map(pad, leading), pad(first)], *([*indent, pad(line)] for line in others)]


def java_list(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def java_map(items: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{key}={value}" for key, value in items.items()) + "}"


def with_partition_totals(table: Table, partitions: Sequence[Partition]) -> Table:
    totals = {"numPartitions": str(len(partitions))}
    for name in ("numFiles", "numRows", "rawDataSize", "totalSize"):
        totals[name] = str(sum(max(0, int(partition.properties.get(name, "0"))) for partition in partitions))
    if all("BASIC_STATS" in partition.properties.get("COLUMN_STATS_ACCURATE", "") for partition in partitions):
        totals["COLUMN_STATS_ACCURATE"] = '{"BASIC_STATS":"true"}'
    return replace(table, properties={**table.properties, **totals})


def formatted(table: Table, partition: Partition | None) -> list[Row]:
    view, described = table.kind is TableKind.VIEW, partition or table
    created = time.strftime("%a %b %d %H:%M:%S %Z %Y", time.localtime(described.created))
    times = {"CreateTime": created, "LastAccessTime": "UNKNOWN"}
    facts: dict[str, object]
    if partition:
        facts = {"Partition Value": java_list(partition.values), "Database": table.database, "Table": table.name}
        facts |= {**times, "Location": uri(partition.location)}
    else:
        facts = {"Database": table.database, "OwnerType": "USER", "Owner": table.owner, **times, "Retention": 0}
        facts |= {**({} if view else {"Location": uri(table.location)}), "Table Type": table.kind.value}
    noun = "Partition" if partition else "Table"
    rows = _section(f"Detailed {noun} Information", facts) + _parameters(f"{noun} Parameters", described.properties)
    if not (view and partition):
        rows += _section("Storage Information", _storage_facts(table, described))
        rows += _parameters("Storage Desc Params", described.storage.properties, ascii_only=True)
    if view and not partition:
        texts = {"View Original Text": table.view_text, "View Expanded Text": table.expanded_view_text}
        rows += _section("View Information", {**texts, "View Rewrite Enabled": "No"})
    if table.constraints:
        rows += [[""], ["# Constraints"]]
    for title, constraints in _constraints_by_kind(table):
        rows += _section(title, {"Table": table.full_name})
        rows += [row for constraint in constraints for row in _constraint_rows(constraint)]
    return rows


def _section(title: str, facts: Mapping[str, object]) -> list[Row]:
    rows = [[""], [f"# {title}"]]
    for name, value in facts.items():
        first, *others = cells(f"{name}:", value)
        rows += [first, *(["", *row] for row in others)]
    return rows


def _parameters(title: str, properties: Mapping[str, str], ascii_only: bool = False) -> list[Row]:
    rows = [["", pad(key), pad(escape_java(value, ascii_only))] for key, value in sorted(properties.items())]
    return [[f"{title}:"], *rows] if rows else []


def _storage_facts(table: Table, described: Table | Partition) -> dict[str, object]:
    storage, buckets = described.storage, described.buckets
    order = [f"Order(col:{name}, order:{int(not down)})" for name, down in buckets.sorted_by] if buckets else []
    facts: dict[str, object] = {
        "SerDe Library": "null" if table.kind is TableKind.VIEW else storage.serde,
        "InputFormat": storage.input_format,
        "OutputFormat": storage.output_format,
        "Compressed": "No",
        "Num Buckets": buckets.count if buckets else -1,
        "Bucket Columns": java_list(buckets.columns if buckets else ()),
        "Sort Columns": java_list(order),
    }
    if skew := table.skew:
        facts |= {"Stored As SubDirectories": "Yes"} if skew.as_directories else {}
        facts["Skewed Columns"] = java_list(sorted(skew.columns))
        facts["Skewed Values"] = java_list(map(java_list, sorted(skew.values)))
    return facts


def _constraints_by_kind(table: Table) -> list[tuple[str, list[Constraint]]]:
    ordered = sorted(table.constraints, key=lambda constraint: constraint.name)
    groups = [(title, [each for each in ordered if each.kind == kind]) for kind, title in _CONSTRAINT_TITLES.items()]
    return [(title, constraints) for title, constraints in groups if constraints]


def _constraint_columns(constraint: Constraint) -> list[dict[str, object]]:
    columns: list[dict[str, object]] = []
    for i, name in enumerate(constraint.columns or ("null",)):
        facts: dict[str, object] = {"Column Name": name}
        if constraint.kind == "FOREIGN KEY":
            facts = {"Parent Column Name": f"{constraint.parent_table}.{constraint.parent_columns[i]}", **facts}
        if constraint.expression is not None:
            facts[f"{constraint.kind.title()} Value"] = constraint.expression
        elif constraint.kind != "NOT NULL":
            facts["Key Sequence"] = i + 1
        columns.append(facts)
    return columns


def _constraint_rows(constraint: Constraint) -> list[Row]:
    rows = cells("Constraint Name:", constraint.name)
    if constraint.kind == "PRIMARY KEY":
        first, *others = constraint.columns
        return rows + cells("Column Names:", first, *(["\t".join(map(pad, others))] if others else []))
    if constraint.kind == "NOT NULL":
        return [*rows, *cells("Column Name:", constraint.columns[0]), [""]]
    for facts in _constraint_columns(constraint):
        rows += cells(*[f"{name}:{value}" for name, value in facts.items()])
    return [*rows, [""]]


def extended(table: Table, partition: Partition | None) -> list[Row]:
    described = partition or table
    shared = {"createTime": described.created, "lastAccessTime": 0}
    stored = {"sd": _storage_struct(table, described)}
    if partition:
        title = "Detailed Partition Information"
        names = {"values": java_list(partition.values), "dbName": table.database, "tableName": table.name}
        text = _struct("Partition", {**names, **shared, **stored, "parameters": java_map(partition.properties)})
    else:
        title = "Detailed Table Information"
        names = {"tableName": table.name, "dbName": table.database, "owner": table.owner}
        rest = {
            "partitionKeys": _field_structs(table.partition_columns),
            "parameters": java_map(table.properties),
            "viewOriginalText": table.view_text or "null",
            "viewExpandedText": table.expanded_view_text or "null",
            "tableType": table.kind.value,
        }
        flags = {**({"temporary": "true"} if table.temporary else {}), "rewriteEnabled": "false"}
        ending = {**flags, "catName": "hive", "ownerType": "USER"}
        text = _struct("Table", {**names, **shared, "retention": 0, **stored, **rest, **ending})
    summaries = [
        [f"{kind} for {table.full_name}:{_constraint_summary(constraints)}"]
        for kind, constraints in _constraints_by_kind(table)
    ]
    if summaries:
        summaries[0].insert(0, "Constraints")
    return [[""], [title, escape_java(text), ""], *summaries]


def _struct(name: str, members: Mapping[str, object]) -> str:
    return f"{name}({', '.join(f'{key}:{value}' for key, value in members.items())})"


def _field_structs(columns: Sequence[Field]) -> str:
    members = [{"name": column.name, "type": column.type, "comment": column.comment or "null"} for column in columns]
    return java_list(_struct("FieldSchema", each) for each in members)


def _storage_struct(table: Table, described: Table | Partition) -> str:
    facts = _storage_facts(table, described)
    parameters = java_map(described.storage.properties)
    serde = {"name": "null", "serializationLib": facts["SerDe Library"], "parameters": parameters}
    skew = {"skewedColNames": facts.get("Skewed Columns", "[]"), "skewedColValues": facts.get("Skewed Values", "[]")}
    members = {
        "cols": _field_structs(described.columns),
        "location": uri(described.location),
        "inputFormat": facts["InputFormat"],
        "outputFormat": facts["OutputFormat"],
        "compressed": "false",
        "numBuckets": facts["Num Buckets"],
        "serdeInfo": _struct("SerDeInfo", serde),
        "bucketCols": facts["Bucket Columns"],
        "sortCols": facts["Sort Columns"],
        "parameters": "{}",
        "skewedInfo": _struct("SkewedInfo", {**skew, "skewedColValueLocationMaps": "{}"}),
        "storedAsSubDirectories": str("Stored As SubDirectories" in facts).lower(),
    }
    return _struct("StorageDescriptor", members)


def _constraint_summary(constraints: Sequence[Constraint]) -> str:
    if constraints[0].kind == "PRIMARY KEY":
        return f"[{','.join(constraints[0].columns)}], Constraint Name: {constraints[0].name}"
    entries = []
    for constraint in constraints:
        columns = [", ".join(f"{k}: {v}" for k, v in facts.items()) for facts in _constraint_columns(constraint)]
        text = columns[0] if constraint.kind == "NOT NULL" else ",".join(f"({column})" for column in columns)
        entries.append(f" {{Constraint Name: {constraint.name}, {text}}}")
    return f"[{','.join(entries)}]"
