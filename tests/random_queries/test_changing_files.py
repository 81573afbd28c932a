"""Random queries give DuckDB's answer from the cache on disk, while the files change between processes."""

import random

import duckdb
import pytest

from planner.tuning import Tuning
from tests.cache.support import restart
from tests.random_queries import tables
from tests.random_queries.choices import Choices
from tests.random_queries.generator import generate
from tests.random_queries.test_random_queries import FIRST, LOWERED, difference, expected_rows


@pytest.mark.parametrize("tuning", [Tuning(), LOWERED._replace(small_table_bytes=0, exact_distinct_max_rows=2)])
def test_the_cache_follows_the_files(session, hive, tuning):
    draw = random.Random(FIRST)
    session.settings.tuning = tuning
    hive("SET hive.exec.dynamic.partition.mode=nonstrict; SET dagengine.cache.after.reads=0")
    hive(";".join(tables.statements(for_hive=True)))
    with duckdb.connect(config={"threads": 1}) as reference:
        reference.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'; PRAGMA disable_optimizer")
        reference.execute(";".join(tables.statements(for_hive=False)))
        for seed in range(FIRST, FIRST + 40):
            if seed % 3 == 2:
                table = draw.choice(["t1", "t2", tables.PARTITIONED])
                row = ", ".join(tables._value(draw, kind) for kind in tables.COLUMNS.values())
                for run in (hive, reference.execute):
                    run(f"TRUNCATE TABLE {table}" if seed % 18 == 17 else f"INSERT INTO {table} VALUES ({row})")
            restart()
            query = generate(Choices(seed))
            if (expected := expected_rows(query, reference)) is not None:
                assert not difference(query, session, expected), query.hive
