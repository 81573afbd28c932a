"""Parquet and ORC files of other writers: names, types, zones, pruning and statistics."""

from datetime import UTC, date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pyorc
import pytest

from formats.errors import FileError
from formats.interface import Condition
from formats.layout import list_files
from formats.read import read_statistics
from formats.registry import ORC, PARQUET
from tests.formats.tables import frame_of, make_table, partition_of, read, scan, seconds, write

both = pytest.mark.parametrize("storage", [ORC, PARQUET], ids=["orc", "parquet"])


def put(directory, storage, name="file", **columns):
    library = pyarrow.orc if storage == ORC else pyarrow.parquet
    library.write_table(pa.table(columns), directory / name)


def statistics_of(table):
    names = [column.name for column in table.columns]
    return read_statistics(table, partition_of(table), list_files(table.location), names)


@both
def test_columns_match_by_name_in_any_case_and_may_be_added_or_widened(tmp_path, storage):
    put(
        tmp_path, storage, "a", Extra=[0], ID=pa.array([1], pa.int16()), S=[{"B": 2, "gone": 0}], price=[Decimal("1.5")]
    )
    put(tmp_path, storage, "b", price=[Decimal("2.125")], id=[2**40], added=["x"])
    table = make_table(tmp_path, "id bigint, price decimal(9,2), s struct<a:int,b:double>, added string", storage)
    assert read(table).rows() == [
        (1, Decimal("1.50"), {"a": None, "b": 2.0}, None),
        (2**40, Decimal("2.13"), None, "x"),
    ]


@both
def test_a_column_of_another_kind_is_an_error_that_names_it(tmp_path, storage):
    put(tmp_path, storage, id=[[1]])
    with pytest.raises(FileError, match=r"file.*column id holds array<bigint>"):
        read(make_table(tmp_path, "id int", storage))


def test_unnamed_orc_columns_match_by_position(tmp_path):
    put(tmp_path, ORC, _col0=[1], _col1=["a"])
    assert read(make_table(tmp_path, "id int, name string, more int", ORC)).rows() == [(1, "a", None)]


def test_invalid_utf8_in_orc_is_kept(tmp_path):
    put(tmp_path, ORC, s=pa.array([b"caf\xe9"]).view(pa.string()))
    assert read(make_table(tmp_path, "s binary", ORC)).item() == b"caf\xe9"


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
@pytest.mark.parametrize("last_year", [2020, 9999])
def test_orc_keeps_the_writers_wall_clock(tmp_path, zone, last_year):
    walls = [
        datetime(1970, 1, 1, 3, 0, 0, 500_000),
        datetime(1969, 12, 31, 20, 0, 0, 500_000),
        datetime(last_year, 1, 5),
    ]
    with (
        (tmp_path / "file").open("wb") as file,
        pyorc.Writer(file, "struct<at:timestamp>", timezone=ZoneInfo(zone)) as out,
    ):
        out.writerows((wall.replace(tzinfo=ZoneInfo(zone)),) for wall in walls)
    expected = [Decimal((wall - datetime(1970, 1, 1)).total_seconds()) for wall in walls]
    assert read(make_table(tmp_path, "at timestamp", ORC))["at"].to_list() == expected


def test_orc_fractions_before_1970_are_stored_as_hive_expects(tmp_path):
    table = make_table(tmp_path, "at timestamp", ORC)
    write(table, frame_of(table, [(seconds(-3, 250_000_000),)]))
    parts = type("Parts", (), {"from_orc": staticmethod(lambda whole, nanos, zone: (whole, nanos)), "to_orc": None})
    with (tmp_path / "000000_0").open("rb") as file:
        assert pyorc.Reader(file, converters={pyorc.TypeKind.TIMESTAMP: parts}).read() == [((-3, 250_000_000),)]


@both
def test_numbers_that_do_not_fit_a_narrower_column_are_null(tmp_path, storage):
    put(tmp_path, storage, a=[1, 300], b=[-1.9, 300.0], c=[Decimal("1.9"), Decimal(300)])
    assert read(make_table(tmp_path, "a tinyint, b tinyint, c tinyint", storage)).rows() == [(1, -1, 1), (None,) * 3]


def test_a_matching_parquet_scan_takes_filters(tmp_path):
    put(tmp_path, PARQUET, id=pa.array([1, 2], pa.int32()), price=pa.array([1, 2]).cast(pa.decimal128(21, 2)))
    rows = scan(make_table(tmp_path, "id bigint, price decimal(21,2)", PARQUET)).filter(pl.col("price") > 1)
    assert rows.explain().startswith("Parquet SCAN") and "SELECTION" in rows.explain()
    assert rows.collect().rows() == [(2, 2)]


def test_a_timestamp_condition_reaches_the_parquet_scan(tmp_path):
    put(tmp_path, PARQUET, at=pa.array([1000, 2000, 3000], pa.timestamp("ms")))
    rows = scan(make_table(tmp_path, "at timestamp", PARQUET), conditions=[Condition("at", ">", seconds(2, 1))])
    assert "SELECTION" in rows.explain()
    assert rows.collect()["at"].to_list() == [2, 3]


