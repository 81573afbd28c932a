"""Columns of objects that are cached on the local disk."""

import pytest

from formats.errors import FileError
from formats.stores import s3
from tests.cache.support import read, restart


@pytest.fixture(autouse=True)
def cached(bucket, hive, tmp_path):
    hive(f"SET dagengine.cache.directory={tmp_path}")
    bucket.put("t/a", b"secret\n")
    hive(f"CREATE EXTERNAL TABLE t (s STRING) LOCATION '{bucket.url}/t'; CACHE TABLE t")
    restart()


def test_credentials_that_may_list_but_not_read_get_nothing(session, monkeypatch):
    def refuse(*_):
        raise FileError("Access denied.")

    assert read(session, "SELECT max(s) FROM t") == ([("secret",)], False)
    restart()
    monkeypatch.setattr(s3.S3Store, "read", refuse)
    with pytest.raises(FileError, match="Access denied"):
        read(session, "SELECT max(s) FROM t")


def test_a_replaced_object_leaves_the_cache_at_the_next_scan(bucket, hive):
    assert len(hive("SHOW CACHE")) == 1
    bucket.put("t/a", b"public\n")
    assert hive("SELECT max(s) FROM t; SHOW CACHE") == ["public"]
