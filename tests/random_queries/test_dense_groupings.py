"""Groupings that index arrays by their keys give DuckDB's answer, as the keys spread out or stop being dense."""

import random
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dagengine.runtime.kernels.dense_grouping import DenseGrouping
from dagengine.runtime.kernels.dense_table import DenseTable
from dagengine.session import Session
from planner.tuning import Tuning

FILES, ROWS = 6, 300
LONGEST = 2**63 - 1
# Each column's type in Hive and in Arrow, and its value given a random source and the file's number.
COLUMNS = {
    "small": ("TINYINT", pa.int8(), lambda draw, file: draw.choice([-128, -1, 0, 5, 127])),
    "rising": ("INT", pa.int32(), lambda draw, file: 40 * file + draw.randrange(50)),
    "falling": ("BIGINT", pa.int64(), lambda draw, file: -(2**40) - 9 * file - draw.randrange(9)),
    "constant": ("INT", pa.int32(), lambda draw, file: file // 2),
    "outlier": ("INT", pa.int32(), lambda draw, file: draw.choice([0, 2**31 - 1 if file == 3 else 8])),
    "top": ("BIGINT", pa.int64(), lambda draw, file: LONGEST - draw.randrange(2 if file < 3 else 0, 6)),
    "ends": ("BIGINT", pa.int64(), lambda draw, file: draw.choice([-LONGEST - 1, LONGEST, 0])),
    "late_null": ("SMALLINT", pa.int16(), lambda draw, file: None if file == 4 else draw.randrange(100, 104)),
    "flag": ("BOOLEAN", pa.bool_(), lambda draw, file: draw.random() < 0.5),
    "day": ("DATE", pa.date32(), lambda draw, file: date(1969, 12, 25) + timedelta(draw.randrange(5 + 3 * file))),
    "moment": ("TIMESTAMP", pa.timestamp("us"), lambda draw, file: datetime(2000 + 60 * file, 1, draw.randint(1, 9))),
    "price": ("DECIMAL(6,2)", pa.decimal128(6, 2), lambda draw, file: Decimal(draw.randrange(-20, 20)) / 100),
    "huge": ("DECIMAL(30,1)", pa.decimal128(30, 1), lambda draw, file: Decimal(draw.randrange(10 ** (11 + 2 * file)))),
    "large": ("DECIMAL(18,0)", pa.decimal128(18, 0), lambda draw, file: Decimal(10**18 - 1 if file > 1 else 7)),
    "word": ("STRING", pa.string(), lambda draw, file: draw.choice(["", "é", "a longer word", f"w{file}"])),
    "ratio": ("DOUBLE", pa.float64(), lambda draw, file: draw.randrange(-8, 8) / 4),
}  # fmt: skip
NEVER_NULL = ("constant", "late_null")
KEYS = [name for name in COLUMNS if name != "ratio"]
SUMMED = ("small", "rising", "falling", "price", "huge", "large", "ratio")
DENSE = Tuning(dense_min_rows=0, dense_batch_rows=0, dense_min_groups=0, dense_max_totals_by_threads=10**6)
TUNINGS = [
    DENSE._replace(dense_bytes_per_row=10**4),
    DENSE._replace(dense_bytes_per_row=8, dense_max_strings=5),
    DENSE._replace(dense_bytes_per_row=10**3, dense_min_rows=ROWS + 1, dense_batch_rows=2 * ROWS),
]
MODES = [
    {"dagengine.cache.size": "0"},
    {"dagengine.cache.after.reads": "0"},
    {"dagengine.cache.size": "0", "hive.execution.engine": "mr"},
    {"dagengine.cache.size": "0", "dagengine.memory.limit": "400k"},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("rows"), random.Random(0)
    for file in range(FILES):
        columns = {
            name: pa.array(
                [None if name not in NEVER_NULL and draw.random() < 0.2 else make(draw, file) for _ in range(ROWS)],
                kind,
            )
            for name, (_, kind, make) in COLUMNS.items()
        }
        pq.write_table(pa.table(columns), folder / f"{file}.parquet")
    return folder


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory, folder):
    settings = {
        "hive.metastore.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "hive.local.time.zone": "UTC",
    }
    columns = ", ".join(f"{name} {kind}" for name, (kind, _, _) in COLUMNS.items())
    with Session(settings) as session:
        session.execute(f"CREATE EXTERNAL TABLE t ({columns}) STORED AS PARQUET LOCATION '{folder}'")
    return settings


@pytest.fixture(scope="module")
def reference(folder):
    with duckdb.connect() as connection:
        seconds = "epoch(moment)::DECIMAL(12,0) AS moment"  # as a session's rows give it
        connection.execute(f"CREATE TABLE t AS SELECT * REPLACE ({seconds}) FROM '{folder}/*.parquet'")
        yield connection


def random_grouping(draw):
    keys = ", ".join(draw.sample(KEYS, draw.choice([1, 1, 2, 2, 3])))
    calls = [
        "count(*)",
        f"count({draw.choice(list(COLUMNS))})",
        f"count(DISTINCT {draw.choice(KEYS)})",
        *(f"sum({name})" for name in draw.sample(SUMMED, 2)),
        *(f"{extreme}({draw.choice(KEYS)})" for extreme in ("min", "max")),
    ]
    items = ", ".join([keys, *draw.sample(calls, draw.randrange(4))])
    return f"SELECT {items} FROM t {draw.choice(['', '', 'WHERE rising % 7 = 0'])} GROUP BY {keys}"


@pytest.mark.parametrize("seed", range(60))
def test_a_random_grouping_gives_duckdbs_answer(seed, warehouse, reference):
    draw = random.Random(seed)
    with Session(warehouse | MODES[seed % len(MODES)], tuning=TUNINGS[seed % len(TUNINGS)]) as session:
        for query in (random_grouping(draw) for _ in range(3)):
            found = Counter(map(tuple, session.execute(query).rows()))
            assert found == Counter(reference.execute(query).fetchall()), query


def test_an_integer_sum_wraps_around(warehouse, reference):
    query = "SELECT small, sum(top) FROM t GROUP BY small"
    expected = {key: (total + 2**63) % 2**64 - 2**63 for key, total in reference.execute(query).fetchall()}
    with Session(warehouse | MODES[0], tuning=TUNINGS[0]) as session:
        assert dict(session.execute(query).rows()) == expected


@pytest.mark.parametrize(("key", "hashes"), [("rising", False), ("outlier", True)])
def test_only_keys_that_stop_being_dense_are_hashed(key, hashes, warehouse, monkeypatch):
    indexed, hashed = [], []
    add, absorb = DenseTable.add, DenseGrouping.absorb

    def counted_add(self, slots, rows, operands):
        indexed.append(rows)
        add(self, slots, rows, operands)

    def counted_absorb(self, batch):
        rest = absorb(self, batch)
        hashed.append(rest.height)
        return rest

    monkeypatch.setattr(DenseTable, "add", counted_add)
    monkeypatch.setattr(DenseGrouping, "absorb", counted_absorb)
    with Session(warehouse | MODES[0], tuning=TUNINGS[0]) as session:
        session.execute(f"SELECT {key}, count(*) FROM t GROUP BY {key}").rows()
    assert sum(indexed) + sum(hashed) == FILES * ROWS
    assert bool(sum(hashed)) == hashes
