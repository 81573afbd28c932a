"""An ORC file that is joined from parts says what one that the ORC library wrote at once says."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pyarrow.orc
import pyorc
import pytest

from formats.interface import WriteOptions
from formats.orc.footer import CONVERTERS
from formats.registry import ORC
from formats.tuning import FormatTuning
from tests.formats.tables import frame_of, make_table, read, seconds, write

COLUMNS = (
    "id int, big bigint, ratio double, name string, flag boolean, price decimal(10,2), day date, data binary, "
    "at timestamp, tags array<int>, nothing int"
)
IN_PARTS = WriteOptions(room=1, threads=3, tuning=FormatTuning(write_batch_rows=20))


def random_rows(count):
    chance = random.Random(3)

    def row(number):
        some = chance.randrange(-9999, 9999)
        values = [2**62, some / 4, f"é{some}", some % 3 == 0, Decimal(some) / 100, date(1970, 1, 1) + timedelta(some)]
        values += [b"x" * (some % 5), seconds(some * 1000), [some] * (some % 4)]
        is_blank = number < 20 or 60 <= number < 80  # whole parts of NULLs
        return (number, *(None if is_blank or chance.random() < 0.1 else value for value in values), None)

    return list(map(row, range(count)))


@pytest.mark.parametrize("codec", ["NONE", "ZLIB", "SNAPPY", "LZ4", "ZSTD"])
def test_rows_and_statistics_are_those_of_the_whole(tmp_path, codec):
    table = make_table(tmp_path, COLUMNS, ORC, {"orc.compress": codec})
    rows = frame_of(table, random_rows(150))
    joined = write(table, rows, options=IN_PARTS)
    assert read(table).equals(rows)
    whole = write(table, rows, name="whole")
    assert (pyarrow.orc.ORCFile(joined).nstripes, pyarrow.orc.ORCFile(whole).nstripes) == (8, 1)
    assert pyarrow.orc.read_table(joined).equals(pyarrow.orc.read_table(whole))
    with open(joined, "rb") as first, open(whole, "rb") as second:
        ours, theirs = (pyorc.Reader(file, converters=CONVERTERS) for file in (first, second))
        for column in range(13):
            assert ours[column].statistics == theirs[column].statistics
        assert [stripe[1].statistics["minimum"] for stripe in ours.iter_stripes()] == list(range(0, 150, 20))


def test_each_part_may_need_another_writer_for_its_timestamps(tmp_path):
    table = make_table(tmp_path, "at timestamp", ORC)
    moments = [seconds(10**11), seconds(5, 1), seconds(10**11, 1), seconds(-100, 5000), seconds(7)]
    rows = frame_of(table, [(moment,) for moment in moments for _ in range(20)])
    write(table, rows, options=IN_PARTS)
    assert read(table).equals(rows)
