"""CONCATENATE and TRUNCATE ... COLUMNS on a table in object storage."""

import pytest


@pytest.mark.parametrize(
    ("storage", "more", "kept"), [("ORC", "", "2"), ("RCFILE", "TRUNCATE TABLE t COLUMNS (b);", "NULL")]
)
def test_files_are_rewritten_in_their_bucket(hive, bucket, storage, more, kept):
    hive(f"CREATE TABLE t (a INT, b INT) STORED AS {storage} LOCATION '{bucket.url}/t'")
    hive("INSERT INTO t VALUES (1, 2);" * 2 + f"{more} ALTER TABLE t CONCATENATE")
    assert hive("SELECT * FROM t; SELECT count(DISTINCT input__file__name) FROM t") == [f"1\t{kept}"] * 2 + ["1"]
