"""EXISTS, NOT EXISTS and LEFT JOIN with a condition besides their keys give DuckDB's answer."""

import random
from collections import Counter
from contextlib import ExitStack

import duckdb
import pytest

from dagengine.runtime.operators import join
from dagengine.session import Session
from tests.support import MANY_TASKS

COLUMNS = {
    "k": ("INT", range(12)),
    "m": ("BIGINT", (0, 1, 2**40)),
    "w": ("STRING", ("a", "b", "c", "")),
    "i": ("INT", (-(2**31), -1, 0, 1, 2**31 - 1)),
    "b": ("BIGINT", (-(2**63), 0, 1, 2**63 - 1)),
    "d": ("DECIMAL(38,2)", ("-0.01", "1.00", "1.01", "9" * 36)),
    "e": ("DECIMAL(6,2)", ("-0.01", "1.00", "1.01", "9999.99")),
    "f": ("DOUBLE", ("NaN", "Infinity", "-Infinity", "0.0", "1.5")),
    "s": ("STRING", ("", "a", "B", "é", "a" * 20, "a" * 21)),
    "dt": ("DATE", ("1900-01-01", "1970-01-01", "9999-12-31")),
    "ts": ("TIMESTAMP", ("1969-12-31 23:59:59.5", "1970-01-01 00:00:00", "2020-01-01 00:00:00")),
}
ROWS = {"a": 60, "many": 45, "one_each": 9, "bare": 0}
KEYS = ["a.k = b.k"] * 4 + ["a.m = b.m", "a.w = b.w", "a.k = b.k AND a.m = b.m", "a.k = b.k AND a.w = b.w"]
KEYS += ["a.k <=> b.k", "a.f = b.f", "a.k = b.k AND a.i = b.k", "a.k = b.k AND a.w <=> b.w", "true"]
OPERANDS = [(f"a.{name}", f"b.{name}") for name in ("i", "b", "d", "e", "f", "f", "s", "dt", "ts")]
OPERANDS += [("a.i", "b.b"), ("a.e", "b.e * 2"), ("a.k", "-b.k"), ("coalesce(a.i, 0)", "coalesce(b.i, 0)")]
OPERANDS += [("a.k", "b.k + a.m"), ("a.s", "concat(b.w, 'a')")]
MODES = {
    "tez": {"dagengine.cache.size": "0"},
    "cached": {"dagengine.cache.after.reads": "0"},
    "mr": {"hive.execution.engine": "mr"},
    "many tasks": MANY_TASKS,
    "rows": {"hive.vectorized.execution.enabled": "false"},
}


def statements():
    draw = random.Random(0)

    def value(name, kind, values, place, unique):
        if unique and name == "k":
            return str(place + 2)
        return f"CAST({'NULL' if draw.random() < 0.2 else repr(str(draw.choice(values)))} AS {kind})"

    for table, count in ROWS.items():
        yield f"CREATE TABLE {table} (id INT, {', '.join(f'{name} {kind}' for name, (kind, _) in COLUMNS.items())})"
        rows = [
            ", ".join([str(place), *(value(name, *each, place, table == "one_each") for name, each in COLUMNS.items())])
            for place in range(count)
        ]
        if rows:
            yield f"INSERT INTO {table} VALUES ({'), ('.join(rows)})"


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    warehouse = {"hive.metastore.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    with ExitStack() as stack:
        sessions = {mode: stack.enter_context(Session(warehouse | settings)) for mode, settings in MODES.items()}
        reference = stack.enter_context(duckdb.connect(config={"threads": 1}))
        reference.execute("PRAGMA disable_optimizer")
        for statement in statements():
            sessions["tez"].execute(statement + " STORED AS PARQUET" * statement.startswith("CREATE"))
            reference.execute(statement)
        yield sessions, reference


def random_query(draw):
    def comparison():
        first, second = draw.sample(draw.choice(OPERANDS), 2)
        return f"{first} {draw.choice(['<', '<=', '>', '>=', '<>', '<>'])} {second}"

    extra = draw.choice(["", "", "", " AND a.id % 3 > 0", f" AND {comparison()}"])
    test = comparison() if draw.random() < 0.9 else f"({comparison()} OR b.i IS NULL)"
    condition = f"{draw.choice(KEYS)} AND {test}{extra}"
    right = draw.choices(["many", "one_each", "bare"], [6, 4, 1])[0]
    if (kind := draw.choice(["EXISTS", "NOT EXISTS", "LEFT"])) == "LEFT":
        return f"SELECT a.id, b.id, b.k, b.s FROM a LEFT JOIN {right} b ON {condition}"
    return f"SELECT a.id, a.s FROM a WHERE {kind} (SELECT 1 FROM {right} b WHERE {condition})"


@pytest.mark.parametrize("seed", range(100))
def test_every_mode_gives_duckdbs_answer(engines, seed):
    sessions, reference = engines
    query = random_query(random.Random(seed))
    for_duckdb = query.replace("<=>", "IS NOT DISTINCT FROM").replace("concat(b.w, 'a')", "b.w || 'a'")
    expected = Counter(reference.execute(for_duckdb).fetchall())
    for mode, session in sessions.items():
        assert Counter(session.execute(query).rows()) == expected, f"On {mode}: {query}"


@pytest.mark.parametrize(
    "clauses",
    [
        "WHERE NOT EXISTS (SELECT 1 FROM many b WHERE a.w = b.w AND b.ts > a.ts)",
        "WHERE EXISTS (SELECT 1 FROM many b WHERE a.k = b.k AND b.s <> a.s)",
        "WHERE EXISTS (SELECT 1 FROM many b WHERE b.f < a.f)",
        "LEFT JOIN one_each b ON a.k = b.k AND (a.i < b.i OR a.s = b.s)",
    ],
)
def test_these_list_no_pairs(engines, monkeypatch, clauses):
    sessions, reference = engines
    monkeypatch.delattr(join, "_with_residual")
    query = f"SELECT a.id FROM a {clauses}"
    assert sorted(sessions["tez"].execute(query).rows()) == sorted(reference.execute(query).fetchall())
