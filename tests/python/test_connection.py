import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dagengine

EVERY_TYPE = """SELECT 1Y t, 9007199254740993L b, CAST(1.5 AS DECIMAL(5,2)) d, CAST('a' AS CHAR(3)) c, unhex('ff') raw,
    DATE '0001-01-01' first_day, TIMESTAMP '9999-12-31 23:59:59.123456789' ts, INTERVAL '1 2:3:4.5' DAY TO SECOND span,
    map('k', array(TIMESTAMP '1969-12-31 23:59:59.5')) m, named_struct('a', map(1, 2.5)) s, NULL nothing"""
EVERY_VALUE = (
    *(1, 9007199254740993, Decimal("1.50"), "a  ", b"\xff", date(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 123456)),
    timedelta(days=1, hours=2, minutes=3, seconds=4.5),
    *({"k": [datetime(1969, 12, 31, 23, 59, 59, 500000)]}, {"a": {1: Decimal("2.5")}}, None),
)


def numbers(db, count):
    db.register("numbers", pl.DataFrame({"n": range(count)}))


def test_importing_the_package_and_the_plugin_loads_no_engine():
    code = "import sys, dagengine.interfaces.pytest_plugin; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    loaded = {name for name in printed.split() if name.startswith(("polars", "dagengine", "planner", "formats"))}
    assert loaded == {"dagengine", "dagengine.interfaces", "dagengine.interfaces.pytest_plugin"}


def test_every_exported_name_loads():
    assert all(getattr(dagengine, name) is not None for name in dir(dagengine))
    assert not hasattr(dagengine, "nothing")


def test_values_are_natural_in_every_form(db):
    assert db.rows(EVERY_TYPE) == [EVERY_VALUE]
    frame = db.execute(EVERY_TYPE).polars()
    assert frame.rows() == [EVERY_VALUE]
    assert (frame.schema["ts"], frame.schema["span"]) == (pl.Datetime("us"), pl.Duration("us"))
    table = db.execute(EVERY_TYPE).arrow()
    assert tuple(table.to_pylist(maps_as_pydicts="strict")[0].values()) == EVERY_VALUE
    assert db.execute(EVERY_TYPE).arrow_batches().read_all() == table
    assert db.execute(f"SELECT * FROM ({EVERY_TYPE}) t WHERE false").arrow().schema == table.schema
    assert db.execute(EVERY_TYPE).pandas()["s"][0] == {"a": {1: Decimal("2.5")}}


def test_what_a_form_cannot_hold_is_an_error(db):
    assert db.rows("SELECT map(CAST(NULL AS INT), 1), create_union(1, 2, 'a')") == [({None: 1}, (1, "a"))]
    with pytest.raises(dagengine.DataError, match="NULL key"):
        db.execute("SELECT map(CAST(NULL AS INT), 1)").polars()
    with pytest.raises(dagengine.DataError, match="outside the range"):
        db.execute("SELECT array(TIMESTAMP '9999-01-01 00:00:00')").polars("ns")
    with pytest.raises(dagengine.DataError, match="Python cannot hold"):
        db.rows("SELECT date_add(DATE '9999-12-31', 5)")
    nanos = db.execute("SELECT TIMESTAMP '1970-01-01 00:00:00.123456789'").polars("ns").to_series()
    assert nanos.to_physical().to_list() == [123456789]


def test_pandas_keeps_a_bigint_beside_a_null(db):
    frame = db.execute("SELECT explode(array(9007199254740993, NULL)) n").pandas()
    assert frame["n"].tolist() == [9007199254740993, pd.NA]


def test_description_and_repeated_names(db):
    cursor = db.execute("SELECT t.a, t.a, 2.5 a_1, current_date FROM (SELECT 'x' a) t;")
    assert [column[:2] for column in cursor.description][::2] == [("a", "string"), ("a_1", "decimal(2,1)")]
    assert [column[1] for column in cursor.description] == [
        dagengine.STRING,
        dagengine.STRING,
        dagengine.NUMBER,
        dagengine.DATETIME,
    ]
    assert cursor.polars().columns[:3] == ["a", "a_2", "a_1"]


