"""A cancel or Ctrl-C ends a regular expression that would backtrack for years, and a long loop in Python."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import polars as pl
import psutil
import pytest

from dagengine.errors import CancelledError
from formats.cancellation import checking
from formats.values import java_regex, regex_matching
from formats.values.batches import map_distinct
from tests.server.running import eventually

PATTERN = "^(a|a)+(?=b)"
TEXT = "a" * 60 + "!b"
STUCK = [
    f"SELECT s RLIKE '{PATTERN}' FROM t",
    f"SELECT max(regexp_extract(s, '{PATTERN}')) FROM t",
    f"SELECT regexp_replace('{TEXT}', '{PATTERN}', 'x')",
    f"CREATE TABLE u AS SELECT split(s, '{PATTERN}') AS parts FROM t",
    "SELECT * FROM lines",
]


def matchers(process):
    with suppress(psutil.Error):
        return [child for child in process.children() if "regex_worker" in "".join(child.cmdline())]


@pytest.fixture
def tables(hive, tmp_path):
    (folder := tmp_path / "t").mkdir()
    (folder / "0").write_text(f"{TEXT}\n" * 2000)
    hive(f"""CREATE EXTERNAL TABLE t (s string) LOCATION '{folder}';
        CREATE EXTERNAL TABLE lines (s string) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.RegexSerDe'
        WITH SERDEPROPERTIES ('input.regex'='{PATTERN}') LOCATION '{folder}'""")


@pytest.mark.parametrize("sql", STUCK)
def test_a_cancel_ends_it(session, hive, tables, sql, monkeypatch):
    for module in (java_regex, regex_matching):
        monkeypatch.setattr(module, "QUICK_SECONDS", 0.02)
    for _ in range(2):  # the second run may fill the cache
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(hive, sql)
            eventually(lambda: matchers(psutil.Process()) or running.done())  # noqa: B023
            session.cancel()
            assert isinstance(running.exception(60), CancelledError)
        eventually(lambda: matchers(psutil.Process()) == [])
    assert hive("SELECT count(*) FROM t WHERE s RLIKE '!(?=b)'") == ["2000"]


@pytest.mark.parametrize(
    ("sql", "sent"), [(STUCK[0], signal.SIGINT), (STUCK[2], signal.SIGINT), (STUCK[0], signal.SIGKILL)]
)
def test_a_signal_ends_the_command_and_its_child(tables, tmp_path, sql, sent):
    warehouse = f"hive.metastore.warehouse.dir={tmp_path / 'warehouse'}"
    with psutil.Popen(
        [sys.executable, "-m", "dagengine", "--hiveconf", warehouse, "-e", sql], stderr=subprocess.PIPE
    ) as command:
        try:
            children = []
            eventually(lambda: children.extend(matchers(command) or ()) or children)
            command.send_signal(sent)
            assert command.wait(60) == (130 if sent == signal.SIGINT else -sent)
        finally:
            with suppress(psutil.NoSuchProcess):
                command.kill()
        assert b"Traceback" not in command.stderr.read()
    with suppress(psutil.NoSuchProcess):
        eventually(lambda: children[0].status() == psutil.STATUS_ZOMBIE)


def test_a_slow_match_gives_javas_answer(hive, monkeypatch):
    for module in (java_regex, regex_matching):
        monkeypatch.setattr(module, "QUICK_SECONDS", 0.0)
    text, pattern = "a" * 14 + "!é-b", "^(a|a)+(?=b)|(x)?(é)"
    calls = (
        f"regexp_extract(s, '{pattern}', 3), regexp_extract(s, '{pattern}', 2), regexp_replace(s, '{pattern}', '<$3>')"
    )
    assert hive(f"SELECT {calls} FROM (SELECT '{text}' AS s) t") == [f"é\tNULL\t{'a' * 14}!<é>-b"]


def test_a_loop_over_rows_stops_at_the_next_one():
    seen = []

    def check():
        if seen:
            raise CancelledError

    with checking(check), pytest.raises(CancelledError):
        map_distinct(seen.append, [pl.Series(range(100))], pl.Int64())
    assert len(seen) == 1
