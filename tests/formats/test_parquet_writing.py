"""The files that we put together from row groups, as Arrow and DuckDB see them."""

import random
from datetime import date, datetime, timedelta
from decimal import Decimal
from threading import Event

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

from formats.interface import WriteOptions
from formats.parallel import encode_in_parallel
from formats.registry import PARQUET
from formats.tuning import FormatTuning
from tests.formats.tables import frame_of, make_table, read, seconds, write

COLUMNS = (
    "id int, at timestamp, name string, price decimal(10,2), total decimal(27,3), times array<timestamp>, "
    "day date, part struct<at:timestamp,n:tinyint>, ratio double, flag boolean"
)
SMALL_GROUPS = FormatTuning(write_batch_rows=20)


def random_rows(count):
    """Give rows twice: with timestamps as we hold them, and as other readers give them."""
    chance = random.Random(5)
    ours, theirs = [], []
    for number in range(count):
        whole = chance.randrange(*chance.choice([(-(10**9), 10**9), (-(10**10), 10**11)][: 1 + (number > 200)]))
        cents, name = Decimal(chance.randrange(-(10**9), 10**9)).scaleb(-2), "é" * chance.randrange(99)
        kept = [chance.random() < 0.8 for _ in range(9)]
        for rows, at in ((ours, seconds(whole, 1000)), (theirs, datetime(1970, 1, 1) + timedelta(0, whole, 1))):
            day, part = date(2000, 1, 1) + timedelta(number), {"at": at, "n": number % 100}
            values = [at, name, cents, cents * 10**15, [at, None], day, part, number / 4, number % 3 == 0]
            rows.append((number, *(value if keep else None for value, keep in zip(values, kept, strict=True))))
    return ours, theirs


@pytest.mark.parametrize("codec", ["UNCOMPRESSED", "SNAPPY", "GZIP", "ZSTD", "LZ4"])
@pytest.mark.parametrize("threads", [1, 3])
def test_other_readers_find_every_row_in_order(tmp_path, codec, threads):
    table = make_table(tmp_path, COLUMNS, PARQUET, {"parquet.compression": codec})
    ours, theirs = random_rows(330)
    path = write(table, frame_of(table, ours), options=WriteOptions(threads=threads, tuning=SMALL_GROUPS))
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
    assert file.num_row_groups == 17
    assert [tuple(row.values()) for row in file.read().to_pylist()] == theirs
    assert duckdb.read_parquet(path).fetchall() == theirs
    assert read(table).rows() == ours


@pytest.mark.parametrize("count", [0, 50])
def test_the_layout_is_hives(tmp_path, count):
    table = make_table(tmp_path, COLUMNS, PARQUET)
    schema = pq.read_metadata(write(table, frame_of(table, random_rows(count)[0]))).schema
    leaves = {leaf.path: (leaf.physical_type, max(leaf.length, 0)) for leaf in schema}
    assert leaves["at"] == leaves["times.list.element"] == leaves["part.at"] == ("INT96", 0)
    assert (leaves["price"], leaves["total"]) == (("FIXED_LEN_BYTE_ARRAY", 5), ("FIXED_LEN_BYTE_ARRAY", 12))


def test_statistics_bound_each_group_in_the_fields_of_both_hive_versions(tmp_path):
    table = make_table(tmp_path, COLUMNS, PARQUET)
    rows = frame_of(table, random_rows(100)[0])
    path = write(table, rows, options=WriteOptions(tuning=SMALL_GROUPS))
    recorded = duckdb.sql(f"FROM parquet_metadata('{path}') ORDER BY row_group_id").pl()
    for name in ("id", "day", "ratio", "price", "total"):
        found = recorded.filter(path_in_schema=name)
        bounds = [(str(part.min()), str(part.max())) for part in (each[name] for each in rows.iter_slices(20))]
        if name in ("price", "total"):
            chunks = (pq.read_metadata(path).row_group(n).column(found["column_id"][0]) for n in range(5))
            assert [(Decimal(low), Decimal(high)) for low, high in bounds] == [
                (chunk.statistics.min, chunk.statistics.max) for chunk in chunks
            ]
        else:
            assert found["stats_min", "stats_max"].rows() == bounds
            assert found["stats_min_value", "stats_max_value"].rows() == bounds
        assert found["stats_null_count"].sum() == rows[name].null_count()
    assert not recorded.filter(type="INT96")["stats_min_value"].count()


@pytest.mark.parametrize(("room", "ahead"), [(float("inf"), 5), (1, 1)])
def test_batches_are_taken_ahead_only_as_far_as_threads_and_room_allow(room, ahead):
    batches = iter([pl.DataFrame({"n": [number]}) for number in range(9)])
    results = encode_in_parallel(pl.DataFrame.item, batches, WriteOptions(room=room, threads=4))
    assert next(results) == 0
    assert len(list(batches)) == 9 - ahead


def test_batches_are_encoded_at_once_and_given_in_order():
    second_began = Event()

    def encode(batch):
        if batch.item():
            second_began.set()
        return batch.item(), second_began.wait(30)

    batches = [pl.DataFrame({"n": [number]}) for number in range(2)]
    assert list(encode_in_parallel(encode, batches, WriteOptions(threads=2))) == [(0, True), (1, True)]


@pytest.mark.parametrize("distinct", [0, 1, 2, 3, 16, 17, 257, 1500, 9000])
def test_decimals_of_every_width_and_timestamps_with_and_without_a_dictionary(tmp_path, distinct):
    precisions = range(1, 21)
    table = make_table(tmp_path, ", ".join(["at timestamp", *(f"d{n} decimal({n},0)" for n in precisions)]), PARQUET)
    chance = random.Random(distinct)
    extremes = [[0, *(sign * (10**n - 1) for n in precisions)] for sign in (1, -1)]
    others = ([chance.randrange(1 - 10**n, 10**n) for n in (9 + distinct % 2, *precisions)] for _ in range(distinct))
    numbers = chance.choices([[None] * 21, *[*extremes, *others][:distinct]], k=5003)
    rows = pl.DataFrame(numbers, dict.fromkeys([each.name for each in table.columns], pl.Int128), orient="row")
    path = write(table, rows)
    expected = rows.cast(pl.Decimal(38, 0)).with_columns(at=(rows["at"].cast(pl.Int64) * 10**6).cast(pl.Datetime("us")))
    assert duckdb.read_parquet(path).pl().cast(expected.schema).equals(expected)
    file = pq.ParquetFile(path, coerce_int96_timestamp_unit="us")
    assert pl.DataFrame(file.read()).cast(expected.schema).equals(expected)
    assert read(table).equals(rows.cast({each.name: each.type.dtype for each in table.columns}))
    assert [leaf.length for leaf in file.schema][1:] == [1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 6, 6, 6, 7, 7, 8, 8, 9, 9]
    assert file.metadata.row_group(0).column(18).has_dictionary_page == (0 < distinct < 9000)