@pytest.mark.parametrize(
    "value",
    [
        *(None, True, 0, -5, 2**63 - 1, -(2**63), 10**30, 0.1, -1e300, 5e-324, float("inf"), Decimal("-12.340")),
        *("", "it's", "\\", "'; DROP TABLE t; --", "${env:HOME}", "a\0001\n\r%\\_\\u0041?", "é😀", b"\0\xff", b""),
        *(date(2024, 2, 29), datetime(1, 1, 1, 0, 0, 0, 1), datetime(2024, 1, 1, tzinfo=timezone(timedelta(hours=5)))),
        *(timedelta(days=-2, microseconds=7), [1, None], {"a": [1.5]}),
    ],
    ids=repr,
)
def test_a_parameter_comes_back_as_it_went(db, value):
    assert db.rows("SELECT ?", [value]) == [(value,)]


def test_numpy_and_pandas_values_are_parameters(db):
    values = [pd.NA, pd.NaT, np.datetime64("2020-01-02", "ns"), np.datetime64("NaT", "ns"), np.timedelta64(5000, "ns")]
    expected = (None, None, datetime(2020, 1, 2), None, timedelta(microseconds=5), [1, 2], 0)
    assert db.rows("SELECT ?, ?, ?, ?, ?, ?, ?", [*values, np.array([1, 2]), Decimal("0E-50")]) == [expected]


def test_a_frame_may_replace_the_table_that_a_cursor_reads_or_hide_a_permanent_one(db):
    db.create_table("numbers", "n INT", [(-1,)])
    numbers(db, 500_000)
    cursor = db.execute("SELECT n FROM numbers")
    numbers(db, 1)
    assert (cursor.polars().height, db.rows("SELECT n FROM numbers")) == (500_000, [(0,)])
    assert db.run_script("DROP TABLE numbers; SELECT n FROM numbers").fetchall() == [(-1,)]


def test_any_text_stays_one_value(db):
    chance = random.Random(8)
    parts = ["'", '"', "\\", "${", "}", "env:HOME", "--", "/*", "*/", ";", "?", "\n", "0", "u", "`", "%"]
    texts = ["".join(chance.choices(parts, k=6)) for _ in range(300)]
    assert db.rows(f"SELECT {', '.join('?' * len(texts))}", texts) == [tuple(texts)]


def test_only_bare_marks_are_parameters(db):
    db.execute("SET hivevar:mark=?")
    sql = "SELECT '?' `?`, 1-?, ${mark} /* ? */ -- ?\n"
    assert db.rows(sql, (np.int32(-1), np.float32(0.5))) == [("?", 2, 0.5)]


@pytest.mark.parametrize("parameters", [(1, 2), "a", {"a": 1}, [object()], [Decimal("NaN")], [10**38], ["\ud800"]])
def test_bad_parameters_are_refused(db, parameters):
    with pytest.raises(dagengine.ProgrammingError, match=r"(?i)parameter"):
        db.execute("SELECT ?", parameters)


def test_executemany_inserts_in_one_commit(db):
    db.execute("CREATE TABLE t (a INT NOT NULL ENABLE, b STRING)")
    assert db.executemany("INSERT INTO t VALUES (?, upper(?));", [(1, "x"), (2, None)]).rowcount == 2
    with pytest.raises(dagengine.IntegrityError):
        db.executemany("INSERT INTO t VALUES (?, ?)", [(3, "y"), (None, "z")])
    assert db.executemany("INSERT INTO t SELECT ?, 's'", iter([[4], [5]])).rowcount == 2
    assert db.rows("SELECT * FROM t ORDER BY a") == [(1, "X"), (2, None), (4, "s"), (5, "s")]


def test_each_way_of_reading_takes_the_rows_that_are_left(db):
    numbers(db, 300_000)
    cursor = db.execute("SELECT n FROM numbers")
    assert [cursor.fetchone(), *cursor.fetchmany(2), *cursor.fetchmany()] == [(0,), (1,), (2,), (3,)]
    assert next(cursor.pandas_batches(6))["n"].tolist() == [4, 5, 6, 7, 8, 9]
    assert next(cursor) == (10,)
    db.execute("DROP TABLE numbers")
    batches = list(cursor.polars_batches(200_000))
    assert [batch.height for batch in batches] == [200_000, 99_989]
    assert pl.concat(batches)["n"].to_list() == list(range(11, 300_000))
    assert (cursor.fetchone(), cursor.fetchall(), cursor.polars().columns) == (None, [], ["n"])


