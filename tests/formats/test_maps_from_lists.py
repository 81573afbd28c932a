import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from formats.conversion.conform import conform_batch
from formats.parquet.thrift import START, read_struct
from formats.types import INT, STRING, Field, MapType


def test_a_list_of_pairs_read_as_a_map_keeps_the_last_value_of_a_key():
    stored = pl.DataFrame({"m": [[{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "a", "v": 3}]]})
    read = conform_batch(stored, [Field("m", MapType(STRING, INT))], {"m": "m"})
    assert read["m"].to_list() == [[{"key": "a", "value": 3}, {"key": "b", "value": 2}]]


def test_a_parquet_map_may_declare_its_key_optional(hive, tmp_path):
    kind = pa.map_(pa.string(), pa.field("value", pa.int32(), nullable=False))
    path = tmp_path / "old.parquet"
    rows = {"id": [1, 2], "m": pa.array([[("a", 1), ("b", 2)], [("c", 3)]], kind)}
    pq.write_table(pa.table(rows), path, store_schema=False)
    data = bytearray(path.read_bytes())
    *_, group, _, key, value = read_struct(bytes(data), len(data) - 8 - int.from_bytes(data[-8:-4], "little"))[0][2]
    # Moving the one optional level from the map to its members leaves the pages valid.
    data[group[START] + 1], data[key[START] + 3], data[value[START] + 3] = 0, 2, 2
    path.write_bytes(data)

    hive("CREATE TABLE old (id BIGINT, m MAP<STRING, INT>) STORED AS PARQUET")
    hive(f"LOAD DATA LOCAL INPATH '{path}' INTO TABLE old")
    assert hive("SELECT * FROM old") == ['1\t{"a":1,"b":2}', '2\t{"c":3}']
    assert hive("SELECT m['c'] FROM old WHERE id = 2") == ["3"]
