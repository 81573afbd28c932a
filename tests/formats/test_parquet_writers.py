"""Parquet files as other writers leave them: wrong statistics, odd footers, and pages that only Arrow reads."""

import struct
from datetime import datetime
from decimal import Decimal
from io import BytesIO

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dagengine
from formats.binary.varints import write_varint
from formats.errors import FileError
from formats.layout import list_files
from formats.parquet.footer import footer_bytes, leave_to_arrow
from formats.parquet.thrift import START, read_struct
from formats.read import read_statistics
from formats.registry import PARQUET
from tests.formats.tables import frame_of, make_table, partition_of, read, read_in_tasks, scan, seconds, write

PRICES = pa.array([Decimal(each) for each in ("1.00", "1.50", "2.00", "0.50")], pa.decimal128(4, 2))
WRONG_PRICES = {b"\x02\x00\x32": b"\x02\x00\x96", b"\x02\x00\xc8": b"\x02\x00\x64"}  # bounds by signed bytes


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.fixture
def db(tmp_path):
    with dagengine.connect(tmp_path / "warehouse") as connection:
        yield connection


def rows(db, query):
    return [tuple(row) for row in db.execute(query).fetchall()]


def declare(db, folder, columns):
    db.execute(f"CREATE EXTERNAL TABLE t ({columns}) STORED AS PARQUET LOCATION '{folder}'")


def put(path, columns, writer=None, changes=(), orders=None, **options):
    """Write a file, and then change bytes of its footer, its writer's name or its list of column orders."""
    pq.write_table(pa.table(columns), path, **{"store_schema": False, **options})
    data = path.read_bytes()
    footer = old = footer_bytes(BytesIO(data), len(data))
    metadata, _ = read_struct(footer, 0)
    if orders is not None:
        footer = footer[: metadata[7][0][START] - 2] + orders + b"\0"
    if writer:
        changes = {
            **dict(changes),
            bytes([len(metadata[6])]) + metadata[6]: write_varint(len(writer)) + writer.encode(),
        }
    for before, after in dict(changes).items():
        assert before in footer
        footer = footer.replace(before, after)
    path.write_bytes(data[: -8 - len(old)] + footer + struct.pack("<I", len(footer)) + b"PAR1")


def known(folder, column):
    table = make_table(folder, column, PARQUET)
    name = table.columns[0].name
    found = read_statistics(table, partition_of(table), list_files(table.location), [name]).columns[name]
    return found.low, found.high, found.nulls


@pytest.mark.parametrize(
    "writer", ["parquet-cpp version 1.5.1-SNAPSHOT", "parquet-cpp-arrow version 3.0.0", "parquet-mr version 1.9.0"]
)
def test_decimal_bounds_of_old_writers_are_ignored(db, folder, writer):
    put(folder / "a", {"p": PRICES}, writer, WRONG_PRICES)
    put(folder / "b", {"p": PRICES[2:3]})
    declare(db, folder, "p DECIMAL(4,2)")
    assert known(folder, "p decimal(4,2)")[:2] == (None, None)
    for _ in range(3):  # the later runs are cached
        assert rows(db, "SELECT p FROM t WHERE p = 1.00") == [(Decimal("1.00"),)]
        assert rows(db, "SELECT count(*) FROM t WHERE p < 1.2") == [(2,)]


@pytest.mark.parametrize(
    "writer",
    [
        "parquet-mr",
        "parquet-mr version 1.6.0 (build a)",
        "parquet-cpp version 1.2.0",
        "parquet-cpp-arrow version 10.0.1",
    ],
)
def test_string_statistics_of_old_writers_are_ignored(db, folder, writer):
    wrong = {b"\x03aaa": b"\x03yyy", b"\x36\x02\x28": b"\x36\x00\x28"}
    put(folder / "a", {"s": ["aaa", "zzz", None]}, writer, wrong)
    declare(db, folder, "s STRING")
    assert known(folder, "s string") == (None, None, None)
    assert scan(make_table(folder, "s string", PARQUET)).filter(pl.col("s") == "aaa").collect().height == 1
    assert rows(db, "SELECT count(*) FROM t WHERE s IS NULL") == [(1,)]


def test_statistics_of_struct_members_are_ignored_too(db, folder):
    put(folder / "a", {"s": pa.StructArray.from_arrays([PRICES], ["p"])}, "parquet-cpp version 1.5.1", WRONG_PRICES)
    frame = scan(make_table(folder, "s struct<p:decimal(4,2)>", PARQUET))
    assert frame.filter(pl.col("s").struct["p"] == Decimal("1.00")).collect().height == 1


