"""The engines under test. Each runs in a process of its own, so that none shares a heap or threads with another."""

import multiprocessing
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple, Self

from bench.workloads import DATA, Workload, in_hiveql

Rows = list[tuple[Any, ...]]
Runner = Callable[[str], Callable[[], Rows]]  # runs a query to its last row; what it returns converts them, untimed

SETTINGS: dict[str, dict[str, str]] = {
    "tez": {},
    "tez-uncached": {"dagengine.cache.size": "0"},
    "mr-uncached": {"dagengine.cache.size": "0", "hive.execution.engine": "mr"},
}
MANY_TASKS = {"mapreduce.job.reduces": "8", "mapreduce.input.fileinputformat.split.maxsize": "32m"}
SETTINGS |= {f"{name}-many": SETTINGS[f"{name}-uncached"] | MANY_TASKS for name in ("tez", "mr")}
SETTINGS |= {"dask": {"dagengine.executor": "dask"}}
SETTINGS |= {"dask-uncached": SETTINGS["dask"] | SETTINGS["tez-uncached"]}
LIMITS = {"128m": 128, "512m": 512, "1g": 1024, "2g": 2048}  # of memory, in MiB
SETTINGS |= {f"tez-{name}": {"dagengine.memory.limit": name} for name in LIMITS}
PEERS = ("duckdb", "polars", "duckdb-preloaded", "polars-preloaded", "spark", *(f"duckdb-{n}" for n in LIMITS))
_SPARK = "pyspark==3.5.10"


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


def _duckdb(workload: Workload, preloaded: bool, limit: int = 0) -> Runner:
    import duckdb
    import pyarrow  # noqa: F401  (results come as Arrow, and the import is no part of a query)

    connection = duckdb.connect()
    connection.execute("SET parquet_metadata_cache = true")
    if limit:
        connection.execute(f"SET memory_limit = '{limit}MiB'; SET temp_directory = '{DATA / 'duckdb-spill'}'")
    for name, folder in workload.tables.items():
        source = f"read_parquet('{folder}/[!._]*')"
        if workload.file_format == "text":
            source = _duckdb_text(workload, name, f"{folder}/[!._]*")
        connection.execute(f"CREATE {'TABLE' if preloaded else 'VIEW'} {name} AS SELECT * FROM {source}")

    def run(sql: str) -> Callable[[], Rows]:
        if (relation := connection.sql(sql)) is None:  # a statement that gives no rows
            return list
        table = relation.to_arrow_table()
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


def _spark(workload: Workload) -> Runner:
    """Local Spark, which needs Java. Its processor time and memory are the JVM's, and so are not measured."""
    if not (folder := DATA / _SPARK.replace("==", "-")).exists():
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, _SPARK], check=True)
    sys.path.insert(0, str(folder))
    os.environ |= {"SPARK_HOME": str(folder / "pyspark"), "SPARK_LOCAL_IP": "127.0.0.1"}
    os.environ["SPARK_LOCAL_HOSTNAME"] = "localhost"
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[*]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": str(2 * (os.cpu_count() or 1)),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
    }
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    for name, table in workload.tables.items():
        spark.read.format(workload.file_format).load(str(table)).createTempView(name)

    def run(sql: str) -> Callable[[], Rows]:
        rows = spark.sql(sql).collect()
        return lambda: list(map(tuple, rows))

    return run


def _peak_bytes() -> int:
    """Of this process and any Dask workers, added up."""
    statuses = [Path(f"/proc/{child.pid}/status").read_text() for child in multiprocessing.active_children()]
    workers = sum(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + workers) * 1024


def _serve(name: str, workload: Workload, pipe: Connection) -> None:
    if name in SETTINGS:
        run = _dagengine(workload, SETTINGS[name])
    elif limit := LIMITS.get(name.removeprefix("duckdb-")):
        run = _duckdb(workload, False, limit)
    elif name == "spark":
        run = _spark(workload)
    else:
        run = (_duckdb if name.startswith("duckdb") else _polars)(workload, name.endswith("preloaded"))
    pipe.send(None)
    while sql := pipe.recv():
        began, cpu_began = perf_counter(), process_time()
        try:
            rows = run(sql)
            spent = perf_counter() - began, process_time() - cpu_began
            pipe.send(Timing(*spent, rows(), _peak_bytes()))
        except BaseException as error:  # a Polars panic is no Exception
            pipe.send(EngineError(f"{name}: {error}"))


class Engine:
    def __init__(self, name: str, workload: Workload, timeout: float = 300) -> None:
        self._timeout = timeout
        self._translate = in_hiveql if name in SETTINGS or name == "spark" else str
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(name, workload, far_end)
        )  # a daemon could start no cluster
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
        """Run a query in standard SQL."""
        return self.run_as_written(self._translate(sql))

    def run_as_written(self, sql: str) -> Timing:
        self._pipe.send(sql)
        if not self._pipe.poll(self._timeout):
            raise TimeoutError(f"No answer in {self._timeout:g} seconds")
        if isinstance(answer := self._pipe.recv(), EngineError):
            raise answer
        return answer
