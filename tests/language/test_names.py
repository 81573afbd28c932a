"""How results name their columns and the members of their structs."""

import pytest


@pytest.mark.parametrize(
    ("query", "names"),
    [
        ("SELECT CAST(age AS STRING), CAST(p.name AS CHAR(3)), CAST(age + 1 AS INT) FROM pet p", "age name _c2"),
        ("SELECT age, CAST(age AS STRING), binary(name) FROM pet", "age _c1 name"),
        ("SELECT CAST(age AS STRING) FROM (SELECT age FROM pet) t", "_c0"),
        ("SELECT CAST(age AS STRING), count(*) FROM pet GROUP BY age", "_c0 _c1"),
        (
            "SELECT max(age) OVER () m, name, rank() OVER (ORDER BY age), sum(age) OVER (ROWS 1 PRECEDING) FROM pet",
            "m name rank_window_1 sum_window_2",
        ),
    ],
)
def test_an_item_without_an_alias_is_named_as_in_hive(hive, query, names):
    hive("CREATE TABLE pet (name STRING, age INT)")
    hive(f"CREATE VIEW named AS {query}")
    assert hive("SELECT * FROM named") == []
    assert [row.strip() for row in hive("SHOW COLUMNS IN named")] == sorted(names.split())


@pytest.mark.parametrize(
    ("stored_as", "printed"),
    [("ORC", '[{"zipCode":7}]'), ("PARQUET", '[{"zipCode":7}]'), ("TEXTFILE", '[{"zipcode":7}]')],
)
def test_a_struct_keeps_the_case_of_its_members(hive, stored_as, printed):
    hive(f"CREATE TABLE home (places ARRAY<STRUCT<zipCode: INT>>) STORED AS {stored_as}")
    hive("INSERT INTO home SELECT array(named_struct('zipcode', 7))")
    assert hive("DESCRIBE home")[0].split() == ["places", "array<struct<zipCode:int>>"]
    assert hive("SELECT * FROM home") == [printed]
    assert hive("SELECT places[0].ZIPCODE FROM home") == ["7"]
    hive("SET hive.fetch.task.conversion=none")
    assert hive("SELECT * FROM home") == [printed.lower()]
