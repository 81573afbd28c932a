"""Avro against fastavro, in both directions."""

import json
from decimal import Decimal

import fastavro
import pytest

from formats.errors import DataError, FileError, StorageError
from formats.interface import WriteOptions
from formats.registry import AVRO, serde_columns
from formats.table import Table
from tests.formats.tables import frame_of, make_table, read, write


def record(name="r", /, **fields):
    described = [{"name": key, **(value if "default" in value else {"type": value})} for key, value in fields.items()]
    return {"type": "record", "name": name, "fields": described}


def table_of(directory, schema):
    properties = {"avro.schema.literal": json.dumps(schema)}
    columns = serde_columns(AVRO, properties, ())
    return Table("db", "t", columns, location=str(directory), storage=AVRO, properties=properties)


def put(directory, schema, rows, **options):
    with (directory / "file").open("wb") as file:
        fastavro.writer(file, schema, rows, **options)


SUIT = {"type": "enum", "name": "suit", "symbols": ["hearts", "spades"]}
MONEY = {"type": "fixed", "name": "money", "size": 5, "logicalType": "decimal", "precision": 9, "scale": 2}
VARIED = record(Suit=SUIT, again=["suit", "null"], price=MONEY, either=["int", "null", "string"], nothing="null")


def test_a_schema_gives_the_columns(tmp_path):
    (tmp_path / "schema").write_text(json.dumps(VARIED))
    columns = serde_columns(AVRO, {"avro.schema.url": f"file://{tmp_path}/schema"}, ())
    assert [f"{column.name} {column.type}" for column in columns] == [
        "suit string",
        "again string",
        "price decimal(9,2)",
        "either uniontype<int,string>",
        "nothing void",
    ]


@pytest.mark.parametrize("schema", ["{", '"int"', json.dumps(record(next=["null", "r"])), json.dumps(record(a="what"))])
def test_a_bad_schema_is_refused(schema):
    with pytest.raises(StorageError, match="Avro schema is not valid"):
        serde_columns(AVRO, {"avro.schema.literal": schema}, ())


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz"])
def test_rows_go_both_ways_in_a_given_schema(tmp_path, codec):
    rows = [
        {"Suit": "spades", "again": None, "price": Decimal("-1.50"), "either": "7", "nothing": None},
        {"Suit": "hearts", "again": "spades", "price": Decimal("1234567.89"), "either": 7, "nothing": None},
    ]
    put(tmp_path, VARIED, rows, codec=codec)
    table = table_of(tmp_path, VARIED)
    assert read(table).row(0) == ("spades", None, Decimal("-1.50"), {"tag": 1, "field0": None, "field1": "7"}, None)
    with open(write(table, read(table), options=WriteOptions(avro_codec=codec)), "rb") as copy:
        assert list(fastavro.reader(copy)) == rows


@pytest.mark.parametrize("codec", ["snappy", "zstandard", "bzip2", "xz"])
def test_codecs_come_back(tmp_path, codec):
    table = make_table(tmp_path, "id int", AVRO)
    write(table, frame_of(table, [(1,), (None,)]), options=WriteOptions(avro_codec=codec))
    assert read(table)["id"].to_list() == [1, None]


def test_old_files_are_read_in_the_new_schema(tmp_path):
    old = record(gone="int", n="int", was="string", inner=record("i", a="int"), u=["int", "string"])
    put(tmp_path, old, [{"gone": 0, "n": 1, "was": "x", "inner": {"a": 2}, "u": 3}])
    new = record(
        added={"type": {"type": "array", "items": "int"}, "default": [4]},
        n="double",
        now={"type": "string", "default": "", "aliases": ["was"]},
        inner=record("i", b={"type": "string", "default": "five"}, a="long"),
        u=["string", "long"],
    )
    union = {"tag": 1, "field0": None, "field1": 3}
    assert read(table_of(tmp_path, new)).rows() == [([4], 1.0, "x", {"b": "five", "a": 2}, union)]
    assert read(table_of(tmp_path, new), ["added"]).rows() == [([4],)]


@pytest.mark.parametrize(("value", "message"), [(None, "does not allow NULL in 'suit'"), ("clubs", "'clubs' is not")])
def test_a_value_that_the_schema_forbids_is_an_error(tmp_path, value, message):
    table = table_of(tmp_path, record(suit=SUIT))
    with pytest.raises(DataError, match=message):
        write(table, frame_of(table, [(value,)]))


def test_a_snappy_block_must_match_its_checksum(tmp_path):
    schema = {"type": "record", "name": "r", "fields": [{"name": "s", "type": "string"}]}
    with (path := tmp_path / "file").open("wb") as file:
        fastavro.writer(file, schema, [{"s": "pay 100"}], codec="snappy")
    table = make_table(tmp_path, "s string", AVRO)
    assert read(table).rows() == [("pay 100",)]
    path.write_bytes(path.read_bytes().replace(b"pay 100", b"pay 900"))
    with pytest.raises(FileError, match="checksum"):
        read(table)
