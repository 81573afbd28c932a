"""Times Pig scripts beside the HiveQL that gives the same rows from the same text files."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb

from bench.report import machine, markdown
from dagengine.pig import PigSession
from dagengine.session import Session
from formats.values.display import format_rows

_GENERATE = {
    "lines": "SELECT array_to_string(list_transform(range(12), lambda n: 'w' || hash(range, n) % (1 + hash(n, range)"
    " % 50000) || if(hash(range, n, 1) % 9 = 0, ',', '')), ' ') FROM range({rows})",
    "orders": "SELECT range, hash(range) % ({rows} // 10), hash(range, 1) % 1000, 'note ' || range"
    " FROM range({rows} * 4)",
    "customers": "SELECT range, 'city' || hash(range) % 500 FROM range({rows} // 10)",
}
_COLUMNS = {
    "lines": "line STRING",
    "orders": "id INT, customer INT, amount INT, note STRING",
    "customers": "id INT, city STRING",
}


class Twins(NamedTuple):
    pig: str
    hiveql: str


_TWINS = {
    "word count": Twins(
        """
        lines = LOAD '$data/lines' AS (line:chararray);
        words = FOREACH lines GENERATE FLATTEN(TOKENIZE(line)) AS word;
        result = FOREACH (GROUP words BY word) GENERATE group, COUNT(words);
        DUMP result;
        """,
        """
        SELECT word, count(*) FROM lines LATERAL VIEW explode(split(line, '[ ",()*]')) words AS word
        WHERE word != '' GROUP BY word
        """,
    ),
    "join and group": Twins(
        """
        orders = LOAD '$data/orders' AS (id:int, customer:int, amount:int, note:chararray);
        customers = LOAD '$data/customers' AS (id:int, city:chararray);
        joined = JOIN orders BY customer, customers BY id;
        result = FOREACH (GROUP joined BY city) GENERATE group, COUNT_STAR(joined), SUM(joined.amount);
        DUMP result;
        """,
        "SELECT city, count(*), sum(amount) FROM orders JOIN customers c ON customer = c.id GROUP BY city",
    ),
}


def _generate(session: Session, data: Path, rows: int) -> None:
    for name, query in _GENERATE.items():
        (data / name).mkdir()
        duckdb.sql(f"COPY ({query.format(rows=rows)}) TO '{data / name}/data' (DELIMITER '\t', HEADER false)")
        layout = f"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' LOCATION '{data / name}'"
        session.execute(f"CREATE EXTERNAL TABLE {name} ({_COLUMNS[name]}) {layout}")


def _fastest(sides: list[Callable[[], list[str]]], runs: int, clock: Callable[[], float]) -> list[float]:
    """The sides take turns, after a first run that checks their rows."""
    pig, hiveql = (sorted(line.strip("()").replace(",", "\t") for line in side()) for side in sides)
    assert pig and pig == hiveql, "the twins give different rows"
    best = [float("inf")] * len(sides)
    for _ in range(runs):
        for place, side in enumerate(sides):
            started = clock()
            side()
            best[place] = min(best[place], clock() - started)
    return best


def _in_session(session: Session, data: Path, twins: Twins) -> list[Callable[[], list[str]]]:
    def hiveql() -> list[str]:
        result = session.execute(twins.hiveql)
        return format_rows(result.frame(), [column.type for column in result.columns]).decode().splitlines()

    return [lambda: PigSession(session, {"data": str(data)}).execute(twins.pig), hiveql]


def _as_commands(settings: dict[str, str], data: Path, twins: Twins) -> list[Callable[[], list[str]]]:
    options = [word for name, value in settings.items() for word in ("--hiveconf", f"{name}={value}")]

    def command(*arguments: str) -> list[str]:
        return subprocess.check_output(
            [sys.executable, "-m", "dagengine", *arguments, *options], text=True
        ).splitlines()

    return [lambda: command("pig", "-p", f"data={data}", "-e", twins.pig), lambda: command("-S", "-e", twins.hiveql)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", type=int, default=2_000_000, help="lines of text; there are four times as many orders"
    )
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, for a machine that is busy")
    options = parser.parse_args()
    clock = (lambda: sum(os.times()[:4])) if options.cpu else time.perf_counter
    table = []
    with TemporaryDirectory() as directory:
        data = Path(directory)
        settings = {"hive.metastore.warehouse.dir": f"{data}/warehouse", "dagengine.cache.size": "0"}
        with Session(settings) as session:
            _generate(session, data, options.rows)
            for name, twins in _TWINS.items():
                ways = {
                    "in a session": _in_session(session, data, twins),
                    "as a command": _as_commands(settings, data, twins),
                }
                for way, sides in ways.items():
                    pig, hiveql = _fastest(sides, options.runs, clock)
                    table.append([f"{name}, {way}", f"{pig:.3f}", f"{hiveql:.3f}", f"{pig / hiveql:.2f}"])
    print(f"{options.rows:,} lines and {4 * options.rows:,} orders; the best of {options.runs} runs. {machine()}\n")
    print(markdown(["Script", "Pig (s)", "HiveQL (s)", "Pig / HiveQL"], table))


if __name__ == "__main__":
    main()
