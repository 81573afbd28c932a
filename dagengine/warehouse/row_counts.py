"""A partition's stored file, byte and row counts. A row count is used only while the files are the same."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dagengine.warehouse.metastore import Metastore
from formats.layout import DataFile
from formats.table import Partition, Table
from formats.tables import format_of

_KIND = "totals"
_FEW_FILES = 32  # up to this many are always listed again: that is quick, and notices a file edited in place
_CHANGES_ROWS = r"^skip\.|\.record\.delimiter$"  # the table properties that change the number of rows read
ACCURATE = "COLUMN_STATS_ACCURATE"


class Totals(NamedTuple):
    files: int = 0
    size: int = 0
    digest: int = 0  # a sum of hashes, so that a file can be added without listing the others
    rows: int | None = 0

    def plus(self, files: Sequence[DataFile], rows: int | None) -> Totals:
        return Totals(
            self.files + len(files),
            self.size + sum(file.size for file in files),
            self.digest + sum(_hash((file.size, file.version)) for file in files),
            None if rows is None or self.rows is None else self.rows + rows,
        )


def stored_rows(store: Metastore, table: Table, partition: Partition, files: Sequence[DataFile]) -> int | None:
    if not files:
        return 0
    if fact := store.fact(table, partition.values, _KIND):
        totals = _totals(fact, table, partition)
        return totals.rows if totals.digest == Totals().plus(files, None).digest else None
    if fact := store.fact(table, partition.values, "rows"):  # as version 0.1.0 recorded it
        described = [(file.size, file.version) for file in files], *_read_options(table, partition)
        return int(fact["rows"]) if fact["of"] == hashlib.sha256(ascii(described).encode()).hexdigest() else None
    return None


def stored_totals(store: Metastore, table: Table, partition: Partition) -> Totals | None:
    """Return the stored totals of a partition with many files, if its version shows that they still hold."""
    fact = store.fact(table, partition.values, _KIND)
    if fact and fact["directory"] and fact["directory"] == format_of(table).version(partition):
        return _totals(fact, table, partition)
    return None


def save_totals(store: Metastore, table: Table, partition: Partition, totals: Totals) -> None:
    version = format_of(table).version(partition) if totals.files > _FEW_FILES else None
    fact = {"totals": totals, "read_as": _hash(_read_options(table, partition)), "directory": version}
    store.put_fact(table, partition.values, _KIND, fact)


def with_statistics(properties: Mapping[str, str], totals: Totals) -> dict[str, str]:
    """Return properties with Hive's basic statistics. Queries never trust them, since users can set them."""
    result = {key: value for key, value in properties.items() if key not in (ACCURATE, "numRows", "rawDataSize")}
    result |= {"numFiles": str(totals.files), "totalSize": str(totals.size)}
    if totals.rows is not None:
        result |= {ACCURATE: '{"BASIC_STATS":"true"}', "numRows": str(totals.rows)}
    if not totals.files:
        result["rawDataSize"] = "0"
    return result


def _totals(fact: Any, table: Table, partition: Partition) -> Totals:
    totals = Totals(*fact["totals"])
    return totals if fact["read_as"] == _hash(_read_options(table, partition)) else totals._replace(rows=None)


def _read_options(table: Table, partition: Partition) -> tuple[object, object]:
    return partition.storage, sorted(item for item in table.properties.items() if re.search(_CHANGES_ROWS, item[0]))


def _hash(value: object) -> int:
    return int.from_bytes(hashlib.sha256(ascii(value).encode()).digest()[:16])
