"""What each format writes, it reads back: every type, every codec, any split size."""

import random
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from formats import registry
from formats.errors import FileError
from formats.interface import WriteOptions
from formats.read import explain_failure, read_statistics
from formats.tuning import FormatTuning
from tests.formats.tables import (
    frame_of,
    make_table,
    partition_of,
    read,
    read_in_tasks,
    scan,
    seconds,
    splits_of,
    write,
)

STORAGES = {
    "text": registry.TEXT,
    "json": registry.JSON,
    "parquet": registry.PARQUET,
    "orc": registry.ORC,
    "avro": registry.AVRO,
    "sequencefile": registry.SEQUENCEFILE,
    "lazybinary": replace(registry.SEQUENCEFILE, serde="org.apache.hadoop.hive.serde2.lazybinary.LazyBinarySerDe"),
    "rcfile": registry.RCFILE,
    "rctext": replace(registry.RCFILE, serde=registry.COLUMNAR_SERDE),
}
every_format = pytest.mark.parametrize("name", STORAGES)

PRIMITIVES = {
    "boolean": [True, False],
    "tinyint": [-128, 127, 0],
    "smallint": [-32768, 32767, 1],
    "int": [-(2**31), 2**31 - 1, -112, -113, 127, 128, 0],
    "bigint": [-(2**63), 2**63 - 1, 2**32, -1],
    "float": [1.5, -0.0, 1e-30],
    "double": [1e300, 0.1, -2.5],
    "decimal(7,2)": [Decimal("99999.99"), Decimal("-0.01"), Decimal("1.28"), Decimal(0)],
    "decimal(28,3)": [Decimal("-" + "9" * 25 + ".999"), Decimal("18446744073709551.616")],
    "string": ["x^", "żółw 🐝", 'a "b", c', "y" * 300],
    "varchar(4)": ["abcd", "é"],
    "char(3)": ["a", "abc"],
    "binary": [b"ab", b"\x7f"],
    "date": [date(1, 1, 1), date(9999, 12, 31), date(1969, 12, 31)],
    "timestamp": [seconds(-62135596800), seconds(253402300799, 999_000_000), seconds(-2, 500_000_000), seconds(0)],
}


def random_value(generator, shape):
    if generator.random() < 0.15:
        return None
    match shape:
        case ["array", element]:
            # Text cannot tell an array of one NULL from NULL.
            return [random_value(generator, element) for _ in range(generator.choice([0, 2, 3, 9]))]
        case ["map", value]:
            return [{"key": f"k{n}", "value": random_value(generator, value)} for n in range(generator.randrange(6))]
        case ["struct", *members]:
            return {f"m{n}": random_value(generator, member) for n, member in enumerate(members)}
    return generator.choice(PRIMITIVES[shape])


def spelling(shape):
    match shape:
        case ["array", element]:
            return f"array<{spelling(element)}>"
        case ["map", value]:
            return f"map<string,{spelling(value)}>"
        case ["struct", *members]:
            return "struct<" + ",".join(f"m{n}:{spelling(member)}" for n, member in enumerate(members)) + ">"
    return shape


SHAPES = [
    *PRIMITIVES,
    ["struct", *PRIMITIVES],
    ["array", "timestamp"],
    ["map", ["array", "decimal(7,2)"]],
    ["array", ["struct", "string", ["map", "int"]]],
]


@every_format
def test_every_type_comes_back(tmp_path, name):
    generator = random.Random(7)
    table = make_table(tmp_path, ", ".join(f"c{n} {spelling(shape)}" for n, shape in enumerate(SHAPES)), STORAGES[name])
    rows = frame_of(table, [[random_value(generator, shape) for shape in SHAPES] for _ in range(120)])
    write(table, rows[:50], rows[50:])
    assert_frame_equal(read(table), rows, check_exact=True)
    assert_frame_equal(read(table, ["c16", "c3"]), rows["c16", "c3"])
    assert read(table, []).height == 120


@pytest.mark.parametrize("name", [name for name in STORAGES if name != "avro"])
@pytest.mark.parametrize("last", [seconds(1, 1), seconds(-1, 500_000_000), seconds(253402300799, 999_999_999)])
def test_nanoseconds_survive_in_any_year(tmp_path, name, last):
    table = make_table(tmp_path, "id int, at timestamp", STORAGES[name])
    rows = frame_of(table, [(1, seconds(5)), (2, None), (3, seconds(7, 123_456_789)), (4, seconds(9)), (5, last)])
    write(table, rows, options=WriteOptions(tuning=FormatTuning(write_batch_rows=2)))
    assert_frame_equal(read(table), rows)
    assert scan(table).filter(pl.col("id") > 4).collect()["at"].to_list() == [last]
    assert [path.name for path in tmp_path.iterdir()] == ["000000_0"]


@pytest.mark.parametrize("name", ["text", "orc", "avro", "lazybinary", "rcfile"])
def test_unions_keep_their_tags(tmp_path, name):
    table = make_table(tmp_path, "u uniontype<int,string,array<int>>", STORAGES[name])
    values = [{"tag": 0, "field0": 4}, {"tag": 1, "field1": "4"}, None, {"tag": 2, "field2": [1, 2]}]
    rows = pl.DataFrame([pl.Series("u", values, table.columns[0].type.dtype)])
    write(table, rows)
    assert read(table)["u"].to_list() == rows["u"].to_list()


@every_format
def test_a_file_without_rows_is_valid(tmp_path, name):
    table = make_table(tmp_path, "id int, at timestamp, m map<string,int>", STORAGES[name])
    write(table)
    assert_frame_equal(read(table), frame_of(table, []))


