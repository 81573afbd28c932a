"""Random queries give DuckDB's answer on tez, on mr, with many tasks and with every rule switched off.

DAGENGINE_RANDOM_QUERIES=10000 runs that many; DAGENGINE_RANDOM_SEED is the first one's seed.
A failure shows the smallest query found that still fails.
"""

import os
from contextlib import ExitStack
from datetime import date
from functools import cache
from math import isclose

import duckdb
import pytest

from dagengine.session import Session
from formats.errors import HiveError
from planner.tuning import Tuning
from tests.random_queries import tables
from tests.random_queries.choices import Choices, shrink
from tests.random_queries.generator import generate
from tests.support import MANY_TASKS

FIRST = int(os.environ.get("DAGENGINE_RANDOM_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("DAGENGINE_RANDOM_QUERIES", "200")))
MODES = {
    "tez": {"dagengine.cache.size": "0"},
    "cached": {"dagengine.cache.after.reads": "0"},
    "mr": {"hive.execution.engine": "mr"},
    "many tasks": MANY_TASKS | {"mapreduce.input.fileinputformat.split.maxsize": "100"},
    "mr, shuffles": {"hive.execution.engine": "mr", "hive.auto.convert.join": "false", "mapreduce.job.reduces": "3"},
    "no rules": {"dagengine.optimizer.disabled.rules": "all"},
}
# Tables this small would never be worth these optimisations, so every other query has the thresholds lowered.
LOWERED = Tuning(
    runtime_filter_min_rows=0,
    shared_scan_min_rows=0,
    shared_scan_write_cost=-100,
    eager_aggregate_min_reduction=0,
    semi_join_distinct_min_reduction=0,
    always_broadcast_rows=0,
    outer_join_size_ratio=1,
    hive_order_max_rows=0.5,
    top_n_min_rows=0,
    rank_prefilter_min_rows=0,
    rank_prefilter_min_reduction=0,
    top_n_min_skipped_columns=0,
    join_order_max_exhaustive=2,
    key_filter_max_selectivity=1000,
    cached_scan_min_rows=0,
    index_max_selectivity=0.5,
    gather_max_selectivity=0.8,
    reader_filter_keys=3,
    dimension_sample_rows=2,
    rollup_min_rows=0,
    dense_min_rows=0,
    dense_batch_rows=0,
    dense_min_groups=0,
    dense_bytes_per_row=100_000,
    precompute_min_size_ratio=0,
    inequality_join_min_rows=0,
    dimension_min_fact_ratio=0.01,
)


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    warehouse = {
        "hive.metastore.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "hive.exec.dynamic.partition.mode": "nonstrict",
    }
    with ExitStack() as stack:
        opened = {mode: stack.enter_context(Session(warehouse | settings)) for mode, settings in MODES.items()}
        for statement in tables.statements(for_hive=True):
            opened["tez"].execute(statement)
        yield opened


@pytest.fixture(scope="module")
def reference():
    # DuckDB's own rules are off: the less it does, the likelier it is right.
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("SET default_null_order = 'nulls_first_on_asc_last_on_desc'; PRAGMA disable_optimizer")
        for statement in tables.statements(for_hive=False):
            connection.execute(statement)
        yield connection


def comparable(rows, query):
    rows = [
        [value if value is None or isinstance(value, str | date) else float(value) for value in row] for row in rows
    ]
    return rows if query.ordered else sorted(rows, key=lambda row: [(value is not None, value) for value in row])


def same(left, right, kind):
    if kind == "inexact" and None not in (left, right):
        return isclose(left, right, rel_tol=1e-9, abs_tol=1e-4)
    return left == right


def difference(query, session, expected):
    try:
        found = comparable(session.execute(query.hive).rows(), query)
    except HiveError as error:
        return f"fails: {error}"
    if len(found) != len(expected):
        return f"gives {len(found)} rows, not {len(expected)}: {found[:8]}, not {expected[:8]}"
    for ours, theirs in zip(found, expected, strict=True):
        if not all(map(same, ours, theirs, query.kinds)):
            return f"gives the row {ours}, not {theirs}"
    return None


def expected_rows(query, reference):
    """Return None where DuckDB has no answer: it raises on an overflow that Hive wraps."""
    try:
        return comparable(reference.execute(query.duckdb).fetchall(), query)
    except duckdb.OutOfRangeException:
        return None


def smallest_failure(made, session, reference):
    @cache
    def failure(query):
        expected = expected_rows(query, reference)
        return expected is not None and difference(query, session, expected)

    for _ in range(2):
        shrink(made, lambda: failure(generate(Choices(replay=made))))
    query = generate(Choices(replay=made))
    return f"{query.hive}\n{failure(query)}"


@pytest.mark.parametrize("seed", SEEDS)
def test_every_mode_gives_duckdbs_answer(seed, sessions, reference):
    choices = Choices(seed)
    query = generate(choices)
    if (expected := expected_rows(query, reference)) is None:
        pytest.skip("DuckDB overflows")
    for mode, session in sessions.items():
        session.settings.tuning = LOWERED if seed % 2 else Tuning()
        if difference(query, session, expected):
            smallest = smallest_failure(choices.made, session, reference)
            pytest.fail(f"On {mode}:\n{smallest}", pytrace=False)
