"""Row counts taken on write. One holds only for the very files, read in the very way, that it was taken for."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from dagengine.warehouse.metastore import Metastore
from formats.layout import DataFile
from formats.table import Partition, Table

_KIND = "rows"
_CHANGES_ROWS = r"^skip\.|\.record\.delimiter$"  # properties
ACCURATE = "COLUMN_STATS_ACCURATE"


def recall(store: Metastore, table: Table, partition: Partition, files: Sequence[DataFile]) -> int | None:
    if not files:
        return 0
    fact = store.fact(table, partition.values, _KIND)
    return int(fact["rows"]) if fact and fact["of"] == _fingerprint(table, partition, files) else None


def remember(store: Metastore, table: Table, partition: Partition, files: Sequence[DataFile], rows: int) -> None:
    store.put_fact(table, partition.values, _KIND, {"rows": rows, "of": _fingerprint(table, partition, files)})


def with_statistics(properties: Mapping[str, str], files: Sequence[DataFile], rows: int | None) -> dict[str, str]:
    """Return properties with Hive's basic statistics. They are for showing: anyone can set a property."""
    result = {key: value for key, value in properties.items() if key not in (ACCURATE, "numRows", "rawDataSize")}
    result |= {"numFiles": str(len(files)), "totalSize": str(sum(file.size for file in files))}
    if rows is not None:
        result |= {ACCURATE: '{"BASIC_STATS":"true"}', "numRows": str(rows)}
    if not files:
        result["rawDataSize"] = "0"
    return result


def _fingerprint(table: Table, partition: Partition, files: Sequence[DataFile]) -> str:
    identities = [(file.size, file.version) for file in files]
    reading = sorted(item for item in table.properties.items() if re.search(_CHANGES_ROWS, item[0]))
    return hashlib.sha256(ascii((identities, partition.storage, reading)).encode()).hexdigest()
