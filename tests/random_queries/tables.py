"""Small tables with few distinct values and many NULLs, so that keys match, repeat and go missing."""

import random

TYPES = {
    "int": "INT",
    "bigint": "BIGINT",
    "decimal": "DECIMAL(6,2)",
    "double": "DOUBLE",
    "string": "STRING",
    "date": "DATE",
}
COLUMNS = {
    "i": "int",
    "j": "int",
    "b": "bigint",
    "d": "decimal",
    "f": "double",
    "dt": "date",
    "s": "string",
    "p": "int",
}
# The doubles have short binary fractions, so that their sums do not depend on the order of the rows.
LITERALS = {
    "int": ("1", "0", "2", "3", "5", "-1"),
    "bigint": tuple(f"CAST({value} AS BIGINT)" for value in (1, 2, 2**31, 2**32 + 1, -(2**33))),
    "decimal": ("1.00", "0.25", "2.00", "10.10", "-3.75"),
    "double": tuple(f"CAST({value} AS DOUBLE)" for value in ("1", "0.5", "2", "7.25", "-1.5")),
    "string": ("'a'", "'b'", "''", "'ab'", "'B'", "'é'"),
    "date": ("DATE '2020-01-01'", "DATE '2020-02-29'", "DATE '1999-12-31'"),
}
TABLES = {"t1": ("TEXTFILE", 9), "t2": ("ORC", 12), "t3": ("PARQUET", 14), "single": ("PARQUET", 1), "bare": ("ORC", 0)}
PARTITIONED = "t3"


def statements(for_hive):
    """Create and fill the tables, each by two inserts so that it has several files."""
    draw = random.Random(0)
    columns = [f"{name} {TYPES[kind]}" for name, kind in COLUMNS.items()]
    for table, (stored_as, size) in TABLES.items():
        partitioned = for_hive and table == PARTITIONED
        layout = (
            f"({', '.join(columns[:-1])}) PARTITIONED BY ({columns[-1]})" if partitioned else f"({', '.join(columns)})"
        )
        yield f"CREATE TABLE {table} {layout}" + (f" STORED AS {stored_as}" if for_hive else "")
        rows = [", ".join(_value(draw, kind) for kind in COLUMNS.values()) for _ in range(size)]
        for half in filter(None, (rows[: size // 2], rows[size // 2 :])):
            yield f"INSERT INTO {table} {'PARTITION (p) ' * partitioned}VALUES ({'), ('.join(half)})"


def _value(draw, kind):
    return f"CAST(NULL AS {TYPES[kind]})" if draw.random() < 0.2 else draw.choice(LITERALS[kind])
