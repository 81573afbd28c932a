"""One cached column as a file: its values and its dictionary as Arrow streams, its facts as JSON, and a checksum.

The values are mapped, never copied. A file is written once under another name, and is not changed after that.
"""

import json
import os
import struct
from contextlib import suppress
from time import time_ns
from zlib import crc32

import numpy as np
import polars as pl
import pyarrow as pa

from dagengine.runtime.cache.column import CachedColumn, Stamp
from dagengine.runtime.cache.disk import new_file
from formats.statistics import ColumnStatistics
from formats.types import INTEGERS, HiveType
from planner.plan.cached import ColumnInfo

UNWRITABLE = (OSError, pl.exceptions.PolarsError, pa.ArrowException)
_NUMBER = struct.Struct("<Q")
_ALIGNMENT = 64
_HASHED_BYTES = 1 << 20
_verified: set[Stamp] = set()


def write_entry(path: str, column: CachedColumn) -> None:
    info, known = column.info, column.info.statistics
    with new_file(path) as file:
        starts = []
        for series in (column.values, *(() if info.dictionary is None else (info.dictionary,))):
            file.write(bytes(-file.tell() % _ALIGNMENT))
            starts.append(file.tell())
            _write_stream(file, series)
        facts = {
            "name": _name(path),
            "starts": starts,
            "integer": INTEGERS.index(info.type) if info.type in INTEGERS else None,
            "statistics": [known.low, known.high, known.nulls, known.distinct],
            "unique": info.unique,
            "zones": column.zones,
        }
        file.write(text := json.dumps(facts).encode())
        file.write(_NUMBER.pack(len(text)))
        file.flush()
        with pa.memory_map(file.name) as written:
            file.write(_checksum(written.read_buffer()))
    _verified.add(Stamp.of(path))


def read_entry(path: str, declared: HiveType) -> CachedColumn | None:
    """Map a column. Return None if it is gone or damaged. A damaged file is deleted."""
    try:
        stamp = Stamp.of(path)
        with pa.memory_map(path) as file:
            whole = file.read_buffer()
        body = whole[: max(whole.size - _NUMBER.size, 0)]
        if stamp in _verified or (body.size and _checksum(body) == whole[body.size :].to_pybytes()):
            end = body.size - _NUMBER.size
            facts = json.loads(body[end - _NUMBER.unpack(body[end:])[0] : end].to_pybytes())
            if facts["name"] == _name(path):
                _verified.add(stamp)
                with suppress(OSError):  # the access time decides what is evicted, and many disks do not keep it
                    os.utime(path, ns=(time_ns(), stamp.modified))
                values, *dictionary = (_read_stream(body[start:]) for start in facts["starts"])
                held = declared if facts["integer"] is None else INTEGERS[facts["integer"]]
                known = ColumnStatistics(*facts["statistics"])
                info = ColumnInfo(len(values), held, known, 0, next(iter(dictionary), None), facts["unique"])
                return CachedColumn(info, values, tuple(map(tuple, facts["zones"])), mapped=(stamp,))
        os.unlink(path)
    except (OSError, ValueError):
        pass
    return None


def _write_stream(file: "pa.NativeFile", series: pl.Series) -> None:
    frame = series.to_frame("values")
    if series.dtype.is_numeric():  # Polars would copy them first
        with pa.ipc.new_stream(file, (table := frame.to_arrow()).schema) as writer:
            writer.write_table(table)
    else:  # Polars leaves out the parts of shared buffers that these strings do not use
        frame.write_ipc_stream(file, compat_level=pl.CompatLevel.newest())


def _read_stream(buffer: pa.Buffer) -> pl.Series:
    return pl.DataFrame(pa.ipc.open_stream(buffer)).to_series().alias("")


def _name(path: str) -> list[str]:
    return path.split(os.sep)[-2:]


def _checksum(data: pa.Buffer) -> bytes:
    """Polars hashes several times as fast as `crc32`. Its hashes vary with its version, which is part of every key."""
    offsets = np.append(np.arange(0, data.size, _HASHED_BYTES, dtype=np.int64), data.size)
    blocks = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), data])
    stream = pa.Table.from_arrays([blocks], ["blocks"]).to_reader()  # for an array, Polars imports pyarrow.compute
    return _NUMBER.pack(crc32(pl.DataFrame(stream).to_series().hash().to_numpy().tobytes()))
