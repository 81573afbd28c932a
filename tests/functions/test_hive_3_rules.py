"""Rules that Hive 3.1 added or changed. The answers follow its source and its golden files."""

from uuid import UUID

import pytest

from formats.errors import DataError
from planner.errors import SemanticError


@pytest.fixture
def numbers(hive):
    hive("CREATE TABLE n (i INT, b BIGINT, s STRING, d DOUBLE)")
    hive("INSERT INTO n VALUES (1, 1, '1', 2.567), (NULL, 2, '3', -2.567)")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("round(d, i)", ["2.6", "NULL"]),
        ("trunc(d, i)", ["2.5", "-2.0"]),
        ("i > 1 AND NULL", ["false", "NULL"]),
        ("i = 'one'", ["false", "false"]),
        ("asin(d)", ["NULL", "NULL"]),
        ("width_bucket(d, 3, -3, 6)", ["1", "6"]),
        ("b DIV 0", ["NULL", "NULL"]),
    ],
)
def test_expression(hive, numbers, expression, expected):
    assert hive(f"SELECT {expression} FROM n") == expected


def test_a_bigint_meets_a_string_only_when_type_safety_is_off(hive, numbers):
    with pytest.raises(SemanticError, match="may lose digits"):
        hive("SELECT b = s FROM n")
    assert hive("SET hive.strict.checks.type.safety=false; SELECT b = s FROM n") == ["true", "false"]


def test_an_integer_is_cast_to_a_timestamp_in_the_unit_that_is_set(hive):
    query = "SELECT CAST(1500 AS TIMESTAMP)"
    assert hive(query) == ["1970-01-01 00:00:01.5"]
    assert hive(f"SET hive.int.timestamp.conversion.in.seconds=true; {query}") == ["1970-01-01 00:25:00"]


def test_width_bucket_refuses_an_empty_range(hive, numbers):
    with pytest.raises(DataError, match="two ends that differ"):
        hive("SELECT width_bucket(d, 1, b, 4) FROM n")


def test_uuids_are_of_version_4(hive, numbers):
    texts = hive("SELECT uuid() FROM n")
    assert [(str(UUID(text)), UUID(text).version) for text in texts] == [(text, 4) for text in texts]
