from datetime import UTC, datetime
from decimal import Decimal

import fastavro
import pytest

from dagengine.importing import ImportFailure, ImportOptions, import_file, read_file

FIELDS = {
    "Id": ("int", 1),
    "note": (["null", "string"], None),
    "price": ({"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}, Decimal("1.50")),
    "seen": ({"type": "long", "logicalType": "timestamp-millis"}, datetime(2020, 1, 2, 3, tzinfo=UTC)),
    "exact": ({"type": "long", "logicalType": "timestamp-micros"}, 7),
    "point": ({"type": "record", "name": "p", "fields": [{"name": "X", "type": "double"}]}, {"X": 0.5}),
    "tags": ({"type": "map", "values": "p"}, {"a": {"X": 1.0}}),
    "either": (["int", "string"], "b"),
}


def test_an_avro_file_keeps_its_types(session, hive, tmp_path):
    schema = {"type": "record", "name": "r", "fields": [{"name": n, "type": t} for n, (t, _) in FIELDS.items()]}
    with (path := tmp_path / "rows.bin").open("wb") as file:
        fastavro.writer(file, schema, [{name: value for name, (_, value) in FIELDS.items()}], codec="deflate")
    (notice,) = import_file(session, str(path), "t").notices
    assert "timestamp-micros" in notice
    row = ["1", "NULL", "1.50", "2020-01-02 03:00:00", "7", '{"x":0.5}', '{"a":{"x":1.0}}', '{1:"b"}']
    assert hive("SELECT * FROM t") == ["\t".join(row)]


def test_a_sequence_file_is_named(tmp_path):
    (path := tmp_path / "rows").write_bytes(b"SEQ\x06\xff")
    with pytest.raises(ImportFailure, match="SequenceFile"):
        read_file(str(path))


def test_an_encoding_is_a_character_set(tmp_path):
    (path := tmp_path / "a.csv").write_bytes("name,n\n日本,1\n".encode("cp932"))
    assert read_file(str(path), ImportOptions(encoding="windows-31j")).rows.collect().rows() == [("日本", 1)]
    with pytest.raises(ImportFailure, match="no encoding called 'unicode_escape'"):
        read_file(str(path), ImportOptions(encoding="unicode_escape"))
