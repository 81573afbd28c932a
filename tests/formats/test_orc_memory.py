"""ORC files are read and written in memory that does not grow with what they decode to."""

import subprocess
import sys

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import orc

from formats.interface import WriteOptions
from formats.layout import data_file
from formats.orc import batching
from formats.registry import ORC
from formats.tuning import DEFAULT_TUNING
from formats.types import STRING, Field
from formats.write import write_file

LIMIT_MB, ALLOWANCE_MB = 300, 500
MEASURED = """
import sys
from dagengine.session import Session
from tests.support import printed
with Session({"hive.metastore.warehouse.dir": sys.argv[1], "dagengine.memory.limit": sys.argv[2]}) as session:
    print(*printed(session, sys.argv[3]), sep="\\n")
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def run_within_limit(tmp_path, script):
    if sys.platform != "linux":
        pytest.skip("reads the peak from /proc")
    command = [sys.executable, "-c", MEASURED, str(tmp_path / "warehouse"), f"{LIMIT_MB}m", script]
    *lines, kilobytes = subprocess.check_output(command, text=True).splitlines()
    assert int(kilobytes) >> 10 < LIMIT_MB + ALLOWANCE_MB
    return lines


def write_runs(path, *runs):
    """Write one stripe. A run is a value, a number of rows, and how often they are repeated."""
    with orc.ORCWriter(path, compression="zstd", dictionary_key_size_threshold=1.0, stripe_size=1 << 40) as writer:
        for value, rows, times in runs:
            table = pa.table({"s": pa.array([value]).take(np.zeros(rows, np.int32))})
            for _ in range(times):
                writer.write(table)


def test_a_tiny_file_of_long_strings_is_streamed(tmp_path):
    (tmp_path / "t").mkdir()
    write_runs(tmp_path / "t/file", ("x" * 300_000, 40, 100))
    table = f"CREATE EXTERNAL TABLE t (s STRING) STORED AS ORC LOCATION '{tmp_path}/t'"
    assert run_within_limit(tmp_path, table + "; SELECT sum(length(s)) FROM t" * 2) == ["1200000000"] * 2


def test_batches_fit_the_longest_run_of_a_stripe(tmp_path):
    write_runs(path := tmp_path / "file", ("", 10_000, 100), ("x" * 10_000, 1000, 10))
    assert batching.choose_batching(data_file(str(path)), 0, frozenset("s"), DEFAULT_TUNING).rows * 10_000 < 64 << 20


def test_one_row_of_2000_columns_is_written(tmp_path):
    columns, row = ", ".join(f"c{n} STRING" for n in range(2000)), ", ".join(f"'{n}'" for n in range(2000))
    script = f"CREATE TABLE t ({columns}) STORED AS ORC; INSERT INTO t VALUES ({row}); SELECT c0, c1999 FROM t"
    assert run_within_limit(tmp_path, script) == ["0\t1999"]


@pytest.mark.parametrize("last", ["array(1.5)", "map('k', 1)"])
def test_a_wide_row_comes_back(hive, last):
    items = ", ".join(f"{n} AS c{n}" for n in range(400))
    hive(f"CREATE TABLE t STORED AS ORC AS SELECT {items}, TIMESTAMP '2020-01-02 03:04:05.6' AS at, {last} AS z")
    assert hive("SELECT c399, at, size(z) FROM t") == ["399\t2020-01-02 03:04:05.6\t1"]


def test_many_rows_of_2000_columns_are_written(tmp_path):
    items = ", ".join(f"s AS c{n}" for n in range(2000))
    rows = "SELECT CAST(pos AS STRING) s FROM (SELECT posexplode(split(space(999), ' '))) n"
    script = f"CREATE TABLE t STORED AS ORC AS SELECT {items} FROM ({rows}) r; SELECT count(*), max(c1999) FROM t"
    assert run_within_limit(tmp_path, script) == ["1000\t999"]


@pytest.mark.parametrize("rows_per_batch", [100, 4000])
def test_a_writer_gets_long_rows_in_batches_that_fit_its_room(tmp_path, monkeypatch, rows_per_batch):
    sizes, write = [], orc.ORCWriter.write
    monkeypatch.setattr(orc.ORCWriter, "write", lambda self, rows: (sizes.append(rows.nbytes), write(self, rows)))
    rows, path, room = pl.DataFrame({"s": [str(n % 7) * 10_000 for n in range(4000)]}), str(tmp_path / "f"), 8 << 20
    write_file(rows.iter_slices(rows_per_batch), path, [Field("s", STRING)], ORC, {}, WriteOptions(room=room))
    assert max(sizes) < room
    assert pl.DataFrame(orc.read_table(path)).equals(rows)
