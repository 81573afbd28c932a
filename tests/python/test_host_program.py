"""What dagengine does to the program that imports it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import dagengine

STATE = """
import csv, gc, os, signal, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import numpy, pyarrow, polars as pl

pl.Config.set_streaming_chunk_size(777)
os.environ["POLARS_OOC_MEMORY_BUDGET_MB"] = "4321"
sys.setrecursionlimit(900)

def state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)]
    collector = gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()
    variables = {name: value for name, value in os.environ.items() if name != "TZDIR"}
    limits = sys.getrecursionlimit(), sys.getswitchinterval(), csv.field_size_limit()
    return handlers, collector, variables, limits, list(warnings.filters), list(sys.path)

before = state()
import dagengine
from dagengine.importing import ImportOptions, import_file
assert state() == before

DEEP = "SELECT " + "abs(" * 400 + "id" + ")" * 400 + " FROM t"

def work(number):
    with dagengine.connect(f"w{number}", {"hive.vectorized.execution.enabled": number % 2 == 0}) as db:
        import_file(db.session, "t.csv", "t", ImportOptions())
        assert db.execute("SELECT sum(id) FROM t GROUP BY length(note) > 0").fetchall() == [(3,)]
        return db.plan(DEEP)

with ThreadPoolExecutor(4) as threads:
    plans = list(threads.map(work, range(4)))
assert "abs(abs(" in repr(plans[0])
assert state() == before, (state(), before)

first, second = dagengine.connect("w0"), dagengine.connect("w0")
first.close()
first.close()
assert sorted(second.execute(DEEP).fetchall()) == [(1,), (2,)]
assert os.environ["POLARS_OOC_MEMORY_BUDGET_MB"] != "4321"
del second
gc.collect()
assert state() == before, (state(), before)

with dagengine.connect("w0"):
    sys.setrecursionlimit(30_000)
assert sys.getrecursionlimit() == 30_000
"""


def python(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(dagengine.__file__).parents[1])}
    return subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def test_the_last_connection_to_close_restores_the_settings_of_the_process(tmp_path):
    (tmp_path / "t.csv").write_text(f'id,note\n1,a\n2,"{"b" * 200_000}"\n')
    done = python(tmp_path, "-c", STATE)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("file", ["formats.py", "planner.py", "formats/__init__.py"])
@pytest.mark.parametrize(
    "arguments",
    [
        ("-c", "import dagengine; dagengine.connect"),
        ("-c", "import dagengine.importing"),
        ("-c", "import dagengine.pig"),
        ("-m", "dagengine", "--help"),
    ],
)
def test_a_file_that_hides_one_of_our_packages_is_named_and_not_run(tmp_path, file, arguments):
    (path := tmp_path / file).parent.mkdir(exist_ok=True)
    path.write_text("print('ran')")
    done = python(tmp_path, *arguments)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"{path} hides" in done.stderr.splitlines()[-1]


def test_such_a_file_does_not_stop_pytest_from_loading_the_plugin(tmp_path):
    (tmp_path / "planner.py").touch()
    assert python(tmp_path, "-c", "import dagengine.interfaces.pytest_plugin").returncode == 0


def test_a_folder_of_data_hides_nothing(tmp_path):
    (tmp_path / "formats").mkdir()
    assert python(tmp_path, "-c", "import dagengine; dagengine.connect").returncode == 0