def numbered(table, count):
    ids = pl.int_range(count, dtype=pl.Int32)
    return pl.select(id=ids, s=pl.format("value {}", ids.hash() % 1000)).select(each.name for each in table.columns)


@every_format
def test_splits_of_any_size_give_each_row_once(tmp_path, name):
    table = make_table(tmp_path, "id int, s string", STORAGES[name], {"orc.stripe.size": "1"})
    rows = numbered(table, 200)
    write(table, rows, options=WriteOptions(tuning=FormatTuning(write_batch_rows=40)))
    for max_bytes in (100, 1013):
        assert len(splits_of(table, max_bytes)) > 1
        assert_frame_equal(read_in_tasks(table, max_bytes), rows)


@every_format
def test_a_large_file_streams_in_order(tmp_path, name):
    table = make_table(tmp_path, "id int, s string", STORAGES[name], {"orc.stripe.size": "1"})
    rows = numbered(table, 50_000)
    write(table, rows, options=WriteOptions(tuning=FormatTuning(write_batch_rows=10_000)))
    assert_frame_equal(read(table), rows)
    assert_frame_equal(scan(table).filter(pl.col("id") > 30_000).select("s").head(3).collect(), rows[30_001:30_004, 1:])
    assert scan(table, []).select(pl.len()).collect().item() == 50_000
    files = [split.file for split in splits_of(table)]
    statistics = read_statistics(table, partition_of(table), files, ["id", "s"])
    assert statistics.rows == pytest.approx(50_000, rel=0 if statistics.exact else 0.3)
    assert 25_000 < statistics.columns["id"].distinct < 75_000
    assert 500 < statistics.columns["s"].distinct < 5_000


@pytest.mark.parametrize("name", ["text", "sequencefile", "rcfile"])
@pytest.mark.parametrize("codec", ["Default", "Gzip", "BZip2", "Snappy", "Lz4", "ZStandard"])
def test_hadoop_codecs(tmp_path, name, codec):
    table = make_table(tmp_path, "id int, s string", STORAGES[name])
    rows = numbered(table, 30_000)
    path = write(table, rows, options=WriteOptions(codec=f"org.apache.hadoop.io.compress.{codec}Codec"))
    assert Path(path).stat().st_size < 330_000
    assert_frame_equal(read_in_tasks(table, 50_000), rows)


@pytest.mark.parametrize("name", ["text", "parquet", "orc", "avro", "sequencefile", "rcfile"])
@pytest.mark.parametrize("count", [50, 40_000])
def test_a_truncated_file_is_named(tmp_path, name, count):
    table = make_table(tmp_path, "id int, s string", STORAGES[name])
    options = WriteOptions(codec="org.apache.hadoop.io.compress.GzipCodec")
    write(table, numbered(table, 5), options=options)
    path = Path(write(table, numbered(table, count), options=options, name="000001_0"))
    path.write_bytes(path.read_bytes()[:-25])
    with pytest.raises(FileError, match="000001_0"):
        read(table)


@pytest.mark.parametrize("name", ["sequencefile", "lazybinary", "rcfile", "rctext"])
@pytest.mark.parametrize("zeros", [3, 18, 25, 512, 4096])
@pytest.mark.parametrize("columns", [None, []])
def test_a_zeroed_tail_is_named(tmp_path, name, zeros, columns):
    table = make_table(tmp_path, "id int, s string", STORAGES[name])
    path = Path(write(table, numbered(table, 1000)))
    path.write_bytes(path.read_bytes()[:-zeros] + bytes(zeros))
    with pytest.raises(FileError, match="000000_0"):
        read(table, columns)


@pytest.mark.parametrize("name", ["sequencefile", "rcfile", "rctext"])
@pytest.mark.parametrize("columns", ["id int, s string", "s string, id int"])
def test_a_zeroed_tail_is_named_without_a_last_marker(tmp_path, name, columns):
    table = make_table(tmp_path, columns, STORAGES[name])
    path = Path(write(table, numbered(table, 1000)))
    path.write_bytes(path.read_bytes()[: -20 - 2000] + bytes(2000))
    with pytest.raises(FileError, match="000000_0"):
        read(table)


@pytest.mark.parametrize("name", ["sequencefile", "lazybinary", "rcfile", "rctext"])
def test_values_of_zero_bytes_may_end_a_file(tmp_path, name):
    table = make_table(tmp_path, "s string, n int, x double, b binary", STORAGES[name])
    path = Path(write(table, rows := frame_of(table, [("\0\0", 0, 0.0, bytes(size)) for size in (1, 2, 3)])))
    path.write_bytes(path.read_bytes()[:-20])  # as Hive ends it, without a marker
    assert_frame_equal(read(table), rows)


def test_a_filter_that_calls_python_works_on_a_streamed_file(tmp_path):
    table = make_table(tmp_path, "id int, s string")
    write(table, numbered(table, 5000))
    is_last = pl.col("id").map_batches(lambda ids: ids == 4999, pl.Boolean, is_elementwise=True)
    assert scan(table).filter(is_last).collect()["id"].to_list() == [4999]


def test_damage_inside_a_parquet_file_is_traced_to_it(tmp_path):
    table = make_table(tmp_path, "id int, s string", registry.PARQUET)
    write(table, numbered(table, 5))
    path = Path(write(table, numbered(table, 5000), name="000001_0"))
    path.write_bytes(b"PAR1" + b"\xff" * 500 + path.read_bytes()[504:])
    with pytest.raises(pl.exceptions.PolarsError) as failure:
        read(table)
    assert "000001_0" in str(explain_failure(table, splits_of(table), failure.value))
