"""The Python API refuses a value that a table would give back changed."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest

from dagengine import DataError

COMMAS = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
ESCAPED = COMMAS + r" ESCAPED BY '\\'"
CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
COLUMNAR = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe' STORED AS RCFILE"
LATIN = "TBLPROPERTIES ('serialization.encoding'='ISO-8859-1')"


@pytest.mark.parametrize(
    ("kind", "storage", "value"),
    [
        ("STRING", "", "a\nb"),
        ("STRING", "", "a\r"),
        ("STRING", "", "a\x01b"),
        ("STRING", "", "\\N"),
        ("STRING", COMMAS, "a,b"),
        ("STRING", ESCAPED, "a\nb"),
        ("STRING", "ROW FORMAT DELIMITED NULL DEFINED AS ''", ""),
        ("STRING", LATIN, "€"),
        ("STRING", CSV, "a\nb"),
        ("STRING", CSV, None),
        ("STRING", "STORED AS SEQUENCEFILE", "a\x01b"),
        ("STRING", COLUMNAR, "\\N"),
        ("ARRAY<STRING>", "", ["a\x02b"]),
        ("ARRAY<STRING>", "", [""]),
        ("MAP<STRING,INT>", "", {"a\x03b": 1}),
        ("STRUCT<a:STRING,b:INT>", "", ("a\x02b", 1)),
        ("DATE", "ROW FORMAT DELIMITED FIELDS TERMINATED BY '-'", date(2020, 1, 2)),
    ],
)
def test_a_value_that_would_not_read_back_is_refused(db, kind, storage, value):
    db.execute(f"CREATE TABLE t (k STRING, v {kind}, z STRING) {storage}")
    db.execute("INSERT INTO t (k) VALUES ('old')")
    with pytest.raises(DataError, match=r"column v: .* would read back as"):
        db.insert("t", [("new", value, "z")], overwrite=True)
    assert db.execute("SELECT k FROM t").fetchall() == [("old",)]


@pytest.mark.parametrize(
    ("storage", "value"),
    [
        ("", "a,b\x02\t é\\"),
        ("", ""),
        (ESCAPED, "a,b\\"),
        (ESCAPED + " TBLPROPERTIES ('serialization.escape.crlf'='true')", "a\r\nb"),
        (LATIN, "é"),
        (CSV, 'a,"b"'),
        ("STORED AS JSONFILE", "a\nb\x01"),
        ("STORED AS SEQUENCEFILE", "a\nb"),
        ("STORED AS ORC", "a\nb\x01"),
    ],
)
def test_a_value_that_reads_back_is_stored(db, storage, value):
    db.execute(f"CREATE TABLE t (v STRING, z STRING) {storage}")
    db.insert("t", [(value, "z")])
    assert db.execute("SELECT * FROM t").fetchall() == [(value, "z")]


@pytest.mark.parametrize("storage", ["STORED AS TEXTFILE", "STORED AS JSONFILE", "STORED AS SEQUENCEFILE", COLUMNAR])
def test_ordinary_values_of_every_type_pass(db, storage):
    values = {
        "BOOLEAN": True,
        "FLOAT": 0.1,
        "DOUBLE": 1 / 3,
        "DECIMAL(9,2)": Decimal("1.50"),
        "CHAR(4)": "a ",
        "VARCHAR(4)": "a ",
        "BINARY": b"abc",
        "DATE": date(1, 1, 1),
        "TIMESTAMP": datetime(2020, 1, 2, 3, 4, 5, 6),
        "ARRAY<DOUBLE>": [1.5, None],
        "MAP<STRING,ARRAY<INT>>": {"b": [1], "a": None},
        "STRUCT<a:INT,b:CHAR(2)>": (None, "x"),
    }
    if "JSON" not in storage:
        values |= {"TIMESTAMP WITH LOCAL TIME ZONE": datetime(2020, 1, 2, tzinfo=UTC), "DOUBLE": float("nan")}
    db.execute(f"CREATE TABLE t ({', '.join(f'c{i} {kind}' for i, kind in enumerate(values))}) {storage}")
    assert db.insert("t", [tuple(values.values()), (None,) * len(values)]) == 2


def test_the_error_shows_the_value_at_fault(db):
    db.execute("CREATE TABLE t (n INT, s STRING) PARTITIONED BY (p STRING) CLUSTERED BY (n) INTO 2 BUCKETS")
    with pytest.raises(DataError, match=re.escape(r"'a\nb' would read back as 'a'")):
        db.insert("t", pl.DataFrame({"n": [1, 2, 3], "s": ["x", "a\nb", "y"], "p": "p"}))
    with pytest.raises(DataError, match="partition column p"):
        db.insert("t", [(1, "x", "")])
    assert db.execute("SHOW PARTITIONS t").fetchall() == []


def test_rows_that_a_header_would_hide_are_refused(db):
    db.execute("CREATE TABLE t (s STRING) TBLPROPERTIES ('skip.header.line.count'='1')")
    with pytest.raises(DataError, match=r"skip\.header\.line\.count"):
        db.insert("t", [("a",), ("b",)])


def test_a_program_is_refused_and_hiveql_is_not(in_each_mode):
    db = in_each_mode
    db.run_script(r"CREATE TABLE source STORED AS ORC AS SELECT 'a\nb' AS s; CREATE TABLE t (s STRING)")
    program = db.program()
    program.write(program.read("source"), "t")
    with pytest.raises(DataError, match="would read back"):
        program.run()
    db.execute("INSERT INTO t SELECT * FROM source")
    assert db.execute("SELECT * FROM t").fetchall() == [("a",), ("b",)]


def test_avro_refuses_a_time_finer_than_a_millisecond(db):
    db.execute("CREATE TABLE t (v TIMESTAMP) STORED AS AVRO")
    db.insert("t", [kept := (datetime(2020, 1, 2, 3, 4, 5, 123000),)])
    with pytest.raises(DataError, match=r"05\.123456' would read back as '2020-01-02 03:04:05\.123'"):
        db.insert("t", [(datetime(2020, 1, 2, 3, 4, 5, 123456),)])
    assert db.execute("SELECT v FROM t").fetchall() == [kept]
