"""Text files against a plain model of Hive's reader, and the traps of Polars' own."""

import bz2
import gzip
import random
import subprocess
import sys
from dataclasses import replace

import polars as pl
import pytest

from formats.errors import StorageError
from formats.interface import FILE_NAME, OFFSET, Demand
from formats.layout import list_files
from formats.read import make_splits, read_splits
from formats.table import DEFAULT_PARTITION
from formats.tuning import FormatTuning
from formats.types import INT, Field
from formats.values import utf8
from formats.values.text import from_text
from tests.formats.tables import TEXT, make_table, partition_of, read, read_in_tasks, scan, seconds, write

COMMAS = {"field.delim": ","}


def table_of(directory, data, columns="a string, b string", name="data", **properties):
    (directory / name).write_bytes(data)
    settings = {name.replace("_", "."): value for name, value in properties.items()}
    return make_table(directory, columns, properties=COMMAS | settings)


def model(data, width, header=0, footer=0):
    lines = data.removeprefix(b"\xef\xbb\xbf").splitlines()
    rows = [[*map(utf8.decode, line.split(b",")), *[None] * width][:width] for line in lines]
    return [
        tuple(None if field == "\\N" else field for field in row) for row in rows[header : max(0, len(rows) - footer)]
    ]


@pytest.mark.parametrize("seed", range(30))
def test_random_bytes_read_as_in_the_model(tmp_path, seed):
    tuning = FormatTuning(text_first_bytes=8, text_block_bytes=30, text_peek_bytes=3)
    generator = random.Random(seed)
    tokens = [
        b",",
        b",",
        b",",
        b"\n",
        b"\n",
        b"\r",
        b"\r\n",
        b"x^",
        b"a",
        b'"',
        b"\\N",
        b" ",
        b"\xff",
        b"\xc3\xa9",
        b"\0",
    ]
    data = generator.choice([b"", b"\xef\xbb\xbf"]) + b"".join(generator.choices(tokens, k=70))
    header, footer = generator.choice([0, 0, 2]), generator.choice([0, 0, 0, 3])
    name, pack = generator.choice([("a", bytes), ("a", bytes), ("a.gz", gzip.compress), ("a.bz2", bz2.compress)])
    counts = {"skip_header_line_count": str(header), "skip_footer_line_count": str(footer)}
    table = table_of(tmp_path, pack(data), "a string, b string, c string", name, **counts)
    expected = model(data, 3, header, footer)
    assert read(table, tuning=tuning).rows() == expected
    assert scan(table, demand=Demand.FIRST_ROWS, tuning=tuning).collect().rows() == expected
    assert read(table, ["b"], tuning=tuning).rows() == [row[1:2] for row in expected]
    assert read(table, [], tuning=tuning).height == len(expected)
    assert read_in_tasks(table, generator.randint(3, 20), tuning=tuning).rows() == expected


@pytest.mark.parametrize("start", [b"x^,1\n", b"x\x01,1\n", b"\n\n", b"\n", b",\n"])
def test_first_bytes_are_never_taken_for_compression(tmp_path, start):
    assert read(table_of(tmp_path, start)).rows() == model(start, 2)


@pytest.mark.parametrize("hive_type", ["tinyint", "bigint", "float", "decimal(4,2)", "decimal(20,2)", "date"])
def test_shortcuts_agree_with_the_careful_parser(tmp_path, hive_type):
    numbers = "1| 1|1 |+1|-0|1.5|1e2|.5|5.|128|inf|nan|NaN|1d|1.005|1.0049|-1.015|99.995|99.9996|1_0|-|.||1e400"
    dates = "2020-01-02|2020-1-2| 2020-01-2|20-01-02|2021-02-30|0000-01-01|+2020-01-2|2020-01-02 03:04:05|2020- 1- 2"
    for text in (dates if hive_type == "date" else numbers).split("|"):
        table = table_of(tmp_path, f"{text}\n".encode(), f"a {hive_type}")
        careful = pl.DataFrame({"a": [text]}).select(from_text(pl.col("a"), table.columns[0].type))
        assert read(table).equals(careful.rename({careful.columns[0]: "a"})), text


