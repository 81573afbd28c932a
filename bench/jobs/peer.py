"""Runs a script in DuckDB or Polars, and prints rows and progress as `dagengine -f` does.

Its whole process is timed, so it imports nothing but the engine.
"""

import json
import sys


def _duckdb(database, read_only):
    import duckdb

    connection = duckdb.connect(database, read_only=read_only)
    connection.execute("SET enable_progress_bar = false")
    return lambda sql: connection.execute(sql).fetchall()


def _polars(files, preloaded):
    import polars as pl

    frames = {name: pl.scan_parquet(paths) for name, paths in files.items()}
    context = pl.SQLContext({name: frame.collect().lazy() for name, frame in frames.items()} if preloaded else frames)
    return lambda sql: context.execute(sql).collect().rows() if sql else []


def main():
    with open(sys.argv[1], encoding="utf-8") as file:
        script = json.load(file)
    run = {"duckdb": _duckdb, "polars": _polars}[script["engine"]](**script["options"])
    for sql, gives_rows in script["statements"]:
        rows = run(sql)
        rows = rows if gives_rows else []
        sys.stdout.writelines("\t".join(["NULL" if v is None else str(v) for v in row]) + "\n" for row in rows)
        print(f"Time taken, Fetched: {len(rows)} row(s)", file=sys.stderr, flush=True)


if __name__ == "__main__":
    main()
