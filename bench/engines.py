"""The engines under test. Each runs in a process of its own, so that none shares a heap or threads with another."""

import multiprocessing
import resource
from collections.abc import Callable
from multiprocessing.connection import Connection
from time import perf_counter, process_time
from typing import Any, NamedTuple, Self

from bench.workloads import Workload, in_hiveql

Rows = list[tuple[Any, ...]]
Runner = Callable[[str], Callable[[], Rows]]  # runs a query to its last row; what it returns converts them, untimed

SETTINGS: dict[str, dict[str, str]] = {
    "tez": {},
    "tez-uncached": {"dagengine.cache.size": "0"},
    "mr-uncached": {"dagengine.cache.size": "0", "hive.execution.engine": "mr"},
}
MANY_TASKS = {"mapreduce.job.reduces": "8", "mapreduce.input.fileinputformat.split.maxsize": "32m"}
SETTINGS |= {f"{name}-many": SETTINGS[f"{name}-uncached"] | MANY_TASKS for name in ("tez", "mr")}
PEERS = ("duckdb", "polars", "duckdb-preloaded", "polars-preloaded")


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    rows: Rows
    peak_bytes: int  # of the process so far


class EngineError(Exception):
    pass


def _dagengine(workload: Workload, settings: dict[str, str]) -> Runner:
    from dagengine.session import Session

    session = Session({"hive.metastore.warehouse.dir": str(workload.warehouse), **settings})
    session.execute(f"USE {workload.benchmark}")
    return lambda sql: session.execute(sql).frame().rows


def _duckdb(workload: Workload, preloaded: bool) -> Runner:
    import duckdb
    import pyarrow  # noqa: F401  (results come as Arrow, and the import is no part of a query)

    connection = duckdb.connect()
    connection.execute("SET parquet_metadata_cache = true")
    for name, folder in workload.tables.items():
        source = f"read_parquet('{folder}/[!._]*')"
        if workload.file_format == "text":
            source = _duckdb_text(workload, name, f"{folder}/[!._]*")
        connection.execute(f"CREATE {'TABLE' if preloaded else 'VIEW'} {name} AS SELECT * FROM {source}")

    def run(sql: str) -> Callable[[], Rows]:
        table = connection.sql(sql).to_arrow_table()
        return lambda: list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    return run


def _duckdb_text(workload: Workload, table: str, files: str) -> str:
    import duckdb

    parquet = Workload(workload.benchmark, workload.scale).tables[table]
    columns = {row[0]: row[1] for row in duckdb.sql(f"DESCRIBE FROM read_parquet('{parquet}/[!._]*')").fetchall()}
    return (
        f"read_csv('{files}', delim='|', header=false, quote='', nullstr='\\N', auto_detect=false, columns={columns})"
    )


def _polars(workload: Workload, preloaded: bool) -> Runner:
    import polars as pl

    frames = {name: pl.scan_parquet(sorted(folder.glob("[!._]*"))) for name, folder in workload.tables.items()}
    context = pl.SQLContext({name: frame.collect().lazy() for name, frame in frames.items()} if preloaded else frames)
    return lambda sql: context.execute(sql).collect().rows


def _serve(name: str, workload: Workload, pipe: Connection) -> None:
    if name in SETTINGS:
        run = _dagengine(workload, SETTINGS[name])
    else:
        run = (_duckdb if name.startswith("duckdb") else _polars)(workload, name.endswith("preloaded"))
    pipe.send(None)
    while sql := pipe.recv():
        began, cpu_began = perf_counter(), process_time()
        try:
            rows = run(sql)
            spent = perf_counter() - began, process_time() - cpu_began
            pipe.send(Timing(*spent, rows(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024))
        except BaseException as error:  # a Polars panic is no Exception
            pipe.send(EngineError(f"{name}: {error}"))


class Engine:
    def __init__(self, name: str, workload: Workload, timeout: float = 300) -> None:
        self._hive, self._timeout = name in SETTINGS, timeout
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(name, workload, far_end), daemon=True)
        self._process.start()
        far_end.close()
        self._pipe.recv()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate() if self._pipe.poll() else self._pipe.send(None)
        self._process.join(5)
        self._process.kill()

    def run(self, sql: str) -> Timing:
        self._pipe.send(in_hiveql(sql) if self._hive else sql)
        if not self._pipe.poll(self._timeout):
            raise TimeoutError(f"No answer in {self._timeout:g} seconds")
        if isinstance(answer := self._pipe.recv(), EngineError):
            raise answer
        return answer
