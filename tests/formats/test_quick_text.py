"""Every shortcut of the text reader must give what Hive's parsers give for each field, however dirty the file."""

import random
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from formats.interface import Condition
from formats.tuning import FormatTuning
from formats.values import utf8
from formats.values.text import from_text
from tests.formats.tables import make_table, read_in_tasks, scan

NUMBERS = [" 1", "1 ", "\t1", " ", "+1", "-0", "+", "1.5", "1.", ".5", "1e2", "1e", "007", "2147483648", "128", "0x1"]
NUMBERS += ["inf", "-Infinity", "nan", "NaN", "1e999", "1f", "1,5", "1.005", "-1.015", "999.995", "9" * 40, '"1"']
DATES = ["2020-1-2", " 2020-01-02", "2020-01-02 ", "2020/01/02", "02-01-2020", "20200102", "2020-02-30", "20-01-02"]
DATES += ["0001-01-01", "1919-12-31", "2050-01-01", "9999-12-31", "+2020-01-02", "2020-01-02 10:00:00", "2020- 1-02"]
FIELDS = {  # well-formed values, then others
    "tinyint": (["1", "-128"], NUMBERS),
    "double": (["1.5", "-0.0", "1.0E10"], NUMBERS),
    "string": (["a", "bc"], [" a", "b c", '"', "é", "\ufeff", "x^", "\0", "\\", "a\\N", "\U0010fe80", "\U0010fec3"]),
    "bigint": (["7", "-9223372036854775808"], NUMBERS),
    "decimal(5,2)": (["1.25", "-999.99", "3"], NUMBERS),
    "date": (["2020-02-29", "1920-01-01", "2049-12-31"], DATES),
    "varchar(2)": (["abc"], ["é é"]),
    "boolean": (["true", "FALSE", "True"], ["tRUE", " true", "1", "t"]),
    "float": (["0.1", "16777217"], NUMBERS),
}
STARTS = [b"", b"", b"\xef\xbb\xbf", b"x^", b"x\x9c", b"\x1f\x8b", b"(\xb5/\xfd", b"\n"]


def dirty_file(rng, null):
    """Each kind of dirt is rare or absent in some files, so that no other hides it by forcing a slower path."""
    odd = [rng.sample([*others, "", null], rng.choice([0, 1, 2])) for _, others in FIELDS.values()]
    widths = [len(FIELDS)] * 9 + rng.sample(range(len(FIELDS) + 2), rng.choice([0, 2]))
    ends = [b"\n"] * 9 + rng.choice([[], [], [b"\r\n"], [b"\r"]])
    data = rng.choice(STARTS)
    for _ in range(60):
        fields = [rng.choice(usual * 3 + others) for (usual, _), others in zip(FIELDS.values(), odd, strict=True)]
        data += utf8.encode("|".join([*fields, "more"][: rng.choice(widths)])) + rng.choice(ends)
    return data[: rng.choice([None, -1])]


def field_by_field(data, table, null):
    rows = [utf8.decode(line).split("|") for line in data.removeprefix(b"\xef\xbb\xbf").splitlines()]
    texts = {
        column.name: pl.Series([row[n] if n < len(row) and row[n] != null else None for row in rows], dtype=pl.String)
        for n, column in enumerate(table.columns)
    }
    return pl.DataFrame(texts).select(from_text(pl.col(c.name), c.type).alias(c.name) for c in table.columns)


@pytest.mark.parametrize("seed", range(100))
def test_shortcuts_agree_with_the_exact_parsers(tmp_path, seed):
    rng = random.Random(seed)
    tuning = FormatTuning(text_batch_bytes=1, text_bulk_bytes=rng.choice([1, 1, 1, 1 << 30]), text_block_bytes=1000)
    null = rng.choice(["\\N", "\\N", "", "1", "NULL", "NaN", "true", "2020-02-29"])
    columns = ", ".join(f"c{place} {kind}" for place, kind in enumerate(FIELDS))
    table = make_table(tmp_path, columns, properties={"field.delim": "|", "serialization.null.format": null})
    (tmp_path / "rows").write_bytes(data := dirty_file(rng, null))
    expected = field_by_field(data, table, null)
    names = sorted(rng.sample(expected.columns, rng.randint(1, 3)))
    assert_frame_equal(read_in_tasks(table, 1500, tuning=tuning), expected, check_exact=True)
    assert_frame_equal(scan(table, names, tuning=tuning).collect(), expected[names], check_exact=True)
    hints = [Condition("c0", ">", 0), Condition("c3", ">", 0)]  # under which the other columns are parsed later
    assert_frame_equal(scan(table, conditions=hints, tuning=tuning).collect(), expected, check_exact=True)


@pytest.mark.parametrize("blank", [" ", "\t"])
def test_a_leading_blank_makes_a_number_null_unless_it_is_a_float(tmp_path, blank):
    tuning = FormatTuning(text_batch_bytes=1, text_bulk_bytes=1)
    table = make_table(tmp_path, "n int, d decimal(5,2), x double", properties={"field.delim": "|"})
    (tmp_path / "rows").write_text(f"2|2.5|2.5\n{blank}1|{blank}1.5|{blank}1.5\n")
    assert scan(table, tuning=tuning).collect().rows() == [(2, Decimal("2.50"), 2.5), (None, None, 1.5)]


@pytest.mark.parametrize("odd", [*NUMBERS, "", "\\N"])
def test_one_odd_number_among_plain_ones(tmp_path, odd):
    """Without other dirt, the CSV reader's own parsers are tried."""
    tuning = FormatTuning(text_batch_bytes=1, text_bulk_bytes=1)
    for kind in ("tinyint", "bigint", "float", "decimal(5,2)"):
        for columns in (f"n {kind}", f"n {kind}, s string, t string", f"s string, t string, n {kind}"):
            table = make_table(tmp_path, columns, properties={"field.delim": "|"})
            (tmp_path / "rows").write_bytes(data := f"1|1|1\n{odd}||{odd}\n2\n".encode())
            assert_frame_equal(
                scan(table, tuning=tuning).collect(), field_by_field(data, table, "\\N"), check_exact=True
            )
