"""Runs each file in tests/sql under each mode: one answer for all. docs/development.md describes the format."""

import math
import re
import shutil
from pathlib import Path

import pytest

from dagengine.errors import describe_error
from formats.errors import HiveError
from tests.support import MODES

FOLDER = Path(__file__).parent / "sql"
DOUBLE = re.compile(r"(-?\d+\.\d+(?:E-?\d+)?)")


def cases(path):
    """Yield each case's header words, SQL and expected lines."""
    for block in re.split(r"\n\n+", path.read_text(encoding="utf-8").strip("\n")):
        case, _, answer = block.partition("\n----")
        header, _, sql = re.sub(r"\A(#.*\n)*", "", case).partition("\n")
        yield header.split(), sql, ["" if row == "(empty)" else row for row in answer.split("\n")[1:]]


def nearly_equal(expected, actual):
    """Long doubles may differ in their last digits, with the order of summation."""
    a, b = DOUBLE.split(expected), DOUBLE.split(actual)
    return a[::2] == b[::2] and all(
        x == y or (max(len(x), len(y)) > 14 and math.isclose(float(x), float(y)))
        for x, y in zip(a[1::2], b[1::2], strict=True)
    )


def wrong_failure(error, expected):
    """Each expected line must be part of the `FAILED:` line."""
    message = describe_error(error)
    if "Internal error" in message:
        return f"failed with a bug: {message}"
    if not expected or not all(expected):
        return f"needs part of its message below ----: {message}"
    return None if all(part in message for part in expected) else f"expected {expected}\n     got {message}"


def problem(hive, header, sql, expected):
    must_fail = header == ["statement", "error"]
    try:
        rows = hive(sql)
    except HiveError as error:
        return wrong_failure(error, expected) if must_fail else f"failed: {error}"
    if must_fail:
        return "should have failed"
    if "rowsort" in header:
        rows, expected = sorted(rows), sorted(expected)
    close = "exact" not in header and len(rows) == len(expected) and all(map(nearly_equal, expected, rows))
    return None if rows == expected or close else f"expected {expected}\n     got {rows}"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.test")), ids=lambda path: path.stem)
def test_file(path, mode, session, hive, tmp_path):
    if (FOLDER / "data").is_dir():
        shutil.copytree(FOLDER / "data", tmp_path / "data")
    session.variables["data"] = str(tmp_path / "data")
    for name, value in MODES[mode].items():
        session.settings.set(name, value)
    problems = [f"{case[1]}\n{found}" for case in cases(path) if (found := problem(hive, *case))]
    assert not problems, "\n\n".join(problems)


@pytest.mark.parametrize(
    ("message", "expected", "passes"),
    [
        ("No table t.", ["No table"], True),
        ("No table t.", ["No column"], False),
        ("No table t.", [], False),
        ("Map 1 failed: Internal error: KeyError", ["Map 1 failed"], False),
    ],
)
def test_an_error_case_checks_the_message(message, expected, passes):
    def fail(_):
        raise HiveError(message)

    assert (problem(fail, ["statement", "error"], "", expected) is None) == passes