def test_errors_are_typed_and_placed(db):
    with pytest.raises(dagengine.ParseError) as caught:
        db.run_script("SELECT 1;\n\nSELECT 1 +")
    assert caught.value.line == 3
    cases = {
        "SELECT * FROM nowhere": dagengine.SemanticError,
        "UPDATE t SET a = 1": dagengine.NotSupportedError,
        "SELECT assert_true(false)": dagengine.DataError,
        "SELECT 1; SELECT 2": dagengine.ProgrammingError,
        "source /no/such/file": dagengine.OperationalError,
    }
    for sql, error in cases.items():
        with pytest.raises(error):
            db.execute(sql)
    with pytest.raises(dagengine.ProgrammingError, match="no rows"):
        db.execute("USE default").fetchall()
    cursor = db.execute("SELECT 1")
    db.close()
    for use in (cursor.fetchall, db.cursor, db.commit):
        with pytest.raises(dagengine.InterfaceError):
            use()


def test_a_script_stops_at_quit_and_its_variables_end_with_it(db):
    db.execute("SET hivevar:a=kept")
    assert db.run_script("SELECT 0; SELECT '${a}${b}'; quit; nonsense", {"a": 1, "b": True}).fetchall() == [("1true",)]
    assert db.rows("SELECT '${a}${b}'") == [("kept${b}",)]


@pytest.mark.parametrize("convert", [pl.DataFrame.lazy, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas])
def test_frames_register_as_tables(db, convert):
    frame = pl.DataFrame({"Id": [1, 2], "a b": ["x\n", None], "at": [datetime(2024, 1, 2, 3), None], "l": [[1], []]})
    db.register("t", pl.DataFrame({"old": [1]}))
    db.register("T", convert(frame))
    assert db.rows("SELECT id, `a b`, `at`, l FROM t") == frame.rows()


def test_registered_types(db):
    db.execute("SET TIME ZONE 'Asia/Tokyo'")
    columns = {
        "zoned": pa.array([datetime(2024, 1, 1, tzinfo=UTC)]),
        "m": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.uint8())),
        "code": pa.array(["a"]).dictionary_encode(),
        "s": pa.array([{"A": datetime(2020, 1, 1)}]),
        "none": pa.nulls(1),
    }
    db.register("t", pa.table(columns))
    assert db.rows("SELECT * FROM t") == [(datetime(2024, 1, 1), {"k": 1}, "a", {"a": datetime(2020, 1, 1)}, None)]
    db.register("empty", pl.DataFrame(schema={"a": pl.Int8}))
    assert db.rows("SELECT count(*) FROM empty") == [(0,)]
    with pytest.raises(dagengine.SemanticError, match="only in case"):
        db.register("t", pl.DataFrame({"a": [1], "A": [2]}))
    for span in (timedelta(1), [timedelta(1)]):
        with pytest.raises(dagengine.Error, match="span"):
            db.register("t", pl.DataFrame({"span": [span]}))
    with pytest.raises(pl.exceptions.InvalidOperationError):
        db.register("t", pl.LazyFrame({"a": ["x"]}).cast(pl.Int8))
    assert db.rows("SHOW TABLES") == [("empty",), ("t",)]
    assert db.rows("SELECT code FROM t") == [("a",)]


