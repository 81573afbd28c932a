"""A large stripe is decoded a few columns at a time. It must read as a small one does."""

import random
from pathlib import Path

import pyarrow as pa
import pyorc
import pytest
from polars.testing import assert_frame_equal
from pyarrow import orc

from formats.conversion.arrow import for_polars
from formats.errors import FileError
from formats.interface import OFFSET, Demand
from formats.layout import list_files
from formats.orc import batching, stripes
from formats.orc.footer import read_footer
from formats.registry import ORC
from formats.tuning import FormatTuning
from planner.tuning import Tuning
from tests.formats.tables import frame_of, make_table, scan, write
from tests.formats.test_round_trips import SHAPES, numbered, random_value, spelling


def read(table, names=None, *, tuning):
    return scan(table, names, demand=Demand.ALONE, tuning=tuning).collect()


@pytest.fixture(params=["at once", "ahead", "streamed"])
def tuning(request, monkeypatch):
    """Every stripe counts as large."""
    tuning = FormatTuning(orc_parallel_batch_rows=70, orc_thread_min_bytes=1)
    if request.param == "ahead":
        monkeypatch.setattr("formats.orc.decoded_size", lambda *_: 1 << 27)
    return tuning._replace(orc_read_ahead_bytes=1) if request.param == "streamed" else tuning


@pytest.mark.parametrize("distant", [False, True])  # times that Arrow refuses
def test_every_type_comes_back(tmp_path, tuning, distant):
    generator = random.Random(3)
    shapes = [shape for shape in SHAPES if distant or "timestamp" not in spelling(shape)]
    columns = ", ".join(f"c{n} {spelling(shape)}" for n, shape in enumerate(shapes))
    table = make_table(tmp_path, columns, ORC)
    rows = frame_of(table, [[random_value(generator, shape) for shape in shapes] for _ in range(150)])
    write(table, rows)
    for demand in Demand:
        assert_frame_equal(scan(table, demand=demand, tuning=tuning).collect(), rows, check_exact=True)
    for names in (rows.columns[-1:], rows.columns[-2::-5]):
        assert_frame_equal(read(table, names, tuning=tuning), rows[names], check_exact=True)


@pytest.mark.parametrize("codec", [pyorc.CompressionKind.ZLIB, pyorc.CompressionKind.SNAPPY])
def test_a_file_with_several_stripes_and_bloom_filters_is_read(tmp_path, tuning, codec):
    generator = random.Random(4)
    rows = [(n, ("x" * (n % 9), [n] * (n % 3)), generator.randbytes(400), 0.0) for n in range(900)]
    schema = "struct<id:int,s:struct<a:string,b:array<int>>,noise:binary,zero:double>"
    options = {"stripe_size": 100_000, "batch_size": 100, "row_index_stride": 50, "bloom_filter_columns": ["id"]}
    with (tmp_path / "file").open("wb") as file, pyorc.Writer(file, schema, compression=codec, **options) as out:
        out.writerows(rows)
    footer = read_footer(list_files(str(tmp_path))[0])
    assert len(footer.stripe_rows) > 2
    table = make_table(tmp_path, "id int, s struct<a:string,b:array<int>>, noise binary, zero double", ORC)
    assert read(table, tuning=tuning).rows() == [(n, {"a": a, "b": b}, noise, zero) for n, (a, b), noise, zero in rows]
    offsets = read(table, ["id", OFFSET], tuning=tuning)[OFFSET].rle().struct.unnest()
    assert offsets.rows() == list(zip(footer.stripe_rows, footer.stripe_offsets, strict=True))


def test_bounds_that_are_not_utf8_are_passed_over(session, hive, tmp_path, tuning):
    session.settings.tuning = Tuning(tuning)
    (tmp_path / "t").mkdir()
    latin = pa.array([b"caf\xe9", b"\xff\xfe", b"d"] * 50).view(pa.string())
    orc.write_table(pa.table({"s": latin}), tmp_path / "t/file", compression="zlib")
    hive(f"CREATE EXTERNAL TABLE t (s STRING) STORED AS ORC LOCATION '{tmp_path}/t'")
    assert hive("SELECT hex(s) FROM t LIMIT 2; SELECT count(*) FROM t WHERE s = 'd'") == ["636166E9", "FFFE", "50"]


def test_a_batch_that_overflows_is_read_again_in_smaller_ones(tmp_path, tuning, monkeypatch):
    def limited(array, timestamps):  # as Arrow's 2 GB limit does, to the second batch
        if len(array) > 10 and array.type == pa.int32() and array[0].as_py() > 10:
            raise pa.ArrowCapacityError("too long")
        return for_polars(array, timestamps)

    table = make_table(tmp_path, "id int, s string", ORC)
    write(table, rows := numbered(table, 150))
    monkeypatch.setattr(stripes, "for_polars", limited)
    assert_frame_equal(read(table, tuning=tuning), rows)


def test_batches_of_long_rows_are_short(tmp_path):
    tuning = FormatTuning(orc_batch_bytes=100_000, orc_thread_min_bytes=1)
    table = make_table(tmp_path, "id int, a array<string>", ORC)
    write(table, frame_of(table, [(n, ["x" * 1000] * 10) for n in range(60)]))
    (file,) = list_files(str(tmp_path))
    assert [batching.choose_batching(file, 0, frozenset([name]), tuning).rows for name in ("a", "id")] == [10, 60]


@pytest.mark.parametrize("filler", [b"\0", b"\xff"])
@pytest.mark.parametrize("codec", ["zlib", "snappy"])
def test_a_damaged_stream_is_named(tmp_path, tuning, filler, codec):
    table = make_table(tmp_path, "id int, s string", ORC, {"orc.compress": codec})
    path = Path(write(table, numbered(table, 20_000)))
    data = path.read_bytes()
    path.write_bytes(data[:200] + filler * (len(data) // 2) + data[200 + len(data) // 2 :])
    with pytest.raises(FileError, match="000000_0"):
        read(table, tuning=tuning)
