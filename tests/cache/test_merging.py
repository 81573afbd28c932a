"""Random changes to a table of many types, each followed by scans of random partitions, with and without the cache."""

import random
from decimal import Decimal

import pytest

from planner.tuning import Tuning
from tests.cache.support import read, restart

COLUMNS = {
    "BIGINT": [0, 7, -(2**31), 2**31 - 1, 2**31, 2**63 - 1, -(2**63) + 1],
    "DECIMAL(18,2)": [Decimal("0.01"), Decimal("-21474836.48"), Decimal("9999999999999999.99")],
    "DECIMAL(38,2)": [Decimal("1.50"), Decimal("-30000000.25"), Decimal("9" * 30 + ".99")],
    "STRING": ["", "é", "a string too long to be held inline", *(f"s{n}" for n in range(200))],
    "DATE": ["1900-01-01", "2020-02-29", "9999-12-31"],
    "TIMESTAMP": ["2020-01-01 00:00:00", "1999-12-31 23:59:59.123456"],
    "DOUBLE": [0.5, -1e300],
    "VARCHAR(3)": ["x", "yz"],
}
NAMES = [f"c{n}" for n in range(len(COLUMNS))]


def rows(chance):
    """Each file has its own few values, so that files differ in their ranges, widths and dictionaries."""
    pools = [
        chance.sample([None, None, *values], min(chance.choice([1, 2, 150]), len(values)))
        for values in COLUMNS.values()
    ]
    texts = ([chance.choice(pool) for pool in pools] for _ in range(chance.choice([1, 3, 120])))
    listed = ", ".join(f"({', '.join('NULL' if each is None else repr(str(each)) for each in row)})" for row in texts)
    return f"VALUES {listed}"


@pytest.mark.parametrize(("seed", "stored"), [(0, "PARQUET"), (1, "ORC"), (3, "TEXTFILE")])
def test_the_cache_gives_what_the_files_do(session, hive, seed, stored):
    chance = random.Random(seed)
    session.settings.tuning = Tuning(
        dictionary_max_entries=1000 if seed % 2 else 20,
        dictionary_sample_rows=4,
        dictionary_sample_share=0.75,
        exact_distinct_max_rows=2,
        small_table_bytes=0,
        cached_scan_min_rows=0,
    )
    columns = ", ".join(f"{name} {kind}" for name, kind in zip(NAMES, COLUMNS, strict=True))
    hive(f"CREATE TABLE t ({columns}) PARTITIONED BY (p STRING) STORED AS {stored}; SET dagengine.cache.after.reads=0")
    for _ in range(9):
        change = chance.choice(["INTO"] * 4 + ["OVERWRITE"])
        hive(f"INSERT {change} TABLE t PARTITION (p = '{(day := chance.randrange(6))}') {rows(chance)}")
        days = f"p IN {tuple(map(str, (day, *chance.sample(range(6), chance.randint(1, 6)))))}"
        name = chance.choice([*NAMES, "p"])
        for sql in (
            f"SELECT *, count(*) FROM t WHERE {days} GROUP BY {', '.join(NAMES)}, p",
            f"SELECT min({name}), max({name}), count(DISTINCT {name}), sum(c1), count(if(c3 < 's1', 1, NULL)) FROM t",
            f"SELECT a.p, count(*), sum(b.c1) FROM t a JOIN t b ON a.{name} = b.{name} WHERE a.{days} GROUP BY a.p",
        ):
            hive("SET dagengine.cache.size=0")
            expected = sorted(read(session, sql)[0], key=repr)
            restart()
            hive("RESET dagengine.cache.size")
            found, reads_files = read(session, sql)
            assert (sorted(found, key=repr), reads_files) == (expected, False), sql
