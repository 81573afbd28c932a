"""Times reading and writing each file format at two sizes, ten times apart, and prints a Markdown table.

python -m bench.formats --rows 300000 [--hive 'COMMAND']
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

import polars as pl
import pyarrow.orc

from formats import registry, types
from formats.interface import WriteOptions
from formats.layout import list_files
from formats.read import make_splits, read_splits
from formats.table import Partition, Table
from formats.types import Field
from formats.write import write_file

COLUMNS = (
    Field("id", types.BIGINT),
    Field("quantity", types.INT),
    Field("ratio", types.DOUBLE),
    Field("price", types.DecimalType(12, 2)),
    Field("day", types.DATE),
    Field("city", types.STRING),
    Field("note", types.STRING),
)
FORMATS = {
    "text": registry.TEXT,
    "Parquet": registry.PARQUET,
    "ORC": registry.ORC,
    "ORC, Snappy": replace(registry.ORC, properties={"orc.compress": "snappy"}),
    "ORC, Zstandard": replace(registry.ORC, properties={"orc.compress": "zstd"}),
    "ORC, uncompressed": replace(registry.ORC, properties={"orc.compress": "none"}),
    "OpenCSVSerde": replace(registry.TEXT, serde=registry.OPEN_CSV_SERDE),
    "JsonSerDe": replace(registry.JSON, serde="org.apache.hive.hcatalog.data.JsonSerDe"),
    "Avro": registry.AVRO,
    "SequenceFile": registry.SEQUENCEFILE,
    "RCFile": registry.RCFILE,
}
Times = tuple[list[float], list[float]]  # to read and to write, in seconds
Work = Callable[[], object]


def make_rows(count: int) -> pl.DataFrame:
    number = pl.int_range(count)
    noise = (number * 2_654_435_761) % 1_000_003
    return pl.select(
        id=number,
        quantity=pl.when(noise % 23 > 0).then(noise % 50).cast(pl.Int32),
        ratio=noise / 1024,
        price=noise.cast(pl.Int128).reinterpret(dtype=pl.Decimal(38, 2)),
        day=(noise % 3000 + 15_000).cast(pl.Int32).cast(pl.Date),
        city=pl.when(noise % 19 > 0).then(pl.format("city {}", noise % 200)),
        note=pl.format("order {} was sent to depot {}", noise, number % 977),
    )


def best(works: Sequence[Work], runs: int, seconds: float = 0) -> list[float]:
    """Give each one's least time. They take turns, so that a busy spell slows them alike."""
    times, end = [inf] * len(works), time.perf_counter() + seconds
    while runs > 0 or time.perf_counter() < end:
        runs -= 1
        for place, work in enumerate(works):
            start = time.perf_counter()
            work()
            times[place] = min(times[place], time.perf_counter() - start)
    return times


def read(table: Table) -> pl.DataFrame:
    partition = Partition((), table.location, table.columns, table.storage)
    splits = make_splits(table, partition, list_files(table.location), 4 << 30)
    return read_splits(table, splits, [column.name for column in table.columns]).collect()


