"""An ORC file's statistics are used only as far as its writer gets them right."""

import os
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from itertools import accumulate, pairwise
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyorc
import pytest
from pyarrow import orc

from formats.interface import Condition
from formats.layout import data_file
from formats.orc import statistics
from formats.orc.footer import read_footer
from formats.orc.recorded import CPP, JAVA, read_tail
from formats.registry import ORC
from formats.statistics import ColumnStatistics
from formats.values import utf8
from tests.formats.tables import frame_of, make_table, scan, write

NULS = ["a\0m", "a\0a", "a\0z"]


def write_with_pyorc(path, schema, values, **options):
    with path.open("wb") as file, pyorc.Writer(file, f"struct<c:{schema}>", **options) as out:
        out.writerows((value,) for value in values)
    return data_file(str(path))


def found(table, operator, value):
    return scan(table, ["c"], [Condition("c", operator, value)]).collect()["c"].to_list()


@pytest.mark.parametrize("stripes", [1, 2])
def test_strings_with_a_nul_are_found_despite_their_bounds(tmp_path, stripes):
    options = {"batch_size": 3, "stripe_size": 1, "compression": 0}
    file = write_with_pyorc(tmp_path / "file", "string", NULS * stripes, **options)
    assert len(read_footer(file).stripe_rows) == stripes
    table = make_table(tmp_path, "c string", ORC)
    for condition in [("=", "a\0a"), ("=", "a\0z"), ("<", "a\0b"), (">", "a\0y"), ("in", ["a\0z"])]:
        assert found(table, *condition) == NULS * stripes
    assert found(table, "=", "b") == []


@pytest.mark.parametrize("codec", ["none", "zlib", "snappy", "zstd"])
@pytest.mark.parametrize(("values", "indexed"), [(NULS, False), (["a\0\0", "a\0", "b"], True)])
def test_other_readers_are_given_no_wrong_bounds_to_skip_by(tmp_path, codec, values, indexed):
    table = make_table(tmp_path, "c string", ORC, {"orc.compress": codec})
    written = orc.ORCFile(write(table, frame_of(table, [(value,) for value in values])))
    assert (written.row_index_stride > 0, written.nstripe_statistics > 0) == (indexed, indexed)
    assert written.read()["c"].to_pylist() == found(table, "=", values[1]) == values


def test_invalid_text_is_found_between_valid_bounds(tmp_path):
    orc.write_table(
        pa.table({"c": pa.array([b"a", b"a\x80", b"b", b"b\x80", "bé".encode()]).view(pa.string())}), tmp_path / "f"
    )
    assert (value := utf8.decode(b"b\x80")) in found(make_table(tmp_path, "c string", ORC), "=", value)


@pytest.mark.parametrize("kept", [b"\x0a\x01a\x2a\x01b", b""])
def test_a_writer_may_cut_short_or_leave_out_the_bounds_of_strings(tmp_path, kept):
    """Java does the first for long strings, and Presto the second."""
    write_with_pyorc(path := tmp_path / "file", "string", ["a", "z"], compression=0)
    exact = b"\x22\x08\x0a\x01a\x12\x01z\x18\x04"
    changed = b"\x22\x08" + kept + b"\x18\x04" if kept else b"\x7a" + exact[1:]  # an unknown field
    data = path.read_bytes()
    assert exact in data
    path.write_bytes(data.replace(exact, changed))
    assert found(make_table(tmp_path, "c string", ORC), "=", "z") == ["a", "z"]


@pytest.mark.parametrize("codec", ["none", "zlib", "snappy", "lz4", "zstd"])
def test_each_stripe_has_its_bounds(tmp_path, codec):
    values = [f"{n:03}" + "x" * 200 for n in range(30)]
    compression = pyorc.CompressionKind[codec.upper()]
    file = write_with_pyorc(tmp_path / "file", "string", values, compression=compression, batch_size=10, stripe_size=1)
    ends = list(accumulate(read_footer(file).stripe_rows, initial=0))
    for stripe, (start, end) in enumerate(pairwise(ends)):
        assert statistics.read_statistics(file, "c", stripe) == ColumnStatistics(values[start], values[end - 1], 0)


