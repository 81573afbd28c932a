"""Runs TPC-H on two Dask workers, kills one at a seeded moment of each run, and checks the answer against DuckDB's."""

import argparse
import os
import random
import signal
import sys
import time
from threading import Timer

from bench.engines import Engine, Rows
from bench.report import markdown, same_rows
from bench.workloads import Workload, in_hiveql
from dagengine.runtime.executors.cluster.connection import state_for
from dagengine.session import Session


def answer(session: Session, sql: str, written: bool) -> Rows:
    if not written:
        return session.execute(sql).frame().rows()
    session.execute("DROP TABLE IF EXISTS answer")
    session.execute(f"CREATE TEMPORARY TABLE answer STORED AS PARQUET AS {sql}")
    return session.execute("SELECT * FROM answer").frame().rows()


def with_a_kill(session: Session, sql: str, written: bool, pick: random.Random) -> Rows:
    client = state_for(session.settings).client
    while len(client.nthreads()) < 2:
        time.sleep(0.05)
    began = time.monotonic()
    answer(session, sql, written)
    address, pid = pick.choice(sorted(client.run(os.getpid).items()))
    killer = Timer(pick.random() * 0.8 * (time.monotonic() - began), os.kill, (pid, signal.SIGKILL))
    killer.start()
    rows = answer(session, sql, written)
    while address in client.nthreads():
        time.sleep(0.05)
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--runs", type=int, default=50, help="every second one writes its result to a table")
    options = parser.parse_args()
    (workload := Workload("tpch", options.scale)).generate()
    queries, report = workload.queries(), []
    settings = {"hive.metastore.warehouse.dir": str(workload.warehouse), "dagengine.executor": "dask"}
    with Session(settings) as session, Engine("duckdb", workload) as peer:
        session.execute("USE tpch")
        for seed in range(options.runs):
            number, written = (seed * 7 + 2) % len(queries) + 1, bool((seed + seed // len(queries)) % 2)
            sql = queries[number]
            rows = with_a_kill(session, in_hiveql(sql), written, random.Random(seed))
            report.append([seed, number, written, same_rows(peer.run(sql).rows, rows)])
            print(*report[-1], file=sys.stderr)
    print(markdown(["Seed", "Query", "Written", "Right"], report))
    return not all(right for *_, right in report)


if __name__ == "__main__":
    sys.exit(main())