def arrow_by_stripes(path: str) -> object:
    """Arrow's ORC reader uses one core, even through `pyarrow.dataset`, so threads share out the stripes or columns."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        stripes = range(pyarrow.orc.ORCFile(path).nstripes)
        return list(pool.map(lambda stripe: pyarrow.orc.ORCFile(path).read_stripe(stripe), stripes))


def arrow_by_columns(path: str) -> object:
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        dearest_first = reversed(COLUMNS)
        return list(pool.map(lambda column: pyarrow.orc.ORCFile(path).read([column.name]), dearest_first))


def library(name: str, rows: pl.DataFrame, path: str, scratch: str) -> tuple[list[Work], list[Work]]:
    """Give the ways in which Polars, or Arrow for ORC, reads the file that we wrote and writes one like it."""
    if name == "text":
        options = {"separator": "\x01", "quote_char": None, "null_values": "\\N"}
        scan = pl.scan_csv(path, has_header=False, schema=rows.schema, **options)
        return [scan.collect], [partial(rows.write_csv, scratch, quote_style="never", null_value="\\N")]
    if name == "Parquet":
        return [lambda: pl.scan_parquet(path).collect()], [partial(rows.write_parquet, scratch, compression="snappy")]
    if name.startswith("ORC"):
        codec = pyarrow.orc.ORCFile(path).compression
        write = partial(pyarrow.orc.write_table, pyarrow.orc.read_table(path), scratch, compression=codec)
        return [partial(way, path) for way in (arrow_by_stripes, arrow_by_columns)], [write]
    return [], []


def time_hive(command: str, table: Table) -> Times:
    """Take Hive's own times, without its start-up, for a scan of every column and for a copy of the table."""
    storage = table.storage
    definition = (
        f"({', '.join(f'`{each.name}` {each.type}' for each in table.columns)}) ROW FORMAT SERDE '{storage.serde}'"
        f" STORED AS INPUTFORMAT '{storage.input_format}' OUTPUTFORMAT '{storage.output_format}'"
    )
    scan = f"SELECT {', '.join(f'max(`{column.name}`)' for column in table.columns)} FROM source;"
    script = (
        f"CREATE EXTERNAL TABLE source {definition} LOCATION '{table.location}'; CREATE TABLE target {definition};"
        f"{scan} {scan} INSERT OVERWRITE TABLE target SELECT * FROM source;"
    )
    with tempfile.TemporaryDirectory() as warehouse:
        arguments = [*shlex.split(command), "--hiveconf", f"hive.metastore.warehouse.dir={warehouse}", "-e", script]
        done = subprocess.run(arguments, capture_output=True, text=True, cwd=warehouse)
    taken = [float(each) for each in re.findall(r"Time taken: ([0-9.]+) seconds", done.stderr)]
    if done.returncode or len(taken) < 5:
        print(f"Hive could not run {storage.serde}: {done.stderr.strip()[-200:]}", file=sys.stderr)
        return [], []
    return [min(taken[-3:-1])], [taken[-1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=300_000, help="the smaller size")
    parser.add_argument("--runs", type=int, default=3, help="a write is the best of so many")
    parser.add_argument("--seconds", type=float, default=8, help="a read is the best of as many as fit in this time")
    parser.add_argument("--hive", metavar="COMMAND", help="a Hive CLI to time as well")
    parser.add_argument("--only", nargs="+", choices=FORMATS, default=list(FORMATS), metavar="FORMAT")
    options = parser.parse_args()

    print("| Format | Rows | MB | Read, ms | Peer | Times as long | Hive | Write, ms | Peer | Hive, with the read |")
    print("| --- |" + " ---: |" * 9)
    for name in options.only:
        for count in (options.rows, options.rows * 10):
            with tempfile.TemporaryDirectory() as directory:
                table = Table("bench", "rows", COLUMNS, location=directory, storage=FORMATS[name])
                rows, path = make_rows(count), f"{directory}/000000_0"
                if name == "OpenCSVSerde":  # which has no spelling for NULL
                    rows = rows.fill_null(strategy="zero")
                write = partial(write_file, [rows], path, COLUMNS, table.storage, {}, WriteOptions())
                write()
                if not read(table).equals(rows):
                    raise SystemExit(f"{name} did not read back what it wrote.")
                readers, writers = library(name, rows, path, f"{directory}/.scratch")
                reading, *peer_reading = best([partial(read, table), *readers], options.runs, options.seconds)
                writing, *peer_writing = best([write, *writers], options.runs)
                hive = time_hive(options.hive, table) if options.hive else ([], [])
                times = ([reading], peer_reading, hive[0], [writing], peer_writing, hive[1])
                cells = [" or ".join(f"{each * 1000:,.0f}" for each in cell) for cell in times]
                cells.insert(2, f"{reading / min(peer_reading):.2f}" if peer_reading else "")
                size = Path(path).stat().st_size / 1e6
                print(f"| {name} | {count:,} | {size:.1f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
