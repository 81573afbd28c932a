"""Starts a server on loopback, times its round trip and encoding, loads it with clients, and prints Markdown.

python -m bench.server --clients 50 --seconds 300 --rows 1000000
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psutil
from impala import dbapi

from bench.report import machine, markdown
from dagengine.access import Accounts
from dagengine.interfaces.server.columns import encode_batch, fetch_reply
from dagengine.session import Session

Connect = Callable[[], Any]
GROUPS, FACTS, PAGE = 100, 100_000, 10_000
SMALL = "SELECT * FROM small WHERE n = 3"


def numbers(count: int) -> str:
    return f"(SELECT posexplode(split(space({count - 1}), ' ')) AS (n, blank)) t"


@contextmanager
def serving(directory: Path, warehouse: str) -> Iterator[tuple[Connect, psutil.Process]]:
    options = [
        "--port",
        "0",
        "--no-webhcat",
        "--config",
        str(directory),
        "--hiveconf",
        f"hive.metastore.warehouse.dir={warehouse}",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "dagengine", "server", *options], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            port = int(re.findall(r":(\d+)/", server.stdout.readline())[0])
            accounts = Accounts(directory)
            login = {"auth_mechanism": "PLAIN", "user": accounts.owner, "password": accounts.owner_password()}
            yield lambda: closing(dbapi.connect("127.0.0.1", port, retries=1, **login)), psutil.Process(server.pid)
        finally:
            server.terminate()
    if server.returncode:
        sys.exit(f"After SIGTERM the server exited with status {server.returncode}.")


def ask(cursor: Any, sql: str) -> list[tuple[Any, ...]]:
    cursor.execute(sql)
    return list(cursor.fetchall()) if cursor.has_result_set else []


def median_ms(action: Callable[[], object], runs: int = 200) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def round_trips(connect: Connect, session: Session) -> str:
    rows = []
    with connect() as connection, connection.cursor() as cursor:
        for sql in ("SELECT 1", SMALL):
            local = median_ms(lambda: session.execute(sql).rows())  # noqa: B023
            remote = median_ms(lambda: ask(cursor, sql))  # noqa: B023
            rows.append([f"`{sql}`", *(f"{ms:.1f}" for ms in (local, remote, remote - local))])
    return markdown(["Median ms", "in process", "through impyla", "extra"], rows)


def encoding(connect: Connect, session: Session, count: int) -> str:
    """Both are processor time, which counts all of the encoder's threads and none of impyla's waits."""
    result = session.execute("SELECT * FROM wide")
    frame, started = result.frame(), time.process_time()
    for part in frame.iter_slices(1 << 16):
        batch = encode_batch(part, result.columns)
        for start in range(0, batch.height, PAGE):
            fetch_reply(result.columns, [(batch, start, min(start + PAGE, batch.height))], start, True)
    rows = [["the server encodes them", time.process_time() - started]]
    with connect() as connection:
        for label, convert in (("impyla decodes them to columns", False), ("and to rows of Python values", True)):
            with connection.cursor(convert_types=convert) as cursor:
                cursor.arraysize, started = PAGE, time.thread_time()
                cursor.execute("SELECT * FROM wide")
                fetched = len(cursor.fetchall()) if convert else sum(map(len, cursor.fetchcolumnar()))
                rows.append([label, time.thread_time() - started])
                assert fetched == count
    return markdown(
        [f"{count:,} rows of 6 columns", "processor seconds"], [(label, f"{seconds:.2f}") for label, seconds in rows]
    )


def client(connect: Connect, number: int, deadline: float) -> tuple[int, list[tuple[str, float]], list[str]]:
    """Return how many rows it inserted, each statement's kind and seconds, and what was wrong."""
    choices, inserted, times, faults = random.Random(number), 0, [], []
    while time.monotonic() < deadline:
        with connect() as connection, connection.cursor() as cursor:  # sessions come and go too
            for _ in range(20):
                key = choices.randrange(GROUPS)
                group = range(key, FACTS, GROUPS)
                statements = {
                    "aggregate": (f"SELECT count(*), sum(n) FROM facts WHERE k = {key}", [(len(group), sum(group))]),
                    "join": (
                        f"SELECT max(f.n) FROM facts f JOIN small s ON f.k = s.n WHERE s.n = {key}",
                        [(group[-1],)],
                    ),
                    "1,000 rows": (f"SELECT n FROM facts WHERE k = {key}", [(n,) for n in group]),
                    "insert": (f"INSERT INTO events VALUES ({number}, {inserted})", []),
                    "read own inserts": (f"SELECT count(*) FROM events WHERE client = {number}", [(inserted,)]),
                }
                (kind,) = choices.choices(list(statements), [4, 2, 2, 1, 1])
                sql, expected = statements[kind]
                if (started := time.monotonic()) > deadline:
                    break
                if ask(cursor, sql) != expected:
                    faults.append(sql)
                times.append((kind, time.monotonic() - started))
                inserted += kind == "insert"
    return inserted, times, faults