@pytest.mark.parametrize(
    ("schema", "writer", "version", "trusted"),
    [
        ("int", JAVA, 0, False),
        ("int", JAVA, 1, True),
        ("double", JAVA, 9, False),
        ("timestamp", JAVA, 5, False),
        ("timestamp", JAVA, 6, True),
        ("decimal(18,2)", JAVA, 3, False),
        ("decimal(18,2)", JAVA, 6, False),
        ("decimal(19,2)", JAVA, 6, True),
        ("decimal(18,2)", JAVA, 7, True),
        ("decimal(18,8)", CPP, 6, True),
    ],
)
def test_bounds_are_trusted_by_writer_and_version(tmp_path, monkeypatch, schema, writer, version, trusted):
    value = {"int": 1, "double": 1.0, "timestamp": datetime(2020, 1, 1, tzinfo=UTC)}.get(schema, Decimal(1))
    file = write_with_pyorc(tmp_path / "file", schema, [value])
    tail = replace(read_tail(file), writer=writer, version=version)
    monkeypatch.setattr(statistics, "read_tail", lambda file: tail)
    assert (statistics.read_statistics(file, "c").low is not None) == trusted


def test_a_filter_on_instants_works(hive, tmp_path):
    (tmp_path / "t").mkdir()
    write_with_pyorc(tmp_path / "t/file", "timestamp with local time zone", [datetime(2020, 1, 1, tzinfo=UTC)])
    hive(f"CREATE EXTERNAL TABLE t (c TIMESTAMP) STORED AS ORC LOCATION '{tmp_path}/t'")
    assert hive("SELECT * FROM t WHERE c > TIMESTAMP '2019-01-01 00:00:00'") == ["2020-01-01 00:00:00"]


def test_a_file_of_a_future_writer_version_is_read(tmp_path):
    write_with_pyorc(path := tmp_path / "file", "int", [1])
    before, _, after = path.read_bytes().rpartition(b"\x30\x06")  # the postscript's writerVersion
    path.write_bytes(before + b"\x30\x63" + after)
    assert found(make_table(tmp_path, "c int", ORC), "=", 1) == [1]


@pytest.mark.parametrize("variable", ["TZDIR", "CONDA_PREFIX"])
def test_timestamps_need_no_zone_files_on_the_machine(tmp_path, variable):
    (tmp_path / "t").mkdir()
    zone = ZoneInfo("US/Pacific")
    write_with_pyorc(tmp_path / "t/file", "timestamp", [datetime(2020, 7, 1, 12, tzinfo=zone)], timezone=zone)
    script = f"""CREATE EXTERNAL TABLE t (c TIMESTAMP) STORED AS ORC LOCATION '{tmp_path}/t';
        CREATE TABLE u STORED AS ORC AS SELECT * FROM t; SELECT * FROM u"""
    command = [sys.executable, "-c", "from dagengine.interfaces.cli.main import main; main()", "-S", "-e", script]
    command += ["--hiveconf", f"hive.metastore.warehouse.dir={tmp_path}/warehouse"]
    environment = {name: value for name, value in os.environ.items() if name != "TZDIR"} | {variable: str(tmp_path)}
    assert subprocess.check_output(command, env=environment, text=True) == "2020-07-01 12:00:00\n"


def test_a_map_with_a_null_key_is_read(hive, tmp_path):
    (tmp_path / "t").mkdir()
    write_with_pyorc(tmp_path / "t/file", "array<map<string,int>>", [[{None: 1, "k": 2}], None])
    hive(f"CREATE EXTERNAL TABLE t (c ARRAY<MAP<STRING,INT>>) STORED AS ORC LOCATION '{tmp_path}/t'")
    assert hive("SELECT size(c[0]), c[0]['k'] FROM t") == ["2\t2", "-1\tNULL"]
