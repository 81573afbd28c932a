"""The vectorized paths of JSON, hashes, calendars and regular expressions, against plain statements of the same."""

import json
import random
from datetime import date

import numpy as np
import polars as pl
import polars_hash  # noqa: F401
import pytest

from formats.errors import HiveError
from formats.values import hybrid_calendar
from formats.values.java_regex import RegexError, translate
from planner.functions.hashing import kernels
from planner.functions.text.json import get_json_object
from planner.functions.text.json_paths import follow, parse_path


def random_json(rng, depth):
    kind = rng.random() if depth else 1
    if kind < 0.5:
        members = [f'"{rng.choice("abc")}"{rng.choice([":", " : "])}{random_json(rng, depth - 1)}' for _ in range(3)]
        return "{" + ", ".join(members[: rng.randint(0, 3)]) + "}"
    if kind < 0.7:
        return "[" + ",".join(random_json(rng, depth - 1) for _ in range(rng.randint(0, 3))) + " ]"
    texts = map(json.dumps, ["", "x", '"a":1', "},[", "é\\", "null"])
    return rng.choice([*texts, "0", "-0", "-12", "1.50", "0.001", "0.0001", "12345678.5", "1e2", "true", "null", "01"])


@pytest.mark.parametrize("path", ["$.a", "$.a.b", "$.b[1]", "$[0].c", "$.c[0][1]"])
def test_json_is_read_alike_in_large_and_small_batches(path):
    rng = random.Random(path)
    documents = [random_json(rng, rng.randint(1, 5)) for _ in range(2500)]
    documents += [document[:-1] for document in documents[:200]]
    found = pl.select(get_json_object(pl.lit(pl.Series([*documents, None])), path)).to_series().to_list()
    assert found == [*[follow(document, parse_path(path)) for document in documents], None]
    assert any(found)


def test_the_string_hash_is_javas_polynomial():
    rng = random.Random(1)
    values = [rng.randbytes(rng.choice([0, 1, 7, 3000])) for _ in range(40)]
    expected = []
    for value in values:
        code = 1
        for byte in np.frombuffer(value, np.int8).tolist():
            code = (code * 31 + byte) % 2**32
        expected.append(code)
    slices = kernels.slices_of(pl.Series(values))
    assert kernels.polynomial(slices.data.view(np.int8), slices.lengths, start=1).tolist() == expected


def test_murmur_is_the_standard_one_for_ascii():
    texts = pl.Series(["abcdefghijklmnopqrstuvwxyz"[:size] for size in range(27)])
    expected = pl.select(pl.lit(texts).nchash.murmur32(seed=104_729)).to_series().to_list()
    assert kernels.murmur(kernels.slices_of(texts.cast(pl.Binary))).tolist() == expected


def test_the_hybrid_calendar_skips_ten_days_and_round_trips():
    days = pl.lit(pl.Series(range(-800_000, 3_000_000, 37)))
    again = hybrid_calendar.day_in_month(hybrid_calendar.months(days), hybrid_calendar.stand_in(days).dt.day())
    assert pl.select((again == days).all()).item()
    first = (date(1582, 10, 15) - date(1970, 1, 1)).days
    assert pl.select(
        hybrid_calendar.stand_in(pl.lit(pl.Series([first - 1, first]))).dt.day()
    ).to_series().to_list() == [4, 15]


@pytest.mark.parametrize("pattern", ["(", "a)", "[a", "[z-a]", "a{2,1}", "+", "\\y", "\\", "\\p{Nope}", "(" * 5000])
def test_an_invalid_regular_expression_is_refused(pattern):
    with pytest.raises(RegexError, match="Invalid regular expression"):
        translate(pattern).compiled.search("")


def test_the_first_branch_that_matches_wins(hive):
    assert hive("SELECT regexp_extract('xaxb', '.*a|.*b', 0)") == ["xa"]


def test_a_repeat_too_large_for_polars_still_matches(hive):
    assert hive(r"SELECT repeat('é', 2000) RLIKE '^\\p{L}{2000}$'") == ["true"]


def test_fields_before_1582_are_julian_as_in_hive(hive):
    # The Julian calendar was ten days behind in 1582, and two days ahead in year 1.
    query = "SELECT day('1582-10-14'), date_format('0001-01-01', 'yyyy-MM-dd EEE'), dayofweek('0001-01-01')"
    assert hive(query) == ["4\t0001-01-03 Mon\t2"]


def test_a_date_millions_of_years_ahead_keeps_its_calendar(hive):
    far = "date_add('2020-02-10', 146097 * 10000)"  # the calendar repeats every 146,097 days, or 400 years
    query = f"SELECT year({far}), quarter({far}), last_day({far}), trunc({far}, 'MM')"
    assert hive(query) == ["4002020\t1\t+4002020-02-29\t+4002020-02-01"]


def test_xpath_reads_no_external_entity(hive, tmp_path):
    (tmp_path / "private").write_text("hidden")
    xml = f'<!DOCTYPE a [<!ENTITY own "x"><!ENTITY far SYSTEM "file://{tmp_path}/private">]><a>&own;&far;</a>'
    assert hive(f"SELECT xpath_string('{xml}', 'a')") == ["x"]


def test_the_clock_is_the_sessions(hive):
    script = """
        SET hive.local.time.zone=GMT+8;
        SET hive.test.currenttimestamp=1970-01-02 03:00:00;
        SELECT current_date, current_timestamp, unix_timestamp()
    """
    assert hive(script) == [f"1970-01-02\t1970-01-02 03:00:00\t{19 * 3600}"]


def test_in_file_matches_whole_lines(hive, tmp_path):
    (tmp_path / "lines").write_text("one\r\ntwo\n")
    assert hive(f"SELECT in_file('one', '{tmp_path}/lines'), in_file('tw', '{tmp_path}/lines')") == ["true\tfalse"]
    with pytest.raises(HiveError, match="missing"):
        hive(f"SELECT in_file('one', '{tmp_path}/missing')")
