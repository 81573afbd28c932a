import random

import pytest

from planner.errors import SemanticError
from planner.hiveql.script import is_complete, split_statements
from planner.hiveql.variables import substitute_variables
from planner.settings import Settings


def statements(text):
    return [statement.strip() for statement, _ in split_statements(text)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("select 1; select 2", ["select 1", "select 2"]),
        (" ;; -- nothing\n/* at all */;", []),
        ("select ';', \";\", `a;b`;", ["select ';', \";\", `a;b`"]),
        (r"select 'it\'s;'; select '\\'; select 3", [r"select 'it\'s;'", r"select '\\'", "select 3"]),
        ('select "it\'s"; select 2', ['select "it\'s"', "select 2"]),
        ("select 1 -- it's; fine\n, 2; select '--'", ["select 1 \n, 2", "select '--'"]),
        ("select /* a;b */ 1", ["select /* a;b */ 1"]),
        (r"set a=x\;y; set b=z", ["set a=x;y", "set b=z"]),
        ("set a=it's;\nset b=';';", ["set a=it's", "set b=';'"]),
        ("set a=1 -- why\n;", ["set a=1"]),
        ("!ls --all; dfs -ls /a/*; select 1 /* x */", ["!ls --all", "dfs -ls /a/*", "select 1 /* x */"]),
        ("select 'never closed; select 2", ["select 'never closed; select 2"]),
    ],
)
def test_splitting(script, expected):
    assert statements(script) == expected


def test_statements_keep_their_line_and_column():
    assert list(split_statements("-- c\n\n  select 1;use x;\nselect\n2")) == [
        ("  select 1", 3),
        ("           use x", 3),
        ("select\n2", 4),
    ]


def test_joined_statements_split_back():
    rng = random.Random(1)
    pieces = ["a", " ", "\n", "';'", '"\';"', r"'\\'", r"'\';'", "`;`", "'--'", "'\n;'", "/*';*/", "1-2"]
    for _ in range(300):
        expected = [f"select {''.join(rng.choices(pieces, k=6))}x" for _ in range(3)]
        assert statements("; -- don't;\n".join(expected)) == expected


def test_a_statement_is_complete_at_its_semicolon():
    assert all(map(is_complete, ["", "select 1;", "select 1; -- done"]))
    assert not any(map(is_complete, ["select 1", "select ';", "select 1; select", "select 1 -- ;", r"set a=\;"]))


def test_variables_by_namespace(monkeypatch):
    monkeypatch.setenv("SOME_NAME", "e")
    settings = Settings({"c": "conf", "system:s": "sys"})
    text = "${v} ${hivevar:v} ${hiveconf:c} ${c} ${env:SOME_NAME} ${system:s} ${hiveconf:hive.execution.engine} ${no}"
    assert substitute_variables(text, settings, {"v": "var"}) == "var var conf ${c} e sys tez ${no}"


def test_variables_nest_and_can_be_turned_off():
    variables = {"which": "b", "b": r"\1${c}", "c": "!"}
    assert substitute_variables("${${which}}", Settings(), variables) == r"\1!"
    assert substitute_variables("${c}", Settings({"hive.variable.substitute": "false"}), variables) == "${c}"


@pytest.mark.parametrize("value", ["${a}", "${a}${a}"])
def test_a_variable_that_names_itself_is_refused(value):
    with pytest.raises(SemanticError, match="refer to itself"):
        substitute_variables("${a}", Settings(), {"a": value})
