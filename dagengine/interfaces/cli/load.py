"""`dagengine load`."""

import sys
from argparse import ArgumentParser, Namespace

from dagengine.interfaces.cli.options import session_settings
from dagengine.session import Session
from dagengine.tools.tpc import BENCHMARKS, FORMATS, load_benchmark


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "The tables go in the database that --database names, by default tpch or tpcds."
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("--scale", type=float, default=1.0, metavar="N", help="roughly gigabytes of text (default: 1)")
    parser.add_argument("--format", choices=FORMATS, default="parquet", help="of the tables (default: parquet)")
    parser.add_argument("--replace", action="store_true", help="replace tables that exist already")


def run(options: Namespace) -> None:
    database = options.database or options.benchmark
    with Session(session_settings(options), dict(options.hivevar)) as session:
        loading = load_benchmark(session, options.benchmark, options.scale, options.format, database, options.replace)
        for table, rows in loading:
            print(f"{database}.{table}\t{rows}", flush=True)
    print(f"Loaded. Query it with: dagengine --database {database}", file=sys.stderr)
