"""Names for what is cached. A key changes whenever the values may have, and is the same in every process."""

import os
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b

import polars as pl

import formats
from formats.interface import Split
from formats.read import external_dependencies
from formats.table import Table

_BOOKKEEPING = {"transient_lastDdlTime", "COLUMN_STATS_ACCURATE", "numFiles", "numRows", "rawDataSize", "totalSize"}


def digest(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()


@cache
def installation() -> str:
    """Identify the code that decodes and stores columns, since another version may do either differently."""
    folders = [each for top in (*formats.__path__, os.path.dirname(__file__)) for each in os.walk(top)]
    sources = sorted(
        os.path.join(folder, name) for folder, _, names in folders for name in names if name.endswith(".py")
    )
    return digest(repr((pl.__version__, [(each.st_size, each.st_mtime_ns) for each in map(os.stat, sources)])))


def file_keys(table: Table, files: Sequence[Split]) -> list[str]:
    """Return a key for each whole file, as this table reads it. An INSERT leaves the keys of the older files alone."""
    properties = sorted(each for each in table.properties.items() if each[0] not in _BOOKKEEPING)
    outside = external_dependencies(table, [each.partition for each in files])
    definition = table.columns, table.partition_columns, table.storage, properties, outside
    common = repr((installation(), definition))
    keys, last, layout = [], None, ""
    for each in files:
        partition, file = each.partition, each.file
        if last != (last := (partition.columns, partition.storage)):
            layout = digest(f"{common}{last!r}")
        keys.append(digest(repr((layout, partition.values, file.path, file.size, file.version))))
    return keys
