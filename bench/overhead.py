"""Times what a query costs besides its data: starting the command, and a statement on ten rows in an open session."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import polars as pl

from bench.report import machine, markdown
from dagengine.session import Session


def interleaved(runs: int, *work: Callable[[], object]) -> list[float]:
    """Return each piece of work's median seconds."""
    seconds: list[list[float]] = [[] for _ in work]
    for _ in range(runs + 2):
        for spent, piece in zip(seconds, work, strict=True):
            began = perf_counter()
            piece()
            spent.append(perf_counter() - began)
    return [median(spent[2:]) for spent in seconds]


def measure() -> dict[str, list[float]]:
    """Return our seconds and the yardstick's, by the name of the work."""
    for package in ("dagengine", "planner", "formats"):  # as an installed wheel is
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    with tempfile.TemporaryDirectory() as folder, Session({"hive.metastore.warehouse.dir": folder}) as session:
        session.execute("CREATE TABLE t (k INT, v INT)")
        session.execute("INSERT INTO t VALUES " + ", ".join(f"({i % 3}, {i})" for i in range(10)))
        ours = [sys.executable, "-m", "dagengine", "-S", "--hiveconf", f"hive.metastore.warehouse.dir={folder}"]
        frame = pl.LazyFrame({"k": [i % 3 for i in range(10)], "v": range(10)})
        return {
            "`dagengine -S -e 'select count(*) from t'` against `python -c 'import polars'`": interleaved(
                11,
                lambda: subprocess.check_output([*ours, "-e", "select count(*) from t"]),
                lambda: subprocess.check_output([sys.executable, "-c", "import polars"]),
            ),
            "A filter on 10 rows against the same in Polars": interleaved(
                300,
                lambda: session.execute("SELECT k, v FROM t WHERE v > 2").frame(),
                lambda: frame.filter(pl.col("v") > 2).select("k", "v").collect(),
            ),
            "A filter and GROUP BY on 10 rows against the same in Polars": interleaved(
                300,
                lambda: session.execute("SELECT k, sum(v) FROM t WHERE v > 2 GROUP BY k").frame(),
                lambda: frame.filter(pl.col("v") > 2).group_by("k").agg(pl.col("v").sum()).collect(),
            ),
        }


if __name__ == "__main__":
    rows = [[work, f"{a * 1e3:.2f}", f"{b * 1e3:.2f}", f"{a / b:.1f}"] for work, (a, b) in measure().items()]
    print(markdown(["Work", "dagengine, ms", "Yardstick, ms", "Times as long"], rows), machine(), sep="\n\n")
