"""Aggregates on more rows than the SQL files hold, against NumPy."""

import json

import numpy as np
import pytest

from tests.support import MANY_TASKS

ROWS = 30_000


@pytest.fixture
def data(hive, tmp_path):
    draw = np.random.default_rng(0)
    x = 1e9 + draw.normal(size=ROWS)
    y = 3 * (x - 1e9) + draw.normal(size=ROWS)
    (tmp_path / "rows").mkdir()
    for number, part in enumerate(np.array_split(np.column_stack([x, y]), 4)):
        np.savetxt(tmp_path / "rows" / str(number), part, delimiter="\1")
    hive(f"CREATE EXTERNAL TABLE t (x DOUBLE, y DOUBLE) LOCATION '{tmp_path}/rows'")
    return x, y


@pytest.mark.parametrize("settings", [{}, MANY_TASKS | {"mapreduce.input.fileinputformat.split.maxsize": "200000"}])
def test_moments_of_large_close_values_stay_accurate_through_a_merge(hive, data, settings):
    x, y = data
    hive(";".join(f"SET {name}={value}" for name, value in settings.items()))
    (row,) = hive("SELECT variance(x), covar_samp(x, y), corr(x, y) FROM t")
    expected = [x.var(), np.cov(x, y)[0, 1], np.corrcoef(x, y)[0, 1]]
    assert [float(cell) for cell in row.split("\t")] == pytest.approx(expected, rel=1e-7)


def test_a_large_histogram_keeps_the_count_and_the_mean(hive, data):
    _, y = data
    bins = json.loads(hive("SELECT histogram_numeric(y, 50) FROM t")[0])
    centres, heights = ([one[part] for one in bins] for part in "xy")
    assert (len(bins), sum(heights)) == (50, ROWS)
    assert centres == sorted(centres)
    assert np.average(centres, weights=heights) == pytest.approx(y.mean())


def test_a_large_approximate_percentile_is_close(hive, data):
    _, y = data
    found = json.loads(hive("SELECT percentile_approx(y, array(0.01, 0.5, 0.9)) FROM t")[0])
    assert found == pytest.approx(np.quantile(y, [0.01, 0.5, 0.9]), abs=0.01)


def test_collect_list_keeps_the_order_of_a_sorted_subquery(hive, data):
    _, y = data
    found = json.loads(hive("SELECT collect_list(y) FROM (SELECT y FROM t SORT BY y) u")[0])
    assert found == pytest.approx(sorted(y))
