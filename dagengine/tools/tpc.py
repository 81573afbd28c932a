"""Fills a database with the TPC-H or TPC-DS tables, as `tpcgen-cli` generates them."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from dagengine.errors import ExecutionError
from dagengine.session import Session
from formats.python.frames import hive_type_of
from planner.errors import SemanticError
from planner.explain.expressions import quoted
from planner.hiveql.names import quote_name

BENCHMARKS = ("tpch", "tpcds")
FORMATS = {
    "text": "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' STORED AS TEXTFILE",
    "orc": "STORED AS ORC",
    "parquet": "STORED AS PARQUET",
}
SMALLEST_SCALE, LARGEST_SCALE = 0.001, 100_000
_BYTES_PER_SCALE = 400e6  # of the generated Parquet files


def load_benchmark(
    session: Session, benchmark: str, scale: float, file_format: str, database: str, replace: bool = False
) -> Iterator[tuple[str, int]]:
    """Yield each table's name and row count as it is loaded."""
    if not SMALLEST_SCALE <= scale <= LARGEST_SCALE:
        raise SemanticError(f"The scale must be from {SMALLEST_SCALE} to {LARGEST_SCALE}, not {scale:g}.")
    generator = _generator()
    existing = session.warehouse.table_names(database.lower())
    if existing and not replace:
        raise SemanticError(f"The database {database} has tables already. Pass --replace, or name another --database.")
    scratch = Path(session.warehouse.scratch_directory())
    if shutil.disk_usage(scratch).free < 2 * scale * _BYTES_PER_SCALE:
        raise ExecutionError(
            f"Scale {scale:g} needs at least {2 * scale * _BYTES_PER_SCALE / 1e9:.1f} GB of free disk."
        )
    session.execute(f"CREATE DATABASE IF NOT EXISTS {quote_name(database)}")
    command = [generator, benchmark, "parquet", f"--scale-factor={scale:g}", f"--output-dir={scratch}", "--quiet"]
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise ExecutionError(f"tpcgen-cli failed: {done.stderr.strip()}")
    for path in sorted(scratch.glob("*.parquet")):
        if path.stem != "dbgen_version":  # describes the generator's run, and no query reads it
            rows = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
            _load_table(session, path, quote_name(database), file_format)
            yield path.stem, rows
        path.unlink()


def _generator() -> str:
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if not (program := shutil.which("tpcgen-cli", path=folders)):
        raise ExecutionError("Generating TPC data needs tpcgen-cli. Install it with: pip install 'dagengine[tpc]'")
    return program


def _load_table(session: Session, path: Path, database: str, file_format: str) -> None:
    columns = ", ".join(f"`{name}` {hive_type_of(dtype)}" for name, dtype in pl.read_parquet_schema(path).items())
    table, staged = f"{database}.`{path.stem}`", f"{database}.`generated_{path.stem}`"
    session.execute(f"DROP TABLE IF EXISTS {table}")
    if file_format == "parquet":
        session.execute(f"CREATE TABLE {table} ({columns}) {FORMATS[file_format]}")
        session.execute(f"LOAD DATA LOCAL INPATH {quoted(str(path))} INTO TABLE {table}")
        return
    session.execute(f"CREATE TEMPORARY TABLE {staged} ({columns}) STORED AS PARQUET")
    session.execute(f"LOAD DATA LOCAL INPATH {quoted(str(path))} INTO TABLE {staged}")
    session.execute(f"CREATE TABLE {table} {FORMATS[file_format]} AS SELECT * FROM {staged}")
    session.execute(f"DROP TABLE {staged} PURGE")
