"""Runs a job's scripts as processes, times them from outside, and checks their answers against DuckDB's."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow.dataset

from bench.jobs.engines import Dagengine, DuckDBOnFiles, DuckDBOnTables, Engine, Polars, warm
from bench.jobs.job import Job, Statement, Table
from bench.report import same_rows

ENGINES = ("dagengine", "duckdb", "duckdb-db", "polars")
SESSION = "session"
_NUMBER = re.compile(r"-?(\d+(\.\d+)?([eE][-+]?\d+)?|inf|nan)")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


@dataclass
class Run:
    total: Cost
    start_up: Cost
    costs: list[Cost]  # of each statement
    answers: list[list[str]]  # each statement's lines
    written: dict[str, object] = field(default_factory=dict)  # a checksum of each table


@dataclass
class Results:
    job: Job
    runs: dict[str, dict[str, Run]] = field(default_factory=dict)  # by run (from "1", and SESSION), then by engine
    faults: list[tuple[str, str]] = field(default_factory=list)  # an engine, and what it got wrong


class ScriptError(Exception):
    pass


def run_script(engine: Engine, name: str, statements: Sequence[Statement]) -> Run:
    """Time the whole process from outside, and its statements by their reports on standard error."""
    python, *arguments = engine.command(name, statements)
    command, output = [python, "-m", "bench.jobs.clocked", *arguments], engine.folder / f"{name}.out"
    marks, counts, messages = [Cost(0, 0)], [], []
    with output.open("wb") as rows:
        began = time.monotonic()
        environment = os.environ | engine.environment | {"PYTHONUNBUFFERED": ""}
        with subprocess.Popen(command, stdout=rows, stderr=subprocess.PIPE, text=True, env=environment) as process:
            for line in process.stderr:
                if clocks := re.match(r"Clocks (\S+) (\S+)", line):
                    marks.append(Cost(float(clocks[1]) - began, float(clocks[2])))
                    counts.append(int(fetched[1]) if (fetched := re.search(r"Fetched: (\d+)", line)) else 0)
                elif line.strip() != "OK":
                    messages.append(line.strip())
            _, status, usage = os.wait4(process.pid, 0)
            total = Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime)
    if status or len(counts) != len(statements) + 1:
        place = ["start-up", *(statement.name for statement in statements), "exit"][len(counts)]
        raise ScriptError(f"failed at {place}: {' '.join(messages[-3:])[-400:]}")
    start_up, *costs = (Cost(b.seconds - a.seconds, b.cpu_seconds - a.cpu_seconds) for a, b in pairwise(marks))
    lines = iter(output.read_text(encoding="utf-8").split("\n"))
    return Run(total, start_up, costs, [list(islice(lines, count)) for count in counts[1:]])


def _run_session(engine: Engine, job: Job) -> Run:
    """Run all the scripts in one process. Only the last one's statements count."""
    run = run_script(engine, SESSION, [statement for script in job.runs for statement in script])
    costs, answers = run.costs[-len(job.runs[-1]) :], run.answers[-len(job.runs[-1]) :]
    return Run(Cost(*map(sum, zip(*costs, strict=True))), Cost(0, 0), costs, answers)


def _checksum(engine: Engine, table: Table) -> object:
    """Arrow reads the files, so that no engine vouches for its own."""
    files = pyarrow.dataset.dataset(engine.location(table), format=engine.file_format(table), partitioning="hive")
    typed = [f"{name}::{kind}" for name, kind in table.columns.items()] + ["day::DATE"] * table.by_day
    return duckdb.from_arrow(files).aggregate(f"count(*), sum(hash({', '.join(typed)}))").fetchall()


def _value(text: str, is_expected: bool) -> object:
    if not _NUMBER.fullmatch(text):
        return None if text == "NULL" else text
    if text.lstrip("-").isdigit():
        return int(text)
    # Hive rounds a quotient of decimals to four places or more. Only such a value may differ in its last place.
    return Decimal(text) if not is_expected and len(text.partition(".")[2]) >= 4 else float(text)


def same_answer(expected: list[str], actual: list[str]) -> bool:
    def rows(lines: list[str], is_expected: bool) -> list[tuple[object, ...]]:
        return [tuple(_value(text, is_expected) for text in line.split("\t")) for line in lines]

    return sorted(expected) == sorted(actual) or same_rows(rows(expected, True), rows(actual, False))


def _differences(statements: Sequence[Statement], expected: Run, actual: Run) -> list[str]:
    answers = zip(statements, expected.answers, actual.answers, strict=True)
    wrong = [f"statement {statement.name}" for statement, theirs, ours in answers if not same_answer(theirs, ours)]
    tables = expected.written.keys() & actual.written.keys()
    return wrong + [f"table {name}" for name in sorted(tables) if expected.written[name] != actual.written[name]]


def _set_up(name: str, job: Job, folder: Path, settings: Sequence[str], in_session: bool) -> Engine:
    if name == "dagengine":
        return Dagengine(job, folder, settings)
    if name == "polars":
        return Polars(job, folder, preloaded=in_session)
    if name == "duckdb" and not in_session:
        return DuckDBOnFiles(job, folder)
    return DuckDBOnTables(job, folder, in_memory=in_session)


def measure(job: Job, names: Sequence[str], runs: int, session: bool, folder: Path, settings: Sequence[str]) -> Results:
    """The engines take turns at each run, so that a busy spell slows them alike. One that fails runs no further."""
    results = Results(job)
    names = [name for name in names if name != "polars" or not job.written]
    engines: dict[str, Engine] = {}
    for label in [*map(str, range(1, runs + 1)), *[SESSION] * session]:
        in_session = label == SESSION
        statements = job.runs[-1 if in_session else int(label) - 1]
        done = results.runs[label] = {}
        if label in ("1", SESSION):
            chosen = [name for name in names if name != "duckdb-db" or not in_session]
            engines = {name: _set_up(name, job, folder / f"{name}-{label}", settings, in_session) for name in chosen}
        for table in job.tables:
            if table.source:
                warm(table.source)
        for name, engine in list(engines.items()):
            print(f"{job.name}, run {label}: {name}", file=sys.stderr)
            try:
                done[name] = _run_session(engine, job) if in_session else run_script(engine, label, statements)
            except ScriptError as error:
                results.faults.append((name, f"{job.name}, run {label}, {error}"))
                del engines[name]
                continue
            done[name].written = {t.name: _checksum(engine, t) for t in job.written if engine.file_format(t)}
        if in_session and "duckdb" in done and (on_files := results.runs.get(str(len(job.runs)), {}).get("duckdb")):
            done["duckdb"].written = on_files.written  # its session writes no files
        for name, run in done.items():
            if "duckdb" in done and (wrong := _differences(statements, done["duckdb"], run)):
                results.faults.append((name, f"{job.name}, run {label}, differs from DuckDB in {', '.join(wrong)}"))
    return results
