import polars as pl

from formats.conform import conform_batch
from formats.types import INT, STRING, Field, MapType


def test_a_list_of_pairs_read_as_a_map_keeps_the_last_value_of_a_key():
    stored = pl.DataFrame({"m": [[{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "a", "v": 3}]]})
    read = conform_batch(stored, [Field("m", MapType(STRING, INT))], {"m": "m"})
    assert read["m"].to_list() == [[{"key": "a", "value": 3}, {"key": "b", "value": 2}]]