def load(connect: Connect, server: psutil.Process, clients: int, seconds: int) -> tuple[str, bool]:
    deadline, memory = time.monotonic() + seconds, []
    with ThreadPoolExecutor(clients) as pool:
        futures = [pool.submit(client, connect, number, deadline) for number in range(clients)]
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(server.memory_info().rss >> 20)
    counts, times, faults = zip(*(future.result() for future in futures), strict=True)
    with connect() as connection, connection.cursor() as cursor:
        stored = ask(cursor, "SELECT client, step FROM events ORDER BY client, step")
    kept = stored == [(number, step) for number, count in enumerate(counts) for step in range(count)]
    by_kind: dict[str, list[float]] = {}
    for kind, taken in (each for own in times for each in own):
        by_kind.setdefault(kind, []).append(1000 * taken)
    rows = [
        (k, len(ms), round(statistics.median(ms)), round(sorted(ms)[len(ms) * 99 // 100]))
        for k, ms in sorted(by_kind.items())
    ]
    header = [f"{clients} clients for {seconds} s", "statements", "median ms", "99th percentile"]
    wrong = sum(map(len, faults))
    return (
        f"{markdown(header, rows)}\n\n"
        f"Wrong answers: {wrong}. Inserts: {sum(counts)} made, {len(stored)} stored.\n"
        f"The server's memory in MB, at each tenth of the run: {', '.join(map(str, memory))}."
    ), kept and not wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    bounds = {"clients": (50, 150), "seconds": (300, 3600), "rows": (1_000_000, 10_000_000)}
    for name, (default, most) in bounds.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"up to {most} (default: {default})")
    options = parser.parse_args()
    for name, (_, most) in bounds.items():
        if not 1 <= getattr(options, name) <= most:
            parser.error(f"--{name} must be from 1 to {most}")
    wide = "n, n * 7919L AS big, n / 8 AS ratio, concat('name ', n) AS name, CAST(n / 100 AS decimal(12,2)) AS price"
    with tempfile.TemporaryDirectory() as directory:
        warehouse = f"{directory}/warehouse"
        with Session({"hive.metastore.warehouse.dir": warehouse}) as session:
            for name, columns, count in (
                ("small", "n", GROUPS),
                ("facts", f"n, n % {GROUPS} AS k", FACTS),
                ("wide", f"{wide}, date_add('2020-01-01', n % 999) AS day", options.rows),
            ):
                session.execute(f"CREATE TABLE {name} STORED AS PARQUET AS SELECT {columns} FROM {numbers(count)}")
            session.execute("CREATE TABLE events (client int, step int)")
            with serving(Path(directory), warehouse) as (connect, server):
                print(machine(), round_trips(connect, session), sep="\n\n", end="\n\n", flush=True)
                report, correct = load(connect, server, options.clients, options.seconds)
                print(report, encoding(connect, session, options.rows), sep="\n\n")
    if not correct:
        sys.exit("An answer was wrong, or the stored rows are not those that were inserted.")


if __name__ == "__main__":
    main()