@pytest.mark.parametrize("writer", [None, "parquet-cpp-arrow version 4.0.0", "parquet-mr version 1.10.0", "DuckDB"])
def test_other_writers_are_trusted(folder, writer):
    put(folder / "a", {"p": PRICES}, writer)
    assert known(folder, "p decimal(4,2)") == (Decimal("0.50"), Decimal("2.00"), 0)
    put(folder / "a", {"p": PRICES}, writer, WRONG_PRICES)  # only a skipped row group can hide the row
    frame = scan(make_table(folder, "p decimal(4,2)", PARQUET))
    assert frame.filter(pl.col("p") == Decimal("2.00")).collect().height == 0


def test_numbers_of_old_writers_are_trusted(folder):
    put(folder / "a", {"p": PRICES}, "parquet-mr version 1.8.1", orders=b"", store_decimal_as_integer=True)
    assert known(folder, "p decimal(4,2)") == (Decimal("0.50"), Decimal("2.00"), 0)


@pytest.mark.parametrize("orders", [b"", b"\x19\x1c\x9c\0\0"], ids=["none", "unknown"])
def test_bounds_of_bytes_need_the_order_of_their_type(db, folder, orders):
    put(folder / "a", {"p": PRICES}, changes={b"\x02\x00\x32": b"\x02\x00\x96"}, orders=orders)
    declare(db, folder, "p DECIMAL(4,2)")
    assert known(folder, "p decimal(4,2)") == (None, None, 0)
    assert rows(db, "SELECT count(*) FROM t WHERE p < 1.2") == [(2,)]


def test_impossible_statistics_are_ignored(db, folder):
    put(folder / "a", {"i": [1, 2, None]}, changes={b"\x16\x02\x28": b"\x16\x01\x28"})  # -1 NULLs
    declare(db, folder, "i BIGINT")
    assert known(folder, "i bigint") == (1, 2, None)
    assert rows(db, "SELECT count(*) FROM t WHERE i IS NULL") == [(1,)]
    put(folder / "a", {"i": [1, 2]}, changes={struct.pack("<bq", 8, 1): struct.pack("<bq", 8, 3)})
    assert known(folder, "i bigint") == (None, None, 0)


@pytest.mark.parametrize("bound", [-0.0, 2.0])
def test_a_nan_bound_hides_no_row(db, folder, bound):
    put(folder / "a", {"f": [0.0, 1.0, 2.0]}, changes={struct.pack("<d", bound): struct.pack("<d", float("nan"))})
    declare(db, folder, "f DOUBLE")
    assert rows(db, "SELECT f FROM t WHERE f > 0.5 AND f < 1.5") == [(1.0,)]


def test_times_of_day_have_no_bounds_in_another_unit(folder):
    put(folder / "a", {"t": pa.array([1, 2], pa.time32("ms"))})
    assert read(make_table(folder, "t bigint", PARQUET)).rows() == [(10**6,), (2 * 10**6,)]
    assert known(folder, "t bigint")[:2] == (None, None)


@pytest.mark.parametrize("replacement", [None, lambda *args: "{}", lambda: ""], ids=["gone", "reply", "arguments"])
def test_statistics_survive_a_change_of_polars_private_function(folder, monkeypatch, replacement):
    if replacement:
        monkeypatch.setattr("polars._plr._parquet_metadata_pruned_json", replacement)
    else:
        monkeypatch.delattr("polars._plr._parquet_metadata_pruned_json")
    put(folder / "a", {"i": [1, 5, None]})
    assert known(folder, "i bigint") == (1, 5, 1)


def test_extension_types_are_read_as_stored(folder):
    shape = pa.field("g", pa.binary(), metadata={"ARROW:extension:name": "geoarrow.wkb"})
    schema = pa.schema([shape, ("l", pa.list_(shape)), ("s", pa.struct([shape])), ("m", pa.map_(pa.int64(), shape))])
    pq.write_table(pa.table([[b"a"], [[b"b"]], [{"g": b"c"}], [[(1, b"d")]]], schema=schema), folder / "a")
    table = make_table(folder, "g binary, l array<binary>, s struct<g:binary>, m map<bigint,binary>", PARQUET)
    assert read(table).rows() == [(b"a", [b"b"], {"g": b"c"}, [{"key": 1, "value": b"d"}])]


def test_row_groups_decide_the_number_of_rows(db, folder):
    put(folder / "a", {"i": [1, 2, 3]}, changes={b"\x16\x06\x19\x1c": b"\x16\x00\x19\x1c"})
    declare(db, folder, "i BIGINT")
    assert rows(db, "SELECT count(*) FROM t") == [(3,)]
    assert rows(db, "SELECT i FROM t") == [(1,), (2,), (3,)]


