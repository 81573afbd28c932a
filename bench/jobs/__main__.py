"""Times whole jobs as whole processes beside DuckDB and Polars SQL, and checks the answers against DuckDB's."""

import argparse
import compileall
import shlex
import sys
import tempfile
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from bench.jobs import clicks, etl, reports, tables, tpc
from bench.jobs.engines import Dagengine
from bench.jobs.job import RUNS, Job
from bench.jobs.measure import ENGINES, measure
from bench.report import machine
from bench.workloads import DATA

JOBS = {
    "tpch": partial(tpc.job, "tpch"),
    "tpcds": partial(tpc.job, "tpcds"),
    "clicks": clicks.job,
    "reports": reports.job,
    "etl": etl.job,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench.jobs", description=__doc__)
    add = parser.add_argument
    add("--jobs", nargs="+", default=list(JOBS), choices=JOBS)
    add("--scale", type=float, default=1, help="multiplies the size of the data (default: 1)")
    add("--runs", type=int, choices=range(RUNS + 1), help="only this many runs, and no session unless it is asked for")
    add("--session", action="store_true", help="with --runs, also repeat the job in one session")
    add("--engines", nargs="+", default=ENGINES, choices=ENGINES, help="duckdb-db uses its own database file")
    add("--held-out", action="store_true", help="run the third that is kept out of tuning, in place of the rest")
    add("--only", nargs="+", metavar="STATEMENT", help="run only these; in etl, name the layers that they read too")
    add("--statements", action="store_true", help="list every statement, by the time lost against DuckDB")
    add("--cpu", action="store_true", help="take ratios of CPU time, which a busy machine disturbs less")
    add("--hiveconf", action="append", default=[], metavar="KEY=VALUE", help="a setting for dagengine")
    add("--export", type=Path, metavar="FOLDER", help="write the scripts and a warehouse here, and time nothing")
    return parser


def _export(job: Job, folder: Path, settings: list[str]) -> None:
    engine = Dagengine(job, folder, settings)
    for number, script in enumerate(job.runs, 1):
        variables = [f"{name}={value}" for name, value in engine.environment.items()]
        print(shlex.join(["env", *variables, *engine.command(f"run{number}", script)]))


def main() -> int:
    parser = _parser()
    options, suite = parser.parse_args(), []
    for package in ("dagengine", "planner", "formats"):  # as pip does on installing, and has done for the peers
        compileall.compile_dir(Path(find_spec(package).origin).parent, quiet=1)
    for name in options.jobs:
        job = JOBS[name](options.scale, options.held_out)
        if options.only:
            if unknown := set(options.only) - {statement.name for statement in job.runs[0]}:
                parser.error(f"this part of {name} has no statement {', '.join(sorted(unknown))}")
            job = replace(job, runs=[[s for s in script if s.name in options.only] for script in job.runs])
        if options.export:
            if (folder := options.export.resolve() / name).exists():
                parser.error(f"{folder} exists already; remove it, or name another folder")
            _export(job, folder, options.hiveconf)
            continue
        runs, session = (RUNS, True) if options.runs is None else (options.runs, options.session)
        with tempfile.TemporaryDirectory(prefix="run-", dir=DATA) as scratch:
            suite.append(measure(job, options.engines, runs, session, Path(scratch).resolve(), options.hiveconf))
    if not suite:
        return 0

    clock = "cpu_seconds" if options.cpu else "seconds"
    print(tables.summary(suite, clock), *tables.orc_notes(suite, clock), tables.processes(suite), sep="\n\n")
    print("", tables.statements(suite, clock, options.statements), "", machine(), sep="\n")
    faults = [fault for results in suite for fault in results.faults]
    for engine, fault in faults:
        print(f"{engine}: {fault}")
    failed = any(engine in ("dagengine", "duckdb") for engine, _ in faults)
    if not failed:
        checked = {"dagengine", "duckdb"} <= set(options.engines)
        print("Every answer of ours agrees with DuckDB's." if checked else "Our answers were not checked.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
