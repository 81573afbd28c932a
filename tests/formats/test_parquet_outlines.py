"""Files with one schema share what is learnt from the first. Whatever differs between them must still count."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from formats.layout import list_files
from formats.parquet import footer
from formats.registry import PARQUET
from tests.formats.tables import make_table, read

HOURS = {None: 0, "UTC": 0, "Asia/Tokyo": 9, "Asia/Dubai": 4}


def put_times(path, count, zone, by_hive, int96):
    moments = pa.array([0] * count, pa.timestamp("ns"))
    rows = pa.table(
        {"s": pa.StructArray.from_arrays([pa.array([1] * count, pa.int32()), moments], "nt"), "at": moments}
    )
    with pq.ParquetWriter(path, rows.schema, store_schema=False, use_deprecated_int96_timestamps=int96) as writer:
        if count:
            writer.write_table(rows)
        writer.add_key_value_metadata({"writer.time.zone": zone} if zone else {})
    if by_hive:
        path.write_bytes(path.read_bytes().replace(b"parquet-cpp", b"parquet-mr "))


@pytest.mark.parametrize("seed", range(8))
def test_each_file_keeps_its_own_time_zone(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("TZ", "UTC")
    chance, expected = random.Random(seed), []
    for number in range(20):
        count, zone = chance.randrange(3), chance.choice(list(HOURS))
        by_hive, int96 = chance.random() < 0.7, chance.random() < 0.8
        put_times(tmp_path / f"{number:02}", count, zone, by_hive, int96)
        seconds = HOURS[zone] * 3600 if by_hive and int96 else 0
        expected += [({"n": 1, "t": seconds}, seconds)] * count
    assert read(make_table(tmp_path, "s struct<n:int,t:timestamp>, at timestamp", PARQUET)).rows() == expected


def test_arrow_types_tell_apart_files_of_one_schema(tmp_path):
    words = pa.array(["a"])
    for name, values in enumerate([words, words.dictionary_encode(), words]):
        pq.write_table(pa.table({"word": values}), tmp_path / str(name))
    first, second, third = map(footer.read_schema, list_files(str(tmp_path)))
    assert first == third != second
    assert read(make_table(tmp_path, "word string", PARQUET)).rows() == [("a",)] * 3


def test_polars_is_asked_once_for_the_schema_of_like_files(tmp_path, monkeypatch):
    asked, ask = [], footer._polars_schema
    monkeypatch.setattr(footer, "_polars_schema", lambda source: asked.append(source) or ask(source))
    for number in range(10):
        pq.write_table(pa.table({"asked_once": range(number + 1)}), tmp_path / str(number))
    assert read(make_table(tmp_path, "asked_once bigint", PARQUET)).height == 55
    assert len(asked) == 1
