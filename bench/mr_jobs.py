"""Compares the number of jobs that mr plans for each query in mr_jobs.sql with the number that real Hive plans."""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.report import markdown
from dagengine.session import Session

QUERIES = Path(__file__).with_suffix(".sql")
MAP_JOINS = ("true", "false")
LEAST_AGREEMENT = 0.95

Counts = dict[str, tuple[int, ...]]  # by query, the jobs under each of MAP_JOINS

# Each table's columns, its number of rows, and its row number n as text.
_TABLES = {
    "sales": (
        "id INT, store INT, item INT, customer INT, amount BIGINT, day STRING",
        2000,
        lambda n: f"{n},{n % 5},{n % 40},{n % 97},{n % 23},day {n % 7}",
    ),
    "items": ("id INT, name STRING, kind STRING", 40, lambda n: f"{n},item {n},kind {n % 4}"),
    "stores": ("id INT, city STRING", 5, lambda n: f"{n},city {n % 3}"),
    "customers": ("id INT, name STRING, city STRING", 100, lambda n: f"{n},customer {n},city {n % 3}"),
    "refunds": ("sale INT, reason STRING", 200, lambda n: f"{n * 7},reason {n % 3}"),
    "deliveries": ("sale INT, days INT", 600, lambda n: f"{n * 3},{n % 9}"),
}


def setup(folder: Path) -> list[str]:
    """Write the tables' files, and return the statements that declare them."""
    statements = [
        "SET hive.execution.engine=mr",
        "SET hive.exec.dynamic.partition.mode=nonstrict",
        "SET hive.merge.mapfiles=false",  # whether Hive runs a job to merge small files depends on the files written
        "CREATE TABLE totals (id INT, total BIGINT)",
        "CREATE TABLE daily (id INT, total BIGINT) PARTITIONED BY (day STRING)",
        "CREATE TABLE bucketed (id INT, total BIGINT) CLUSTERED BY (id) INTO 4 BUCKETS",
    ]
    for name, (columns, rows, row) in _TABLES.items():
        (folder / name).mkdir()
        (folder / name / "rows.csv").write_text("".join(f"{row(n)}\n" for n in range(rows)))
        layout = f"ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '{folder / name}'"
        statements.append(f"CREATE EXTERNAL TABLE {name} ({columns}) {layout}")
    return statements


def jobs_in(explained: str) -> int:
    """Count the jobs that would run, from EXPLAIN FORMATTED.

    Where Hive leaves a join's method until it has seen the inputs, it lists a map join for each side that may prove
    small, each after a local task whose backup is the shuffle join. Only one of them all runs.
    """
    plan = json.loads(explained)
    stages = plan["STAGE DEPENDENCIES"]
    tentative = {name for name, stage in stages.items() if "BACKUP STAGE" in stage}
    return sum(
        "Map Reduce" in work and tentative.isdisjoint(stages[name].get("DEPENDENT STAGES", "").split(", "))
        for name, work in plan["STAGE PLANS"].items()
    )


def recorded() -> Counts:
    found = re.findall(r"^(?:-- jobs: (.*)\n)?(\w.*);$", QUERIES.read_text(), re.MULTILINE)
    return {sql: tuple(map(int, counts.split())) for counts, sql in found}


def record(counts: Counts) -> None:
    heading = QUERIES.read_text().partition("\n\n")[0]
    entries = "".join(f"-- jobs: {' '.join(map(str, jobs))}\n{sql};\n" for sql, jobs in counts.items())
    QUERIES.write_text(f"{heading}\n\n{entries}")


def _explains(queries: list[str]) -> list[str]:
    explains = [f"EXPLAIN FORMATTED {sql}" for sql in queries]
    return [line for value in MAP_JOINS for line in (f"SET hive.auto.convert.join={value}", *explains)]


def _counts(queries: list[str], plans: list[str]) -> Counts:
    assert len(plans) == len(queries) * len(MAP_JOINS)
    return {sql: tuple(map(jobs_in, plans[place :: len(queries)])) for place, sql in enumerate(queries)}


def plan_on_hive(command: str, queries: list[str], folder: Path) -> Counts:
    (script := folder / "explain.sql").write_text(";\n".join([*setup(folder), *_explains(queries), ""]))
    arguments = ["--hiveconf", f"hive.metastore.warehouse.dir={folder / 'warehouse'}", "-f", str(script)]
    done = subprocess.run([*shlex.split(command), *arguments], capture_output=True, text=True, timeout=3600)
    if done.returncode:
        sys.exit(f"Hive failed: {done.stderr[-1000:]}")
    return _counts(queries, [line for line in done.stdout.splitlines() if line.startswith("{")])


def plan_on_mr(queries: list[str], folder: Path) -> Counts:
    with Session({"hive.metastore.warehouse.dir": str(folder / "warehouse")}) as session:
        rows = [row for sql in (*setup(folder), *_explains(queries)) for row in session.execute(sql).rows()]
    return _counts(queries, [plan for (plan,) in rows])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", metavar="COMMAND", help="first ask this Hive CLI again, and keep its counts")
    options = parser.parse_args()
    if options.record:
        with tempfile.TemporaryDirectory() as folder:
            record(plan_on_hive(options.record, list(recorded()), Path(folder)))
    hive = recorded()
    with tempfile.TemporaryDirectory() as folder:
        ours = plan_on_mr(list(hive), Path(folder))
    cases = [(sql, *case) for sql in hive for case in zip(MAP_JOINS, hive[sql], ours[sql], strict=True)]
    differing = [case for case in cases if case[2] != case[3]]
    if differing:
        print(markdown(["Query", "Map joins", "Hive's jobs", "mr's jobs"], differing), end="\n\n")
    agreeing, totals = len(cases) - len(differing), [sum(map(sum, counts.values())) for counts in (hive, ours)]
    print(f"{agreeing} of {len(cases)} plans agree. In all, Hive has {totals[0]} jobs and mr has {totals[1]}.")
    return agreeing < LEAST_AGREEMENT * len(cases)


if __name__ == "__main__":
    sys.exit(main())
