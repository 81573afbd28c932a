"""What a job is: the tables that it reads and writes, and its statements."""

import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb

RUNS = 4
_TWO_SPELLINGS = re.compile(r"<<(.*?)~~(.*?)>>", re.DOTALL)


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, str]  # types that Hive and DuckDB both know; the partition column is not among them
    source: Path | None = None  # None for a table that starts empty
    file_format: str = "parquet"  # or orc, text or json
    by_day: bool = False  # partitioned by `day DATE`


@dataclass(frozen=True)
class Write:
    """Where a statement's rows go. With no days they replace the whole table, and otherwise those days."""

    table: str
    days: tuple[str, str] | None = None  # the first and the last
    append: bool = False  # add the rows to one day; the query then gives no `day` column


@dataclass(frozen=True)
class Statement:
    name: str
    kind: str
    hiveql: str
    standard: str  # for DuckDB and Polars
    write: Write | None = None


@dataclass(frozen=True)
class Job:
    name: str
    folder: Path  # of its generated data
    tables: Sequence[Table]
    runs: Sequence[Sequence[Statement]]  # the same statements each time, with other literals

    @property
    def written(self) -> list[Table]:
        names = {statement.write.table for statement in self.runs[0] if statement.write}
        return [table for table in self.tables if table.name in names]


def statement(name: str, kind: str, sql: str, write: Write | None = None) -> Statement:
    """Make a statement from one text, in which `<<HiveQL ~~ standard SQL>>` marks what is spelt in two ways."""
    sql = " ".join(sql.split())
    return Statement(name, kind, _TWO_SPELLINGS.sub(r"\1", sql), _TWO_SPELLINGS.sub(r"\2", sql), write)


def numbered(queries: Sequence[tuple[str, str]], held_out: bool) -> list[Statement]:
    """Number queries from 1, and give one part of them. Every third is held out."""
    return [statement(str(n), *query) for n, query in enumerate(queries, 1) if (n % 3 == 0) == held_out]


def make_once(path: Path, make: Callable[[Path], object]) -> Path:
    """Make a file or folder unless it is there. An interrupted attempt leaves nothing under its name."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            make(Path(scratch, path.name))
            Path(scratch, path.name).rename(path)
    return path


def random_rows(count: int, seed: int) -> str:
    """DuckDB's SQL for rows with a number `r` and three independent, repeatable random integers `a`, `b` and `c`."""
    draws = ", ".join(f"(hash(hash(range * 3 + {n}) // 2 + {seed}) >> 8)::BIGINT AS {x}" for n, x in enumerate("abc"))
    return f"(SELECT range AS r, {draws} FROM range({count}))"


def skewed(draw: str, values: int) -> str:
    """DuckDB's SQL for an integer below `values`, of which the small ones are the commonest."""
    return f"floor(pow({draw} % 1000003 / 1000003, 3) * {values})::INT"


def parquet_table(name: str, source: Path, by_day: bool = False) -> Table:
    file = next(path for path in source.rglob("[!._]*") if path.is_file())
    described = duckdb.sql(f"DESCRIBE FROM read_parquet({quoted(file)}, hive_partitioning = false)").fetchall()
    columns = {column: {"VARCHAR": "STRING", "INTEGER": "INT"}.get(kind, kind) for column, kind, *_ in described}
    return Table(name, columns, source, by_day=by_day)


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
