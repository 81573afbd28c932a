import datetime
from contextlib import closing
from decimal import Decimal

import pytest
import sqlalchemy
from impala import dbapi
from impala.error import HiveServer2Error
from pyhive import exc, hive

from dagengine.interfaces.server import spool
from tests.server.running import PASSWORD, numbers

# HiveQL, the type that impyla reports, and the value that it gives.
VALUES = [
    ("true", "BOOLEAN", True),
    ("-127Y", "TINYINT", -127),
    ("-300S", "SMALLINT", -300),
    ("2147483647", "INT", 2147483647),
    ("-9223372036854775807L", "BIGINT", -9223372036854775807),
    ("CAST(0.1 AS float)", "FLOAT", 0.1),
    ("1e-300", "DOUBLE", 1e-300),
    ("'héllo 世界'", "STRING", "héllo 世界"),
    ("''", "STRING", ""),
    ("CAST('ab' AS varchar(5))", "VARCHAR", "ab"),
    ("CAST('ab' AS char(4))", "CHAR", "ab  "),
    ("unhex('00FF')", "BINARY", b"\0\xff"),
    ("CAST(1.25 AS decimal(5,2))", "DECIMAL", Decimal("1.25")),
    ("DATE '2020-02-29'", "DATE", datetime.date(2020, 2, 29)),
    ("TIMESTAMP '9999-12-31 23:59:59.5'", "TIMESTAMP", datetime.datetime(9999, 12, 31, 23, 59, 59, 500000)),
]
AS_TEXT = [
    ("array(1, NULL)", "ARRAY_TYPE", "[1,null]"),
    ("map('a', 1)", "MAP_TYPE", '{"a":1}'),
    ("named_struct('a', 'b')", "STRUCT_TYPE", '{"a":"b"}'),
    ("create_union(1, 2, 'b')", "UNION_TYPE", '{1:"b"}'),
    ("INTERVAL '1-2' YEAR TO MONTH", "INTERVAL_YEAR_MONTH_TYPE", "1-2"),
    ("INTERVAL '1' DAY", "INTERVAL_DAY_TIME_TYPE", "1 00:00:00.000000000"),
    ("CAST(unhex('61FF') AS string)", "STRING_TYPE", "a\ufffd"),
    ("NULL", "NULL_TYPE", None),
]


def pyhive(server, **options):
    return closing(
        hive.connect("127.0.0.1", server.port, username="admin", password=PASSWORD, auth="CUSTOM", **options)
    )


def test_impyla_gets_each_type_and_its_null(server):
    with server.impyla() as cursor:
        cursor.execute(f"SELECT {', '.join(f'if(n = 1, NULL, {sql})' for sql, _, _ in VALUES)} FROM {numbers(3)} t")
        assert [column[1] for column in cursor.description] == [name for _, name, _ in VALUES]
        assert cursor.description[12][4:6] == (5, 2)
        row = tuple(value for _, _, value in VALUES)
        assert cursor.fetchall() == [row, (None,) * len(row), row]


def test_pyhive_gets_the_other_types_as_text(server):
    with pyhive(server) as connection:
        cursor = connection.cursor()
        cursor.execute(f"SELECT {', '.join(sql for sql, _, _ in AS_TEXT)}")
        assert [column[1] for column in cursor.description] == [name for _, name, _ in AS_TEXT]
        assert cursor.fetchall() == [tuple(value for _, _, value in AS_TEXT)]


@pytest.mark.parametrize("memory", [spool.MEMORY_BYTES, 1])
def test_pages_that_straddle_batches_lose_and_repeat_nothing(server, monkeypatch, memory):
    monkeypatch.setattr(spool, "MEMORY_BYTES", memory)
    with server.impyla() as cursor:
        cursor.arraysize = 9999
        cursor.execute(f"SELECT if(n % 7 = 0, NULL, n), if(n % 5 = 0, NULL, concat('v', n)) FROM {numbers(140_000)} t")
        assert cursor.fetchall() == [(n if n % 7 else None, f"v{n}" if n % 5 else None) for n in range(140_000)]


def test_impyla_reads_metadata(server):
    with server.impyla() as cursor:
        cursor.execute("CREATE TABLE t (a int, b decimal(5,2)) PARTITIONED BY (p string)")
        assert not cursor.has_result_set
        assert cursor.database_exists("default") and cursor.table_exists("t") and not cursor.table_exists("u")
        assert cursor.get_table_schema("t") == [("a", "INT"), ("b", "DECIMAL(5,2)"), ("p", "STRING")]
        cursor.execute("SELECT * FROM t")
        assert [column[0] for column in cursor.description] == ["t.a", "t.b", "t.p"]
        assert cursor.fetchall() == []
        with pytest.raises(HiveServer2Error, match="FAILED: ParseException line 1:0"):
            cursor.execute("SELEC 1")


def test_both_connect_without_sasl(open_server):
    with closing(dbapi.connect("127.0.0.1", open_server.port)) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT 1")
        assert cursor.fetchall() == [(1,)]
    with closing(hive.connect("127.0.0.1", open_server.port, username="bo", auth="NOSASL")) as connection:
        cursor = connection.cursor()
        cursor.execute("SELECT current_user(), logged_in_user()")
        assert cursor.fetchall() == [("bo", "bo")]


def test_pyhive_polls_reads_logs_and_sees_errors(server):
    with pyhive(server, configuration={"hive.execution.engine": "mr"}) as connection:
        cursor = connection.cursor()
        cursor.execute("SET hive.execution.engine")
        assert cursor.fetchall() == [("hive.execution.engine=mr",)]
        cursor.execute(f"SELECT count(*) FROM {numbers(10)} t", async_=True)
        while cursor.poll().operationState != 2:
            pass
        assert cursor.fetchall() == [(10,)]
        assert cursor.fetch_logs()[-1] == "INFO  : OK"
        with pytest.raises(
            exc.OperationalError, match=r"sqlState='42S02', errorCode=10001.*\[Error 10001\]: Line 1:14"
        ):
            cursor.execute("SELECT * FROM nope")
        with pytest.raises(exc.OperationalError, match=r"sqlState='08S01'.*Error while processing statement: FAILED"):
            cursor.execute(f"SELECT assert_true(n < 5) FROM {numbers(10)} t")


def test_sqlalchemy_reflects_tables(server):
    url = sqlalchemy.URL.create("hive", "admin", PASSWORD, "127.0.0.1", server.port, "default", {"auth": "CUSTOM"})
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql("CREATE TABLE sale (id bigint, price decimal(7,2)) PARTITIONED BY (day string)")
        connection.exec_driver_sql("INSERT INTO sale PARTITION (day='mon') VALUES (1, 2.5), (2, 4)")
        inspector = sqlalchemy.inspect(connection)
        assert (inspector.get_schema_names(), inspector.get_table_names()) == (["default"], ["sale"])
        assert inspector.has_table("sale") and not inspector.has_table("nope")
        assert not inspector.has_table("nope", "default")
        assert inspector.get_indexes("sale")[0]["column_names"] == ["day"]
        sale = sqlalchemy.Table("sale", sqlalchemy.MetaData(), autoload_with=connection)
        assert connection.execute(sale.select().where(sale.c.id == 1)).all() == [(1, Decimal("2.50"), "mon")]
