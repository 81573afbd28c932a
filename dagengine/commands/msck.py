"""MSCK: compares a table's directories with its partitions."""

from collections.abc import Sequence

from dagengine.commands import handler
from dagengine.commands.context import Context
from dagengine.commands.lookup import changing, name_of, refuse_view
from dagengine.runtime.result import Result
from formats import filesystem
from formats.tables.hive import find_partitions
from planner.errors import SemanticError
from planner.hiveql.commands.msck import Msck


@handler.register
def msck(command: Msck, session: Context) -> Result:
    with changing(command.table, session) as (change, table):
        refuse_view(table, "MSCK")

        def label(values: Sequence[str]) -> str:
            return f"{table.name}:{name_of(table, values)}"

        known = change.partitions(table) if table.partition_columns else []
        taken = {partition.values for partition in known} | {partition.location for partition in known}
        on_disk = find_partitions(table)
        unknown = [(values, location) for values, location in on_disk if not taken & {values, location}]
        if command.add:
            _refuse_twins(unknown)
        missing = [partition for partition in known if not filesystem.exists(partition.location)]
        findings = {
            "Tables missing on filesystem:": [] if filesystem.exists(table.location) else [table.name],
            "Partitions not in metastore:": sorted(label(values) for values, _ in unknown),
            "Partitions missing from filesystem:": [label(partition.values) for partition in missing],
        }
        lines = ["\t".join([title, *names]) for title, names in findings.items() if names]
        for values, location in unknown if command.add else ():
            change.add_partition(table, values, location)
            lines.append(f"Repair: Added partition to metastore {label(values)}")
        if command.drop:
            change.drop_partitions(table, missing)
            dropped = (f"{table.database}.{label(partition.values)}" for partition in missing)
            lines += [f"Repair: Dropped partition from metastore {name}" for name in dropped]
    return Result.of_text(["result"], [[line] for line in lines])


def _refuse_twins(found: Sequence[tuple[tuple[str, ...], str]]) -> None:
    """`p=a b` and `P=a%20b` spell one partition, which can have only one of them."""
    seen: dict[tuple[str, ...], str] = {}
    for values, location in found:
        if (first := seen.setdefault(values, location)) != location:
            raise SemanticError(f"{first} and {location} are the same partition. Move their files into one of them.")