def test_invalid_bytes_survive_a_copy(tmp_path):
    data = b"caf\xe9,\xff\xfe\ncaf\xc3\xa9,ok\n"
    table = table_of(tmp_path, data)
    write(table, read(table), name="copy")
    assert (tmp_path / "copy").read_bytes() == data


def test_another_encoding_is_read_and_written(tmp_path):
    data = "数据,仓库\n".encode("gbk")
    table = table_of(tmp_path, data, serialization_encoding="GBK")
    assert read(table).rows() == [("数据", "仓库")]
    write(table, read(table), name="copy")
    assert (tmp_path / "copy").read_bytes() == data


def test_escapes_hide_delimiters_at_every_level(tmp_path):
    data = b"a\\,b\\\\,c\\\x02d\x02e\\nf\x02\\\\N\x02\\N\n"
    table = table_of(tmp_path, data, "a string, b array<string>", escape_delim="\\", serialization_escape_crlf="true")
    assert read(table).rows() == [("a,b\\", ["c\x02d", "e\nf", "\\N", None])]
    write(table, read(table), name="copy")
    assert (tmp_path / "copy").read_bytes() == data


def test_a_delimiter_may_be_a_number_a_high_byte_or_several_characters(tmp_path):
    assert read(table_of(tmp_path, b"a\tb\n", field_delim="9")).rows() == [("a", "b")]
    assert read(table_of(tmp_path, b"a\xfeb\n", field_delim="-2")).rows() == [("a", "b")]
    assert read(table_of(tmp_path, "a§b\n".encode(), field_delim="§"), ["b"]).rows() == [("b",)]
    table = table_of(tmp_path, b"a|b||c\n", field_delim="||")
    multiple = replace(TEXT, serde="org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe")
    assert read(replace(table, storage=multiple)).rows() == [("a|b", "c")]


def test_timestamp_formats_come_before_the_usual_one(tmp_path):
    data = b"02/01/1970\n1500\n1970-01-01 00:00:07\nnever\n"
    table = table_of(tmp_path, data, "a timestamp", timestamp_formats="dd/MM/yyyy,millis")
    assert read(table)["a"].to_list() == [seconds(86_400), seconds(1, 500_000_000), seconds(7), None]


@pytest.mark.parametrize("name", ["serialization_encoding", "skip_header_line_count"])
def test_bad_properties_are_named(tmp_path, name):
    with pytest.raises(StorageError, match=name.replace("_", ".")):
        read(table_of(tmp_path, b"a\n", **{name: "nonsense"}))


def test_partitions_add_their_values_and_keep_their_schemas(tmp_path):
    table = replace(make_table(tmp_path, "a bigint, b string", TEXT, COMMAS), partition_columns=(Field("day", INT),))
    splits = []
    for day, columns in (("06", "old tinyint"), (DEFAULT_PARTITION, "a bigint, b string"), ("7", "a bigint, b string")):
        (tmp_path / day).mkdir()
        stored = table_of(tmp_path / day, b"1,x\r\n300,y\n", columns)
        splits += make_splits(table, replace(partition_of(stored), values=(day,)), list_files(stored.location), 99)
    rows = read_splits(table, splits, ["day", "b", "a", OFFSET, FILE_NAME]).collect()
    assert rows.drop(FILE_NAME).rows() == [
        (6, None, 1, 0),
        (6, None, None, 5),
        (None, "x", 1, 0),
        (None, "y", 300, 5),
        (7, "x", 1, 0),
        (7, "y", 300, 5),
    ]
    assert rows[FILE_NAME][-1] == f"file:{tmp_path}/7/data"


def test_a_text_table_imports_neither_arrow_nor_numpy(tmp_path):
    (tmp_path / "data").write_text("1\x01a\x011.5\n")
    program = (
        "import sys; from tests.formats.tables import *;"
        f"table = make_table({str(tmp_path)!r}, 'a int, b string, c decimal(3,1)'); write(table, read(table));"
        "print(sorted({'pyarrow', 'numpy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