@pytest.mark.parametrize(
    ("condition", "stripes"),
    [
        (Condition("id", "<", 10), [0]),
        (Condition("id", ">=", 19), [1, 2]),
        (Condition("id", "in", (3, 25)), [0, 2]),
        (Condition("name", "=", "n15"), [1]),
        (Condition("at", ">", seconds(22 * 86_400)), [2]),
    ],
)
def test_orc_stripes_are_skipped(tmp_path, condition, stripes):
    schema = "struct<id:int,name:string,at:timestamp>"
    with (
        (tmp_path / "file").open("wb") as file,
        pyorc.Writer(file, schema, batch_size=10, stripe_size=1, compression=0) as out,
    ):
        out.writerows((n, f"n{n:02}", datetime.fromtimestamp(n * 86_400, UTC)) for n in range(30))
    table = make_table(tmp_path, "id int, name string, at timestamp", ORC)
    assert (scan(table, ["id"], [condition]).collect()["id"] // 10).unique().sort().to_list() == stripes


@both
def test_statistics_are_certain_or_absent(tmp_path, storage):
    table = make_table(tmp_path, "id int, price decimal(5,2), day date, x double", storage)
    write(table, frame_of(table, [(-5, Decimal("-1.25"), date(1970, 1, 3), 1.0), (None, None, None, float("nan"))]))
    write(table, frame_of(table, [(9, Decimal("300.00"), None, 2.0)]), name="000001_0")
    statistics = statistics_of(table)
    assert (statistics.rows, statistics.exact) == (3, True)
    assert {name: (each.low, each.high, each.nulls) for name, each in statistics.columns.items()} == {
        "id": (-5, 9, 1),
        "price": (Decimal("-1.25"), 300, 1),
        "day": (2, 2, 2),
        "x": (None, None, 0),
    }
    narrowed = statistics_of(make_table(tmp_path, "price decimal(3,2)", storage)).columns["price"]
    assert (narrowed.high, narrowed.nulls) == (None, None)


def test_duckdb_reads_our_parquet(tmp_path):
    table = make_table(tmp_path, "at timestamp, price decimal(27,1), m map<string,array<timestamp>>", PARQUET)
    path = write(
        table, frame_of(table, [(seconds(253402300799), Decimal("-1.5"), [{"key": "k", "value": [seconds(1)]}])])
    )
    assert duckdb.read_parquet(path).fetchall() == [
        (datetime(9999, 12, 31, 23, 59, 59), Decimal("-1.5"), {"k": [datetime(1970, 1, 1, 0, 0, 1)]})
    ]


def test_hives_int96_is_moved_to_the_writers_zone(tmp_path):
    rows = pa.table({"at": pa.array([0], pa.timestamp("us"))}, metadata={"writer.time.zone": "Asia/Tokyo"})
    path = tmp_path / "file"
    pyarrow.parquet.write_table(rows, path, use_deprecated_int96_timestamps=True)
    table = make_table(tmp_path, "at timestamp", PARQUET)
    assert read(table).item() == 0
    path.write_bytes(path.read_bytes().replace(b"parquet-cpp", b"parquet-mr "))
    assert read(table).item() == 9 * 3600


@pytest.mark.parametrize("stored", ["orc", "parquet", "avro"])
@pytest.mark.parametrize("moment", ["2020-01-01 00:00:00", "1960-01-01 00:00:00.5"])  # ORC has a second writer for this
def test_members_are_stored_in_their_declared_case_since_hive_finds_them_by_it(hive, tmp_path, stored, moment):
    for table, member in (("lower", "userid"), ("t", "userId")):
        hive(f"""CREATE TABLE {table} (a ARRAY<STRUCT<{member}:TINYINT>>, at TIMESTAMP) STORED AS {stored}
            TBLPROPERTIES ('orc.compress'='NONE');
            INSERT INTO {table} SELECT array(named_struct('userid', 7Y)), timestamp('{moment}')""")
        assert member.encode() in (tmp_path / "warehouse" / table / "000000_0").read_bytes()
        assert hive(f"SELECT a[0].userid FROM {table}") == ["7"]
    assert "userId" in "".join(hive("SHOW CREATE TABLE t"))


def test_an_interval_column_leaves_the_rest_of_a_parquet_file_readable(hive, tmp_path, capfd):
    (directory := tmp_path / "t").mkdir()
    duckdb.sql("SELECT 1 a, INTERVAL 1 DAY span, 'x' b").write_parquet(str(directory / "file"))
    hive(f"CREATE EXTERNAL TABLE t (a INT, b STRING) STORED AS PARQUET LOCATION '{directory}'")
    assert hive("SELECT * FROM t") == ["1\tx"]
    assert "panicked" not in capfd.readouterr().err
