"""Measures what a task and a shuffled parcel cost the process that holds the driver and Dask's scheduler."""

import argparse
import tempfile
from pathlib import Path
from time import process_time

import polars as pl

from bench.report import machine, markdown
from dagengine.session import Session


def cost(session: Session, reducers: int) -> float:
    session.execute(f"SET mapreduce.job.reduces={reducers}")
    began = process_time()
    session.execute("SELECT k, count(*) FROM t GROUP BY k HAVING count(*) = 0").rows()
    return process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=30, help="map tasks, and reducers")
    tasks = parser.parse_args().tasks
    with tempfile.TemporaryDirectory() as folder:
        (table := Path(folder, "t")).mkdir()
        for number in range(tasks):
            pl.select(k=pl.int_range(tasks * 20)).write_parquet(table / str(number))
        settings = {"hive.metastore.warehouse.dir": f"{folder}/warehouse", "dagengine.executor": "dask"}
        with Session(settings | {"mapreduce.input.fileinputformat.split.maxsize": "1"}) as session:
            session.execute(f"CREATE EXTERNAL TABLE t (k BIGINT) STORED AS PARQUET LOCATION '{table}'")
            _, narrow, wide = cost(session, 1), cost(session, 1), cost(session, tasks)
    task = narrow / (tasks + 1)
    parcel = (wide - 2 * tasks * task) / (tasks * (tasks - 1))
    rows = [["A task", f"{task * 1000:.1f}"], ["Each further parcel", f"{parcel * 1000:.1f}"]]
    print(markdown(["", "Processor ms"], rows), machine(), sep="\n\n")


if __name__ == "__main__":
    main()
