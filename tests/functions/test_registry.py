import subprocess
import sys

import polars as pl
import pytest

from docs.generate_functions import generated
from formats.types import DOUBLE, INT, STRING
from formats.values.display import display
from planner.binder import bind_expression
from planner.errors import SemanticError
from planner.functions import call, calls, fold
from planner.functions.lowering import lower, lower_all
from planner.functions.registry import entries
from planner.plan.expressions import Call, Column

DOCUMENTED = [entry for entry in entries() if entry.doc]
EXAMPLES = [pytest.param(entry, example, id=entry.name) for entry in DOCUMENTED for example in entry.examples]
SCALAR_EXAMPLES = [
    case for case in EXAMPLES if not case.values[1].sql.startswith("SELECT ") and case.values[0].kind == "scalar"
]


def test_every_function_has_help_and_an_example():
    assert [entry.name for entry in DOCUMENTED if " - " not in entry.help] == []
    # in_file needs a file to read.
    assert [entry.name for entry in DOCUMENTED if "Example:" not in entry.extended_help()] == ["in_file"]


@pytest.mark.parametrize(("entry", "example"), EXAMPLES)
def test_an_example_prints_what_its_help_says(hive, entry, example):
    lines = hive(example.query)
    assert lines
    assert lines == list(example.lines) or not example.lines


@pytest.mark.parametrize(("entry", "example"), SCALAR_EXAMPLES)
def test_columns_give_what_constants_give_in_the_declared_dtype(session, monkeypatch, entry, example):
    """Binds the example unfolded, then puts columns in place of the constants: all, and one at a time."""
    monkeypatch.setattr(calls, "fold", lambda call: call if call.name != "cast" else fold(call))
    with session.snapshot() as catalog:
        expr = bind_expression(example.sql, [], session.query_context(catalog))
    expected = run(expr, {})
    if not isinstance(expr, Call) or not expr.deterministic:
        return
    if entry.name.startswith("mask_") and entry.name.endswith("_n"):
        return  # Hive ignores a count that is not constant
    for chosen in [range(len(expr.args)), *[[place] for place in range(len(expr.args))]]:
        columns = {Column("c", arg.type): arg for place, arg in enumerate(expr.args) if place in chosen}
        fresh = iter(columns)
        args = [next(fresh) if place in chosen else arg for place, arg in enumerate(expr.args)]
        try:
            rebound = call(expr.name, *args)
        except SemanticError:
            continue  # the argument must be a constant, or the call is one that another expands into
        if rebound.type == expr.type:
            assert run(rebound, columns) == expected


def run(expr, columns):
    """Evaluate over three equal rows and a row of NULLs, and then over no rows; return the first row's text."""
    frame = pl.LazyFrame({"row": [0, 1, 2, 3]}).with_columns(
        pl.when(pl.col("row") < 3).then(lower(value)).alias(column.key) for column, value in columns.items()
    )
    results = []
    for rows in (frame.collect(), frame.collect().clear()):
        bound, (lowered,) = lower_all(rows.lazy(), [expr])
        results.append(bound.with_columns(result=lowered).select("result").collect())
        assert results[-1].dtypes == [expr.type.dtype]
        assert results[-1].height == rows.height
    texts = results[0].select(display(pl.col("result"), expr.type)).to_series()
    if columns and isinstance(expr, Call) and expr.function.strict and set(columns) & set(expr.args):
        assert texts[3] == "NULL"
    return texts[0]


def test_the_reference_page_and_the_index_are_current():
    stale = [path.name for path, content in generated().items() if path.read_text(encoding="utf-8") != content]
    assert not stale, "run python docs/generate_functions.py"


def test_a_lookup_imports_only_its_own_family():
    script = "import sys, planner.functions as f; f.lookup('count'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"planner.functions.math", "planner.functions.windows", "numpy", "pyarrow"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "types", "message"),
    [
        ("sqr", [DOUBLE], "Invalid function 'sqr'. Did you mean 'sqrt'"),
        ("factorial", [STRING], r"it takes \(int\), not \(string\)"),
        ("nvl", [INT], "nvl takes 2 arguments, not 1"),
        ("sum", [INT], "it is an aggregate function"),
        ("reflect", [STRING], "it calls into Java"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(name, types, message):
    with pytest.raises(SemanticError, match=message):
        call(name, *[Column("c", hive_type) for hive_type in types])
