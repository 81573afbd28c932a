"""The suite of whole jobs runs, and notices a wrong answer. The TPC jobs are left out: their texts are downloaded."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bench.jobs.job import Job, Table, Write, statement
from bench.jobs.measure import measure, same_answer
from bench.jobs.tpc import with_other_literals

TOP = Path(__file__).parents[1]


def test_generated_jobs_agree_with_duckdb(tmp_path):
    options = [
        "--jobs",
        "clicks",
        "reports",
        "etl",
        "--scale",
        "0.001",
        "--runs",
        "1",
        "--engines",
        "dagengine",
        "duckdb",
    ]
    environment = os.environ | {"DAGENGINE_BENCH_DATA": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-m", "bench.jobs", *options], cwd=TOP, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "First run, on files never seen" in done.stdout
    assert "Every answer of ours agrees with DuckDB's." in done.stdout


def test_wrong_rows_wrong_files_and_failures_are_reported(tmp_path, monkeypatch):
    monkeypatch.chdir(TOP)
    first = [
        statement("same", "", "SELECT 1"),
        statement("other", "", "SELECT <<1 ~~ 2>>"),
        statement("write", "", "SELECT <<1 ~~ 2>>", Write("t")),
    ]
    second = [statement("broken", "", "SELECT <<missing ~~ 1>>"), first[-1]]
    job = Job("tiny", tmp_path, [Table("t", {"n": "INT"})], [first, second])
    differs, fails = measure(job, ["dagengine", "duckdb"], 2, False, tmp_path, []).faults
    assert differs == ("dagengine", "tiny, run 1, differs from DuckDB in statement other, table t")
    assert fails[1].startswith("tiny, run 2, failed at broken: FAILED")


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        (["a\t0.3333333333333333", "b\tNULL"], ["b\tNULL", "a\t0.333333"], True),
        (["12345678.0"], ["1.2345678E7"], True),
        (["10.25"], ["10.26"], False),
        (["5.08"], ["5.0"], False),
        (["0"], ["NULL"], False),
        (["1", "1"], ["1"], False),
    ],
)
def test_answers_differ_only_in_spelling_and_rounding(expected, actual, same):
    assert same_answer(expected, actual) == same


def test_later_runs_keep_literals_within_the_data():
    sql = "d_year IN (1998, 1999) AND r_name = 'ASIA' LIMIT 100"
    texts = [with_other_literals(sql, range(1998, 2003), run) for run in range(2)]
    assert texts == [sql, "d_year IN (1999, 2000) AND r_name = 'EUROPE' LIMIT 100"]
