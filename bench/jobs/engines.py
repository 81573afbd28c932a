"""Sets a job up for each engine in a folder of its own, and spells its scripts. Nothing here is timed."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb

from bench.jobs.job import Job, Statement, Table, make_once, quoted

_STORED_AS = {
    "parquet": "STORED AS PARQUET",
    "orc": "STORED AS ORC",
    "text": r"ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t'",
    "json": "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe'",
}


class Engine:
    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder = job, folder
        self.tables = {table.name: table for table in job.tables}
        self.environment = {"XDG_CACHE_HOME": str(folder / "cache")}
        folder.mkdir(parents=True)

    def command(self, name: str, statements: Sequence[Statement]) -> list[str]:
        """Write a script, and give the command that runs it. One statement comes first, to mark the end of start-up."""
        raise NotImplementedError

    def location(self, table: Table) -> Path:
        """All engines read the same files, but each has its own copy of a table that the job writes."""
        return table.source if table.source and table not in self.job.written else self.folder / "tables" / table.name

    def file_format(self, table: Table) -> str | None:
        """The format in which the engine writes a table, or None if it writes no files that others can read."""
        return None

    def _copy_written_tables(self) -> None:
        for table in self.job.written:
            if table.source:
                shutil.copytree(table.source, self.location(table))
            else:
                self.location(table).mkdir(parents=True)

    def _peer(self, name: str, engine: str, options: dict[str, object], script: list[tuple[str, bool]]) -> list[str]:
        path = self.folder / f"{name}.json"
        path.write_text(json.dumps({"engine": engine, "options": options, "statements": script}, indent=1))
        return [sys.executable, str(Path(__file__).with_name("peer.py")), str(path)]


class Dagengine(Engine):
    def __init__(self, job: Job, folder: Path, settings: Sequence[str] = ()) -> None:
        super().__init__(job, folder)
        self._copy_written_tables()
        (folder / "config").mkdir()
        self._program = [sys.executable, "-m", "dagengine", "--config", str(folder / "config")]
        for setting in (
            f"hive.metastore.warehouse.dir={folder / 'warehouse'}",
            "hive.exec.dynamic.partition.mode=nonstrict",
            "hive.exec.orc.default.compress=SNAPPY",
            "hive.local.time.zone=UTC",
            *settings,
        ):
            self._program += ["--hiveconf", setting]
        tables = [table for table in job.tables if table.source or table in job.written]
        # Whatever declaring the tables caches must not help the first run.
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / "setup-cache")}
        command = self._script("setup", [self._declare(table) for table in tables])
        subprocess.run([*command, "-S"], env=environment, stdout=subprocess.DEVNULL, check=True)

    def file_format(self, table: Table) -> str:
        return table.file_format

    def command(self, name: str, statements: Sequence[Statement]) -> list[str]:
        return self._script(name, ["USE default", *(f"-- {s.name}: {s.kind}\n{self._spell(s)}" for s in statements)])

    def _script(self, name: str, statements: Sequence[str]) -> list[str]:
        (path := self.folder / f"{name}.hql").write_text("".join(f"{sql};\n" for sql in statements), encoding="utf-8")
        return [*self._program, "-f", str(path)]

    def _declare(self, table: Table) -> str:
        columns = ", ".join(f"`{name}` {kind}" for name, kind in table.columns.items())
        sql = f"CREATE {'' if table in self.job.written else 'EXTERNAL '}TABLE {table.name} ({columns})"
        sql += " PARTITIONED BY (day DATE)" * table.by_day
        sql += f" {_STORED_AS[table.file_format]} LOCATION {str(self.location(table))!r}"
        return sql + f";\nMSCK REPAIR TABLE {table.name}" * table.by_day

    @staticmethod
    def _spell(statement: Statement) -> str:
        if not (write := statement.write):
            return statement.hiveql
        if write.append:
            return f"INSERT INTO {write.table} PARTITION (day = '{write.days[0]}') {statement.hiveql}"
        return f"INSERT OVERWRITE TABLE {write.table}{' PARTITION (day)' if write.days else ''} {statement.hiveql}"


class DuckDBOnFiles(Engine):
    """Its views are declared beforehand, as our tables are. It has no ORC, so it uses Parquet for those tables."""

    def __init__(self, job: Job, folder: Path) -> None:
        super().__init__(job, folder)
        self._copy_written_tables()
        self._database = str(folder / "views.duckdb")
        with duckdb.connect(self._database) as connection:
            for table in job.tables:
                if table.source:
                    connection.execute(self._view(table))

    def file_format(self, table: Table) -> str:
        return "parquet"

    def command(self, name: str, statements: Sequence[Statement]) -> list[str]:
        script = [("SET parquet_metadata_cache = true", False), *((self._spell(s), not s.write) for s in statements)]
        return self._peer(name, "duckdb", {"database": self._database, "read_only": True}, script)

    def _view(self, table: Table, kind: str = "VIEW") -> str:
        return f"CREATE OR REPLACE {kind} {table.name} AS FROM {_scan(table, self.location(table))}"

    def _spell(self, statement: Statement) -> str:
        if not (write := statement.write):
            return statement.standard
        table = self.tables[write.table]
        target, options = self.location(table), "FORMAT parquet, COMPRESSION snappy"
        columns = table.columns | ({"day": "DATE"} if write.days and not write.append else {})
        if write.append:
            columns, day = table.columns, f", DATE '{write.days[0]}' AS day"
            options += ", PARTITION_BY (day), APPEND"
        elif write.days:
            day, options = "", options + ", PARTITION_BY (day), OVERWRITE_OR_IGNORE"
        else:
            day, target = "", target / "data.parquet"
        typed = ", ".join(f"{name}::{kind} AS {name}" for name, kind in columns.items())
        rows = f"SELECT {typed}{day} FROM ({statement.standard}) AS given({', '.join(columns)})"
        sql = f"COPY ({rows}) TO {quoted(target)} ({options})"
        return sql if table.source else f"{sql}; {self._view(table, 'TEMPORARY VIEW')}"  # a view needs files


class DuckDBOnTables(Engine):
    """Its Parquet inputs are loaded beforehand, and it writes to its own tables. Raw text and JSON stay files."""

    def __init__(self, job: Job, folder: Path, in_memory: bool = False) -> None:
        super().__init__(job, folder)
        self._start = [
            f"CREATE TEMPORARY VIEW {table.name} AS FROM {_scan(table, table.source)}"
            for table in job.tables
            if table.source and table.file_format != "parquet"
        ]
        if in_memory:
            self._database = ":memory:"
            self._start += self._loads()
        else:
            loaded = make_once(job.folder / f"tables-{duckdb.__version__}.duckdb", self._load)
            self._database = str(shutil.copy(loaded, folder) if job.written else loaded)
            warm(Path(self._database))
        self._read_only = not in_memory and not job.written

    def command(self, name: str, statements: Sequence[Statement]) -> list[str]:
        script = [("; ".join(self._start) or "USE main", False), *((self._spell(s), not s.write) for s in statements)]
        return self._peer(name, "duckdb", {"database": self._database, "read_only": self._read_only}, script)

    def _loads(self) -> list[str]:
        loads = []
        for table in self.job.tables:
            if not table.source:
                columns = ", ".join(map(" ".join, table.columns.items())) + ", day DATE" * table.by_day
                loads.append(f"CREATE TABLE {table.name} ({columns})")
            elif table.file_format == "parquet":
                loads.append(f"CREATE TABLE {table.name} AS FROM {_scan(table, table.source)}")
        return loads

    def _load(self, path: Path) -> None:
        with duckdb.connect(path) as connection:
            connection.execute("; ".join(self._loads()))

    @staticmethod
    def _spell(statement: Statement) -> str:
        if not (write := statement.write):
            return statement.standard
        if write.append:
            return f"INSERT INTO {write.table} SELECT *, DATE '{write.days[0]}' FROM ({statement.standard})"
        replaced = " WHERE day BETWEEN '{}' AND '{}'".format(*write.days) if write.days else ""
        return f"DELETE FROM {write.table}{replaced}; INSERT INTO {write.table} {statement.standard}"


class Polars(Engine):
    """Only for jobs that write nothing, since Polars SQL cannot insert into files."""

    def __init__(self, job: Job, folder: Path, preloaded: bool = False) -> None:
        super().__init__(job, folder)
        files = {table.name: sorted(map(str, self.location(table).glob("[!._]*"))) for table in job.tables}
        self._options = {"files": files, "preloaded": preloaded}

    def command(self, name: str, statements: Sequence[Statement]) -> list[str]:
        script = [(statement.standard, True) for statement in statements]
        return self._peer(name, "polars", self._options, [("", False), *script])


def _scan(table: Table, folder: Path) -> str:
    files = quoted(folder / "*" / "[!._]*" if table.by_day else folder / "[!._]*")
    files += ", hive_partitioning = true, hive_types = {'day': DATE}" * table.by_day
    if table.file_format == "text":
        return f"read_csv({files}, columns={table.columns}, delim='\t', header=false, quote='', auto_detect=false)"
    if table.file_format == "json":
        return f"read_json({files}, columns={table.columns}, format='newline_delimited')"
    return f"read_parquet({files})"


def warm(path: Path) -> None:
    """Read a file or folder into the system's cache, or whichever engine goes first would wait for the disk."""
    block = bytearray(1 << 20)
    for each in filter(Path.is_file, [path, *path.rglob("*")]):
        with each.open("rb", buffering=0) as file:
            while file.readinto(block):
                pass
