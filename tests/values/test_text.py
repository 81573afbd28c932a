"""Text in and out. The expected values follow Hive 3.1's Date, Timestamp and Lazy* classes, and Java's printing."""

import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from formats.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INT,
    INTERVAL_DAY_TIME,
    INTERVAL_YEAR_MONTH,
    SECONDS,
    STRING,
    TIMESTAMP,
    ArrayType,
    CharType,
    DecimalType,
    Field,
    LocalTimestampType,
    MapType,
    StructType,
    UnionType,
)
from formats.values import utf8, zones
from formats.values.convert import convert
from formats.values.display import display, format_rows
from formats.values.text import from_text, to_text

# The text, then what a cast makes of it, then what a text table does.
CASES = {
    INT: [(" 12 ", "12", "NULL"), ("-7.9", "-7", "-7"), ("1e2", "NULL", "NULL"), ("2147483648", "NULL", "NULL")],
    DOUBLE: [
        (" 1.5d", "1.5", "1.5"),
        ("inf", "NULL", "NULL"),
        ("-Infinity", "-Infinity", "-Infinity"),
        ("0x1p3", "8.0", "8.0"),
        ("4.9e-324", "4.9E-324", "4.9E-324"),
    ],
    FLOAT: [("2147483648", "2.14748365E9", "2.14748365E9"), ("1e39", "Infinity", "Infinity")],
    DecimalType(4, 2): [(" 0.125", "0.13", "NULL"), ("-125e-3", "-0.13", "-0.13"), ("99.995", "NULL", "NULL")],
    BOOLEAN: [("TRUE", "true", "true"), ("Off", "false", "NULL"), ("", "false", "NULL"), ("maybe", "true", "NULL")],
    CharType(3): [("é x ", "é x", "é x"), ("a", "a  ", "a  ")],
    BINARY: [("YWI", "YWI", "ab"), ("YQ==", "YQ==", "a"), ("a.b", "a.b", "a.b")],
    DATE: [
        ("2021-2-30", "2021-03-02", "2021-03-02"),
        ("2021-03-04 anything", "2021-03-04", "2021-03-04"),
        ("2021-03-04T05:06", "2021-03-04", "NULL"),
        ("0000-00-00", "0002-11-30", "0002-11-30"),
        ("12021-01-01", "+12021-01-01", "+12021-01-01"),
        ("2021-03-04x", "NULL", "NULL"),
    ],
    TIMESTAMP: [
        ("0001-01-01 0:0:0.000000001", "0001-01-01 00:00:00.000000001", "0001-01-01 00:00:00.000000001"),
        ("9999-12-31 23:59:59.9999999999", "9999-12-31 23:59:59.999999999", "NULL"),
        ("2021-03-04 25:00:00", "2021-03-05 01:00:00", "2021-03-05 01:00:00"),
        ("2021-03-04T05:06:07.5", "2021-03-04 05:06:07.5", "2021-03-04 05:06:07.5"),
        ("2021-03-04 05:06:07 Europe/Paris", "2021-03-04 05:06:07", "NULL"),
        ("2021-03-04 05:06", "2021-03-04 00:00:00", "NULL"),
    ],
    LocalTimestampType("Asia/Tokyo"): [
        ("2021-03-04 05:06:07 GMT+1:00", "2021-03-04 13:06:07.0 Asia/Tokyo", "2021-03-04 13:06:07.0 Asia/Tokyo"),
        ("2021-03-04 05:06:07 Nowhere/Land", "NULL", "NULL"),
    ],
    INTERVAL_YEAR_MONTH: [("-0-11", "-0-11", "-0-11"), ("1-12", "NULL", "NULL")],
    INTERVAL_DAY_TIME: [("-1 2:3:4.5", "-1 02:03:04.500000000", "-1 02:03:04.500000000")],
}


@pytest.mark.parametrize("hive_type", CASES, ids=str)
def test_casts_and_text_tables_read_text_as_hive_does(hive_type):
    cases = [*CASES[hive_type], (None, "NULL", "NULL")]
    text = pl.col("text")
    frame = pl.DataFrame({"text": [case[0] for case in cases]}).with_columns(
        cast=display(convert(text, STRING, hive_type), hive_type), stored=display(from_text(text, hive_type), hive_type)
    )
    assert frame.rows() == cases


def test_timestamps_of_every_century_survive_their_text():
    rng = random.Random(1)
    moments = [datetime.min + timedelta(microseconds=rng.randrange(315_537_897_600 * 10**6)) for _ in range(2000)]
    texts = [f"{moment.isoformat(' ', 'microseconds')}".rstrip("0").rstrip(".") for moment in moments]
    parsed = pl.select(from_text(pl.lit(pl.Series(texts)), TIMESTAMP).alias("t"))
    micros = [(moment - datetime(1970, 1, 1)) // timedelta(microseconds=1) for moment in moments]
    assert parsed["t"].to_list() == [Decimal(count).scaleb(-6) for count in micros]
    assert parsed.select(to_text(pl.col("t"), TIMESTAMP))["t"].to_list() == texts


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Sydney", "Asia/Kolkata"])
def test_zones_agree_with_zoneinfo_through_clock_changes_and_past_2100(zone):
    starts = [datetime(year, 1, 1, tzinfo=UTC) for year in (2021, 2345)]
    moments = [start + timedelta(minutes=90 * step) for start in starts for step in range(5840)]
    frame = pl.DataFrame({"t": [int(moment.timestamp()) for moment in moments]}).cast(SECONDS)
    t, info = pl.col("t"), ZoneInfo(zone)
    shifts = frame.select(to=zones.to_zone(t, zone) - t, back=t - zones.from_zone(t, zone))
    assert shifts["to"].to_list() == [moment.astimezone(info).utcoffset().total_seconds() for moment in moments]
    assert shifts["back"].to_list() == [moment.replace(tzinfo=info).utcoffset().total_seconds() for moment in moments]


def test_invalid_utf8_survives_a_cast_and_prints_as_a_replacement():
    data = [b"caf\xe9", "café".encode(), b"\xff\xfe", None]
    text = pl.DataFrame({"b": data}).select(convert(pl.col("b"), BINARY, STRING))
    assert text.select(convert(pl.col("b"), STRING, BINARY)).to_series().to_list() == data
    assert format_rows(text, [STRING]).decode() == "caf\ufffd\ncafé\n\ufffd\ufffd\nNULL\n"
    assert utf8.encode(utf8.decode(bytes(range(256)))) == bytes(range(256))


def test_nested_values_print_as_hives_json():
    members = (Field("m", MapType(STRING, DecimalType(5, 2))), Field("u", UnionType((INT, CharType(2)))))
    hive_type = ArrayType(StructType(members))
    element = {"m": [{"key": 'a"\n', "value": Decimal("1.50")}], "u": {"tag": 1, "field0": None, "field1": "x"}}
    frame = pl.Series([[element, None], [], None], dtype=hive_type.dtype).to_frame()
    assert format_rows(frame, [hive_type]) == b'[{"m":{"a\\"\\n":1.5},"u":{1:"x "}},null]\n[]\nNULL\n'
