"""Polars takes `*` and `^...$` as patterns. To HiveQL they are names like any other."""

import polars as pl
import pytest

from formats.conversion.conform import evolve, type_of
from formats.errors import HiveError
from formats.types import BIGINT, Field, StructType

FORMATS = ["TEXTFILE", "PARQUET", "ORC", "JSONFILE", "RCFILE", "SEQUENCEFILE"]
VALUES = {"BIGINT": "1", "CHAR(1)": "x", "DECIMAL(5,1)": "1.5", "TIMESTAMP": "1500-01-02 03:04:05"}
pytestmark = pytest.mark.parametrize("name", ["^a$", "*"])


@pytest.mark.parametrize("stored", FORMATS)
@pytest.mark.parametrize(("kind", "value"), VALUES.items())
def test_a_column(hive, name, stored, kind, value):
    hive(f"""CREATE TABLE t (`{name}` {kind}, a INT) STORED AS {stored}; INSERT INTO t VALUES ('{value}', 7), (NULL, 8);
        ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS; SET dagengine.cache.after.reads=0""")
    for size in (0, -1):
        hive(f"SET dagengine.cache.size={size}")
        assert hive(f"SELECT * FROM t WHERE `{name}` = CAST('{value}' AS {kind})") == [f"{value}\t7"]
        assert hive(f"SELECT x.a AS `{name}`, y.a FROM t x JOIN t y ON x.`{name}` = y.`{name}`") == ["7\t7"]
    hive(f"ALTER TABLE t CHANGE a a BIGINT; ALTER TABLE t CHANGE `{name}` `{name}` STRING")
    assert hive(f"SELECT count(`{name}`), sum(a) FROM t") == ["1\t15"]


@pytest.mark.parametrize("stored", [*FORMATS, "AVRO"])
def test_a_partition_column(hive, name, stored):
    hive(f"""SET hive.exec.dynamic.partition.mode=nonstrict;
        CREATE TABLE t (a STRING) PARTITIONED BY (`{name}` INT) STORED AS {stored};
        INSERT INTO t PARTITION (`{name}`) VALUES ('x', 1), ('y', 2), ('z', 3);
        ALTER TABLE t DROP PARTITION (`{name}` > 2); SET dagengine.cache.after.reads=0""")
    for size in (0, -1):
        hive(f"SET dagengine.cache.size={size}")
        assert hive(f"SELECT max(`{name}`) FROM t") == ["2"]
        assert hive(f"SELECT * FROM t WHERE `{name}` = 1") == ["x\t1"]
        assert hive(f"SELECT x.* FROM t x JOIN t y ON x.`{name}` = y.`{name}` WHERE y.a = 'y'") == ["y\t2"]


@pytest.mark.parametrize("sql", ["CREATE TABLE t (s ARRAY<STRUCT<`{}`:INT>>)", "SELECT named_struct('{}', 1, 'a', 2)"])
def test_a_struct_field_is_refused(hive, name, sql):
    with pytest.raises(HiveError, match="field cannot be named"):
        hive(sql.format(name))


def test_a_struct_field_of_a_file_keeps_its_own_value(name):
    rows = pl.DataFrame({"s": [{name: 1, "a": 2}]})
    renamed = StructType((Field("x", BIGINT), Field("y", BIGINT)))
    assert rows.select(evolve(pl.col("s"), type_of(rows["s"].dtype), renamed)).item() == {"x": 1, "y": 2}


@pytest.mark.parametrize("stored", ["TEXTFILE", "PARQUET"])
def test_a_struct_field_of_an_older_table_is_refused_until_it_is_renamed(hive, monkeypatch, name, stored):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("planner.hiveql.types.check_member_names", lambda members: None)
        hive(f"""CREATE TABLE t (s ARRAY<STRUCT<a:INT>>, i INT) STORED AS {stored};
            INSERT INTO t SELECT array(named_struct('a', 1)), 7;
            ALTER TABLE t CHANGE s s ARRAY<STRUCT<`{name}`:INT>>""")
    for sql in ("SELECT * FROM t", "SELECT i FROM t WHERE size(s) = 1", "INSERT INTO t SELECT NULL, 8"):
        with pytest.raises(HiveError, match=r"column s of default\.t has a struct field named"):
            hive(sql)
    assert hive("SELECT i FROM t") == ["7"]
    assert hive("ALTER TABLE t CHANGE s s ARRAY<STRUCT<a:INT>>; SELECT * FROM t") == ['[{"a":1}]\t7']
