"""The Python interface's three targets: the test fixture, a batch UDF, and fetching rows as Arrow."""

import argparse
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import duckdb
import polars as pl

import dagengine
from bench.report import machine, markdown


def timed(runs: int, *sides: Callable[[], object]) -> list[float]:
    """Return each side's median milliseconds. Sides take turns, after two rounds that warm them up."""
    rounds = []
    for _ in range(runs + 2):
        times = []
        for side in sides:
            started = time.perf_counter()
            side()
            times.append((time.perf_counter() - started) * 1000)
        rounds.append(times)
    return [median(times) for times in zip(*rounds[2:], strict=True)]


def fixture_test(directory: Path) -> None:
    with dagengine.Hive(directory) as hive:
        hive.create_table("users", "id INT, name STRING", [(1, "Ada"), (2, "Bo")])
        hive.create_table("orders", "user_id INT, total DOUBLE", [(1, 10.0), (1, 2.5), (2, 4.0)])
        joined = hive.rows("SELECT name, total FROM orders JOIN users ON user_id = id")
        assert sorted(joined) == [("Ada", 2.5), ("Ada", 10.0), ("Bo", 4.0)]


def write_events(path: Path, rows: int) -> None:
    number = pl.int_range(rows, dtype=pl.Int64)
    pl.select(
        id=number,
        shop=(number.hash(1) % 1000).cast(pl.Int32),
        amount=(number.hash(2) % 1_000_000) / 100,
        name="customer-" + (number.hash(3) % 5_000_000).cast(pl.String),
        day=(number.hash(4) % 3000 + 17_000).cast(pl.Int32).cast(pl.Date),
    ).write_parquet(path)


@dagengine.udf("string", returns="string")
def batch_upper(texts: pl.Series) -> pl.Series:
    return texts.str.to_uppercase()


@dagengine.udf("double", returns="double")
def batch_sqrt(numbers: pl.Series) -> pl.Series:
    return numbers.sqrt()


def expression_upper(text: pl.Expr) -> pl.Expr:
    return text.str.to_uppercase()


def udf_rows(db: dagengine.Hive, runs: int) -> list[list[str]]:
    rows = []
    for function, built_in, query in (
        (batch_upper, "upper", "SELECT max({}(name)) FROM events"),
        (batch_sqrt, "sqrt", "SELECT max({}(amount)) FROM events"),
        (expression_upper, "upper", "SELECT max({}(name)) FROM events"),
    ):
        name = db.create_function(function).__name__
        queries = query.format(name), query.format(built_in)
        assert db.rows(queries[0]) == db.rows(queries[1])
        ours, theirs = timed(runs, *(lambda sql=sql: db.rows(sql) for sql in queries))
        rows.append([f"{name} against {built_in}", f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}", "1.5"])
    return rows


def fetch_row(db: dagengine.Hive, file: Path, runs: int) -> list[str]:
    duck = duckdb.connect()
    sides = (
        lambda: db.execute("SELECT * FROM events").arrow(),
        lambda: duck.read_parquet(str(file)).to_arrow_table(),
    )
    assert pl.DataFrame(sides[0]()).equals(pl.DataFrame(sides[1]()))
    ours, theirs = timed(runs, *sides)
    return ["Fetch as Arrow, against DuckDB", f"{ours:.1f}", f"{theirs:.1f}", f"{ours / theirs:.2f}", "1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, dagengine.Hive(Path(scratch)) as db:
        numbers = count()
        (fixture,) = timed(options.runs * 5, lambda: fixture_test(Path(scratch, str(next(numbers)))))
        (folder := db.hdfs / "events").mkdir()
        write_events(file := folder / "0.parquet", options.rows)
        columns = "id BIGINT, shop INT, amount DOUBLE, name STRING, day DATE"
        db.execute(f"CREATE EXTERNAL TABLE events ({columns}) STORED AS PARQUET LOCATION '/events'")
        rows = [fetch_row(db, file, options.runs), *udf_rows(db, options.runs)]
    print(f"A test that makes two tables, loads them and checks a join: {fixture:.1f} ms (the target is 50).\n")
    print(markdown([f"{options.rows:,} rows of Parquet", "ms", "other, ms", "ratio", "target"], rows))
    print(f"\n{machine()}")


if __name__ == "__main__":
    main()
