"""Draws time per row against batch size for a filter, an aggregate and a join, beside a plain Python loop."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path
from timeit import repeat

import polars as pl

from bench.report import machine, markdown
from dagengine.tools.compare import compare, variants
from dagengine.tools.drawing.charts import Measure, curves
from dagengine.tools.rehearsal import Rehearsal
from planner.explain.quantities import duration

SIZES = (1, 4, 16, 64, 256, 1024, 8192, 65536)
QUERIES = {
    "filter": "SELECT count(*) FROM facts WHERE v * 3 + k > 500",
    "aggregate": "SELECT k, sum(v) FROM facts GROUP BY k",
    "join": "SELECT sum(v + w) FROM facts f JOIN (SELECT DISTINCT k, -k AS w FROM facts WHERE v < 20) d ON f.k = d.k",
}
LOOP = "Python loop"


def python_loop(rows: list[tuple[int, int]]) -> Counter[int]:
    """The aggregate, over tuples that are in memory already."""
    sums: Counter[int] = Counter()
    for k, v in rows:
        sums[k] += v
    return sums


def measure(rows: int, runs: int) -> dict[str, dict[float, Measure]]:
    """Return seconds per scanned row, by query and batch size."""
    numbers = pl.int_range(rows, dtype=pl.Int32)
    facts = pl.select(k=numbers % 100, v=numbers // 7 % 1000)
    series = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "facts").mkdir()
        facts.write_parquet(Path(folder, "facts", "rows"))
        create = f"CREATE EXTERNAL TABLE facts (k INT, v INT) STORED AS PARQUET LOCATION '{folder}/facts'"
        script = ";".join([create, *QUERIES.values()])
        rehearsal = Rehearsal(script, {"hive.metastore.warehouse.dir": f"{folder}/warehouse"})
        sides = variants({"dagengine.batch.size": list(map(str, SIZES))})
        for name, comparison in zip(QUERIES, compare(rehearsal, sides, runs), strict=True):
            series[name] = {
                size: _per_row(side.seconds, side.counted.batch_rows)
                for size, side in zip(SIZES, comparison.sides, strict=True)
            }
    tuples = facts.rows()
    series[LOOP] = dict.fromkeys(SIZES, _per_row(repeat(lambda: python_loop(tuples), number=1, repeat=runs), rows))
    return series


def _per_row(seconds: list[float], rows: int) -> Measure:
    ordered = sorted(seconds)
    return Measure(ordered[0] / rows, ordered[len(ordered) // 2] / rows, ordered[-1] / rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    measured = measure(options.rows, options.runs)
    table = [[name, *(f"{point.middle * 1e9:,.0f}" for point in points.values())] for name, points in measured.items()]
    print(
        markdown(["Nanoseconds a row, at batch size", *(f"{size:,}" for size in SIZES)], table), machine(), sep="\n\n"
    )
    if options.chart:
        options.chart.write_text(curves(measured, "Rows per batch", "Time per row", duration).svg(), encoding="utf-8")