def test_an_unknown_logical_type_is_read_as_stored(db, folder):
    put(folder / "a", {"s.t": ["a"], "i": [1]}, changes={b"\x25\x00\x4c\x1c\0\0": b"\x6c\x0c\x7e\0\0"})
    assert read(make_table(folder, "i int, s.t binary", PARQUET)).rows() == [(1, b"a")]


def test_an_encoding_that_polars_lacks(db, folder):
    put(folder / "a", {"p": PRICES}, use_dictionary=False, column_encoding="BYTE_STREAM_SPLIT")
    declare(db, folder, "p DECIMAL(4,2)")
    assert rows(db, "SELECT sum(p) FROM t") == [(Decimal("5.00"),)]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("SELECT hex(s) FROM t WHERE i = 1", [("636166E9",)]),
        ("SELECT count(DISTINCT a.s) FROM t a JOIN t b ON a.s = b.s", [(2,)]),
        ("CREATE TABLE u AS SELECT * FROM t; SELECT count(*), max(hex(s)) FROM u", [(3, "6F6B")]),
        ("ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS; SELECT count(s) FROM t", [(3,)]),
    ],
)
def test_invalid_utf8_is_kept(db, folder, statements, expected):
    put(folder / "a", {"i": [0], "s": ["ok"]})
    put(folder / "b", {"i": [1, 2], "s": pa.array([b"caf\xe9", b"ok"]).view(pa.string())})
    declare(db, folder, "i BIGINT, s STRING")
    assert db.run_script(statements).fetchall() == expected


@pytest.mark.parametrize("rest", ["", "LATERAL VIEW explode(array(1)) e", "UNION ALL SELECT i, s FROM t WHERE i < 0"])
def test_invalid_utf8_after_rows_have_reached_the_client(db, folder, rest):
    count = 1_500_000
    texts = pa.concat_arrays([pa.repeat(b"ok", count - 1), pa.array([b"\xe9"])]).view(pa.string())
    numbers = pl.int_range(count, eager=True)
    put(folder / "a", {"i": numbers.to_arrow(), "s": texts}, row_group_size=50_000, compression="none")
    declare(db, folder, "i BIGINT, s STRING")
    found = db.execute(f"SELECT i, hex(s) AS h FROM t {rest}").polars()
    assert found["i"].equals(numbers) and found["h"][-1] == "E9"


def test_arrow_reads_what_polars_does(folder):
    table = make_table(folder, "t timestamp, a array<timestamp>, m map<string,int>, d decimal(9,2), no int", PARQUET)
    far = seconds(int((datetime(9999, 1, 1) - datetime(1970, 1, 1)).total_seconds()), 123_456_789)
    values = [(far, [seconds(1, 1), None], [{"key": "k", "value": 1}], Decimal("1.25"), None), (None,) * 5]
    write(table, frame_of(table, values))
    leave_to_arrow(*list_files(table.location))
    assert read(table).rows() == read_in_tasks(table, 1).rows() == values
    assert read(table, []).height == 2


def test_a_page_that_continues_the_one_before_is_an_error_and_not_other_strings(folder):
    """parquet-mr before 1.8 wrote such pages (PARQUET-246)."""
    options = {"use_dictionary": False, "compression": "none", "data_page_size": 1, "write_batch_size": 2}
    put(folder / "a", {"s": ["ab", "ac", "ad", "ae"]}, column_encoding="DELTA_BYTE_ARRAY", **options)
    head, _, tail = (folder / "a").read_bytes().rpartition(b"\x80\x01\x04\x02\x00\x02")
    (folder / "a").write_bytes(head + b"\x80\x01\x04\x02\x02\x00" + tail)
    leave_to_arrow(*list_files(str(folder)))
    with pytest.raises(FileError, match="prefix length"):
        read(make_table(folder, "s string", PARQUET))


@pytest.mark.parametrize("counted", [True, False], ids=["size statistics", "none"])
@pytest.mark.parametrize("dictionary", [True, False], ids=["dictionary", "plain"])
def test_batches_are_sized_by_decoded_bytes(folder, dictionary, counted):
    texts = pa.chunked_array([pa.repeat("x" * 10_000, 100)] * 150)
    # A field of an unknown id is skipped, as if the writer had not counted the strings' bytes.
    hidden = {} if counted else {b"\x3c\x16" + write_varint(2 * 150_000_000): b"\xfc\x16\x00"}
    put(folder / "a", {"s": texts}, changes=hidden, use_dictionary=dictionary, compression="zstd")
    heights = [batch.height for batch in scan(make_table(folder, "s string", PARQUET)).collect_batches()]
    assert sum(heights) == 15_000 and max(heights) < 2_000
