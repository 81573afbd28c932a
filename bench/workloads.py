"""TPC data and query texts, made on first use under bench/data."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import sqlglot
from sqlglot import exp

DATA = Path(os.environ.get("DAGENGINE_BENCH_DATA", Path(__file__).parent / "data")).resolve()

# The extensions that hold the standard's texts need an older DuckDB than the peer, so they get a folder of their own.
_QUERY_PACKAGES = ["duckdb==1.5.5", "duckdb-extension-tpch==1.5.5", "duckdb-extension-tpcds==1.5.5"]
_DUMP_QUERIES = """
import duckdb, glob, json, sys
connection, texts = duckdb.connect(), {}
for name in ("tpch", "tpcds"):
    connection.load_extension(glob.glob(f"{sys.argv[1]}/**/{name}.duckdb_extension", recursive=True)[0])
    texts[name] = dict(connection.execute(f"SELECT * FROM {name}_queries()").fetchall())
print(json.dumps(texts))
"""


@dataclass(frozen=True)
class Workload:
    benchmark: str  # tpch or tpcds
    scale: float
    file_format: str = "parquet"

    @property
    def warehouse(self) -> Path:
        return DATA / f"{self.benchmark}-{self.scale:g}-{self.file_format}"

    @property
    def tables(self) -> dict[str, Path]:
        """Each table's directory. The peers read the very files that dagengine does."""
        return {path.name: path for path in sorted((self.warehouse / f"{self.benchmark}.db").glob("[a-z]*"))}

    def generate(self) -> None:
        if not (done := self.warehouse / ".generated").exists():
            options = [f"--scale={self.scale:g}", f"--format={self.file_format}", f"--database={self.benchmark}"]
            options += ["--replace", "--hiveconf", f"hive.metastore.warehouse.dir={self.warehouse}"]
            subprocess.run([sys.executable, "-m", "dagengine", "load", self.benchmark, *options], check=True)
            done.touch()

    def warm(self) -> None:
        """Read the files into the system's cache, or whichever engine goes first would wait for the disk."""
        block = bytearray(1 << 20)
        for path in (path for folder in self.tables.values() for path in folder.iterdir() if path.is_file()):
            with path.open("rb", buffering=0) as file:
                while file.readinto(block):
                    pass

    def queries(self) -> dict[int, str]:
        """The queries in standard SQL, by number."""
        if not (path := DATA / "queries.json").exists():
            with tempfile.TemporaryDirectory() as folder:
                install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, *_QUERY_PACKAGES]
                subprocess.run(install, check=True)
                command = [sys.executable, "-c", _DUMP_QUERIES, folder]
                texts = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder})
            DATA.mkdir(parents=True, exist_ok=True)
            path.write_bytes(texts)
        return {int(number): text for number, text in json.loads(path.read_text())[self.benchmark].items()}


def in_hiveql(sql: str) -> str:
    """Spell a query as Hive needs it: quotes, NULL order, named subqueries, date_add, no alias in GROUP BY."""
    tree = sqlglot.parse_one(sql, read="duckdb")
    for select in tree.find_all(exp.Select):
        aliases = {item.alias.lower(): item.this for item in select.expressions if isinstance(item, exp.Alias)}
        for key in select.args["group"].expressions if select.args.get("group") else ():
            if isinstance(key, exp.Column) and not key.table and key.name.lower() in aliases:
                key.replace(aliases[key.name.lower()].copy())
    for total in tree.find_all(exp.Add):
        if isinstance(total.this, exp.Column) and total.this.name.endswith("_date") and total.expression.is_int:
            total.replace(exp.Anonymous(this="date_add", expressions=[total.this, total.expression]))
    for number, subquery in enumerate(tree.find_all(exp.Subquery)):
        if isinstance(subquery.parent, exp.From | exp.Join) and not subquery.alias:
            subquery.set("alias", exp.TableAlias(this=exp.to_identifier(f"unnamed{number}")))
    return tree.sql(dialect="hive")