def test_insert_takes_rows_and_frames(db):
    db.create_table("t", "a INT, d DECIMAL(4,1), s STRUCT<x:DATE>", partitioned_by="p STRING")
    assert db.insert("t", [(1, 1.25, {"x": "2024-01-31"}, "it's"), {"A": 2, "p": "b"}]) == 2
    assert db.insert("t", pl.DataFrame({"d": [3], "a": [3]}), partition={"p": "b"}, overwrite=True) == 1
    assert db.rows("SELECT * FROM t ORDER BY a") == [
        (1, Decimal("1.3"), {"x": date(2024, 1, 31)}, "it's"),
        (3, Decimal("3.0"), None, "b"),
    ]
    bad = [[{"a": "1"}], [{"a": 2**31}], [{"d": 1000}], [{"s": 1}], [{"z": 1}], [(1,)], pl.DataFrame({"a": [1.5]})]
    for rows in (*bad, pl.DataFrame({"a": [2**40]})):
        with pytest.raises(dagengine.DataError):
            db.insert("t", rows, {"p": "c"})
    assert db.rows("SHOW PARTITIONS t") == [("p=b",), ("p=it%27s",)]


def test_sessions_on_threads_are_independent(tmp_path):
    def work(number):
        with dagengine.Connection({"hive.metastore.warehouse.dir": tmp_path}, {"n": number}) as db:
            db.register("mine", pl.DataFrame({"a": [number]}))
            db.create_function(dagengine.udf("bigint", returns="bigint")(lambda a: a * number), "times")
            db.execute("CREATE TABLE IF NOT EXISTS everyones (a BIGINT)")
            db.execute("INSERT INTO everyones SELECT times(a) + ${n} FROM mine")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    with dagengine.Connection({"hive.metastore.warehouse.dir": tmp_path}) as db:
        assert db.execute("SELECT * FROM everyones ORDER BY a").fetchall() == [(0,), (2,), (6,), (12,)]


def test_another_thread_cancels(db):
    numbers(db, 10)
    db.on_run = lambda record: (thread := threading.Thread(target=db.cancel), thread.start(), thread.join())
    with pytest.raises(dagengine.CancelledError):
        db.execute("SELECT n, count(*) FROM numbers GROUP BY n")
    db.on_run = None
    assert db.rows("SELECT 1") == [(1,)]


def test_a_plan_has_a_graph_and_a_run_has_counters(db, tmp_path):
    numbers(db, 10)
    sql = "SELECT n % 2, count(*) FROM numbers WHERE n > ? GROUP BY n % 2"
    plan = db.plan(sql, [3])
    assert (list(plan.graph.edges()), plan.counters) == ([("Map 1", "Reducer 2")], None)
    assert "Group By Operator" in repr(plan)
    ran = db.execute(sql, [3]).plan
    assert ran.record.vertices["Reducer 2"].counters.output_rows == 2
    ran.save(tmp_path / "run.dot")
    assert "Reducer 2" in (tmp_path / "run.dot").read_text()


def test_compare_sees_the_sessions_tables_and_functions_and_changes_nothing(db):
    numbers(db, 10)
    db.create_table("t", "a BIGINT", [(1,)])
    db.create_function(dagengine.udf("bigint", returns="bigint")(lambda a: -a), "flip")
    for script in ("SELECT sum(flip(n)) FROM numbers", "INSERT INTO t SELECT flip(a) FROM t"):
        (comparison,) = db.compare(script, runs=1).comparisons
        assert ([side.name for side in comparison.sides], comparison.agreement.same) == (["mr", "tez"], True)
    assert db.rows("SELECT * FROM t") == [(1,)]


def test_a_float_in_one_row_of_executemany_does_not_round_the_others(db):
    db.execute("CREATE TABLE t (b BIGINT, d DECIMAL(38,20))")
    rows = [(2**62 + 1, Decimal("0.12345678901234567891")), (1.0, 0.5), (None, 3)]
    db.executemany("INSERT INTO t VALUES (?, ?)", rows)
    assert db.rows("SELECT * FROM t") == rows


def test_insert_refuses_text_that_is_too_long_and_a_column_of_mixed_types(db):
    db.create_table("t", "v VARCHAR(2), c ARRAY<CHAR(2)>", [("éé", ["a   "])])
    for rows in ([{"v": "abc"}], [{"c": ["abc"]}], pl.DataFrame({"v": ["abc"]}), pd.DataFrame({"v": [1, "x"]})):
        with pytest.raises(dagengine.DataError):
            db.insert("t", rows)
    assert db.rows("SELECT * FROM t") == [("éé", ["a "])]
