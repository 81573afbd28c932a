"""Functions that take a shortcut through a large batch, against DuckDB, NumPy and Python's calendar."""

import random
from collections import Counter
from datetime import date, datetime, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest

from formats.values import time
from formats.values.fixed_width import read_seconds
from formats.values.java_dates.parsing import parse_millis
from planner.tuning import Tuning
from tests.support import MANY_TASKS

ROWS = 4000
EPOCH = datetime(1970, 1, 1)


@pytest.fixture
def rows(hive, tmp_path):
    draw = random.Random(1)

    def column(values):
        return draw.choices([None, *values], k=ROWS)

    frame = pl.DataFrame(
        {
            "k": column(range(4)),
            "n": column([-(2**63), 2**63 - 1, *range(-20, 20)]),
            "x": column([step / 4 for step in range(-20, 20)]),
            "d": column([date(2023, 12, 1) + timedelta(step) for step in range(500)]),
        }
    ).with_columns(pl.when(pl.col("k") != 3).then(pl.col("n", "x")))
    (tmp_path / "t").mkdir()
    for number, part in enumerate(frame.iter_slices(1000)):
        part.write_parquet(tmp_path / "t" / str(number))
    hive(f"CREATE EXTERNAL TABLE t (k BIGINT, n BIGINT, x DOUBLE, d DATE) STORED AS PARQUET LOCATION '{tmp_path}/t'")
    return frame


def duck(rows, sql):
    oracle = duckdb.connect()
    oracle.register("t", rows.to_arrow())
    return oracle.execute(sql).fetchall()


@pytest.fixture(params=["counted", "counted in many tasks", "sorted"])
def is_counted(request, session, hive):
    counted = request.param != "sorted"
    session.settings.tuning = Tuning(percentile_count_min_rows=0, percentile_count_min_reduction=0 if counted else 1e9)
    if "many" in request.param:
        hive(";".join(f"SET {name}={value}" for name, value in MANY_TASKS.items()))
    return counted


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT k, percentile(n, 0.3), percentile(n, 0.5), count(*), max(x) FROM t GROUP BY k",
        "SELECT percentile(n, 0.77), count(x) FROM t",
        "SELECT percentile(n, 0.5), count(*) FROM t WHERE x > 4 AND x * x < 1",
        "SELECT d, percentile(k, 0.5) FROM t GROUP BY d HAVING percentile(k, 0.25) > 0",
        "SELECT k, percentile(k, 1), percentile(k, 0) FROM t GROUP BY k",
    ],
)
def test_percentile_agrees_with_duckdb(session, hive, rows, is_counted, sql):
    assert any("collect(" in line for line in hive(f"EXPLAIN {sql}")) == is_counted
    assert Counter(session.execute(sql).rows()) == Counter(duck(rows, sql.replace("percentile", "quantile_cont")))


def approximate(values, fraction):
    """The steps of Hive's NumericHistogram.quantile, with a bin for each value."""
    centres, heights = np.unique(values, return_counts=True)
    reached = heights.cumsum()
    place = np.argmax(reached / len(values) >= fraction)
    if place == 0:
        return centres[0]
    width = centres[place] - centres[place - 1]
    return centres[place - 1] + (fraction * len(values) - reached[place - 1]) * width / heights[place]


@pytest.mark.parametrize("key", ["k", "d"])
def test_percentile_approx_reads_its_bins_as_hive_does(session, rows, is_counted, key):
    fractions = [0.001, 0.1, 0.3, 0.5, 0.7, 0.999]
    sql = f"SELECT {key}, percentile_approx(x, array({str(fractions)[1:-1]})) FROM t GROUP BY {key}"
    groups = rows.group_by(key).agg(pl.col("x").drop_nulls()).rows()
    expected = {name: [approximate(values, each) for each in fractions] if values else None for name, values in groups}
    assert dict(session.execute(sql).rows()) == expected


def test_calendar_functions_of_close_dates_agree_with_duckdb(session, rows):
    ours = """SELECT d, trunc(d, 'MM'), trunc(d, 'Q'), last_day(d), d + INTERVAL '13' MONTH, add_months(d, -2),
        add_months(d, CAST(k AS INT)), months_between(d, trunc(d, 'YY')) FROM t"""
    moved = "if(d = last_day(d), last_day(d + to_months({0})), (d + to_months({0}))::DATE)::TEXT"
    theirs = f"""SELECT d, date_trunc('month', d)::DATE::TEXT, date_trunc('quarter', d)::DATE::TEXT, last_day(d)::TEXT,
        (d + INTERVAL 13 MONTH)::DATE, {moved.format(-2)}, {moved.format("k::INT")},
        round(month(d) - 1 + (day(d) - 1) / 31, 8) FROM t"""
    assert Counter(session.execute(ours).rows()) == Counter(duck(rows, theirs))


@pytest.mark.parametrize(
    ("layout", "code"),
    [
        ("yyyy-MM-dd HH:mm:ss", "{0.year:04}-{0:%m-%d %H:%M:%S}"),
        ("yyyyMMddHHmmss", "{0.year:04}{0:%m%d%H%M%S}"),
        ("ss:mm:HH dd/MM/yyyy", "{0:%S:%M:%H %d/%m}/{0.year:04}"),
    ],
)
def test_fixed_width_times_of_any_year(layout, code):
    draw = random.Random(2)
    moments = [datetime.min + timedelta(seconds=draw.randrange(315_537_897_600)) for _ in range(2000)]
    texts = list(map(code.format, moments))
    assert read_seconds(pl.Series(texts), layout).to_list() == [(each - EPOCH).total_seconds() for each in moments]
    text = texts[0]
    spoilt = [text[:at] + bad + text[at + 1 :] for at in range(len(text)) for bad in ("x", "é", "", "\0", ";", ".")]
    assert read_seconds(pl.Series([*spoilt, None]), layout).null_count() == len(spoilt) + 1


def test_usual_and_unusual_times_in_one_batch():
    texts = {
        "2021-02-28 23:59:59": datetime(2021, 2, 28, 23, 59, 59),
        "2021-02-30 25:00:00": datetime(2021, 3, 3, 1),
        "2021-2-3 4:5:6": datetime(2021, 2, 3, 4, 5, 6),
        "2021-13-00 00:00:61": datetime(2021, 12, 31, 0, 1, 1),
        " 2021-02-28 01:02:03": datetime(2021, 2, 28, 1, 2, 3),
        "never": None,
        None: None,
    }
    frame, text = pl.DataFrame({"text": list(texts)}), pl.col("text")
    assert frame.select(time.to_datetime(time.parse_timestamp(text)))["text"].to_list() == list(texts.values())
    parsed = frame.select(parse_millis(text, "yyyy-MM-dd HH:mm:ss").cast(pl.Datetime("ms")))
    assert parsed["text"].to_list() == list(texts.values())
