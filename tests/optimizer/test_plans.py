"""Each file in plans/ shows one rule at work: a query, the plan before the rule, and the plan after it.

To add a file, write its query. DAGENGINE_UPDATE_PLANS=1 then writes the plans: read them before you commit.
"""

import os
from functools import wraps
from pathlib import Path

import polars as pl
import pytest

from dagengine.session import Session
from planner import compile as compiler
from planner.optimizer import RULES, RUNTIME_FILTERS, SHARED_SCANS
from tests.optimizer.plan_text import PlanText
from tests.support import printed

PLANS = Path(__file__).parent / "plans"
DAG_RULES = (RUNTIME_FILTERS, SHARED_SCANS)
NAMES = sorted({*(rule.__name__ for rule in RULES), *DAG_RULES})
BEFORE, AFTER = "\n\n== before ==\n", "\n\n== after ==\n"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """A warehouse whose tables are large enough for the rules that weigh costs."""
    root = tmp_path_factory.mktemp("plans")
    n = pl.col("id")
    tables = {
        "sales": (1_000_000, {"item": n % 1000, "shop": n % 10, "units": n % 7, "price": n % 500}),
        "items": (1000, {"name": pl.format("item {}", n), "weight": n % 50}),
        "shops": (10, {"city": pl.format("city {}", n % 3)}),
    }
    settings = {
        "hive.metastore.warehouse.dir": str(root / "warehouse"),
        "hive.exec.local.scratchdir": str(root / "tmp"),
    }
    with Session(settings) as session:
        for name, (rows, columns) in tables.items():
            frame = pl.select(id=pl.int_range(rows, dtype=pl.Int32)).with_columns(**columns)
            frame.write_parquet(root / name / "rows.parquet", mkdir=True)
            declared = ", ".join(f"{c} {'STRING' if t == pl.String else 'INT'}" for c, t in frame.schema.items())
            printed(session, f"CREATE EXTERNAL TABLE {name} ({declared}) STORED AS PARQUET LOCATION '{root / name}'")
        printed(
            session,
            """SET hive.exec.dynamic.partition.mode=nonstrict;
            CREATE TABLE visits (id INT) PARTITIONED BY (week INT);
            INSERT INTO visits PARTITION (week) SELECT id, id % 50 FROM items""",
        )
    return settings | {"dagengine.cache.size": "0", "dagengine.optimizer.check": "true"}


def plans_around(name, session, query, monkeypatch):
    """Return the plans before and after the first run of the rule that changes anything."""
    changes = []

    def recorded(rule):
        @wraps(rule)
        def run(plan, *args):
            result, text = rule(plan, *args), PlanText()
            before, after = text.of(plan), text.of(result)
            if before != after:
                changes.append((before, after))
            return result

        return run if rule.__name__ == name else rule

    for group in ("EARLY_RULES", "LATE_RULES"):
        monkeypatch.setattr(compiler, group, tuple(map(recorded, getattr(compiler, group))))
    for rule in DAG_RULES:
        monkeypatch.setattr(compiler, rule, recorded(getattr(compiler, rule)))
    printed(session, query)
    assert changes, f"{name} does not change this query's plan"
    return changes[0]


def test_every_rule_has_a_file_and_every_file_a_rule():
    assert sorted(path.stem for path in PLANS.iterdir()) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_a_rule_changes_the_plan_as_its_file_shows(name, settings, monkeypatch):
    path = PLANS / f"{name}.txt"
    query = path.read_text().partition(BEFORE)[0].strip()
    with Session(settings) as session:
        before, after = plans_around(name, session, query, monkeypatch)
    text = f"{query}{BEFORE}{before}{AFTER}{after}\n"
    if os.environ.get("DAGENGINE_UPDATE_PLANS"):
        path.write_text(text)
    assert text == path.read_text()
