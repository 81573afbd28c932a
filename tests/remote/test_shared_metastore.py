"""A warehouse in a bucket with its metastore on a server. It passes the local warehouse's tests of sharing too."""

import gc
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from dagengine.session import Session
from dagengine.warehouse.errors import LockTimeoutError
from dagengine.warehouse.metastore.servers import server_for
from formats.errors import HiveError
from planner.settings import Settings
from tests.remote.servers import PASSWORD, free_port
from tests.support import printed
from tests.warehouse.test_sharing import (  # noqa: F401
    other,
    test_a_reader_keeps_its_version_and_a_writer_times_out_with_a_message,
    test_a_wait_for_a_lock_can_be_cancelled,
    test_an_insert_cannot_slip_between_a_rewrite_and_its_commit,
    test_inserts_and_rewrites_from_several_processes_all_arrive,
    test_rewrites_on_threads_happen_one_after_another,
    test_rows_for_a_table_that_changed_meanwhile_are_not_written,
)

# ruff: noqa: F811


@pytest.fixture
def session(shared_settings):
    with Session(shared_settings) as opened:
        yield opened


def test_another_machine_sees_the_same_warehouse(bucket, hive, other, monkeypatch, tmp_path):
    hive("""CREATE DATABASE d; CREATE TABLE d.t (n INT COMMENT '100% 😀?') PARTITIONED BY (p STRING);
        SET hive.exec.dynamic.partition.mode=nonstrict;
        INSERT INTO d.t PARTITION (p) VALUES (1, 'a'), (2, 'A'), (3, 'a '), (4, '😀'), (5, 'B');
        ALTER TABLE d.t RENAME TO d.u; ANALYZE TABLE d.u PARTITION (p) COMPUTE STATISTICS FOR COLUMNS""")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "second machine"))
    assert other("SELECT * FROM d.u") == ["2\tA", "5\tB", "1\ta", "3\ta ", "4\t😀"]
    assert "100% 😀?" in other("DESCRIBE d.u")[0]
    other("SET fs.trash.interval=0; DROP DATABASE d CASCADE")
    assert (hive("SHOW DATABASES"), bucket.listing()) == (["default"], [])


def test_a_table_with_a_partition_in_another_is_locked_with_it(session, hive, other):
    hive(f"""CREATE TABLE t (n INT); CREATE TABLE t2 (n INT); CREATE EXTERNAL TABLE e (n INT) PARTITIONED BY (p INT);
        ALTER TABLE e ADD PARTITION (p=0) PARTITION (p=1) LOCATION '{session.warehouse.root}/t'""")
    with session.snapshot() as snapshot:
        snapshot.table("default", "e")
        other("INSERT INTO t2 VALUES (1)")
        with pytest.raises(LockTimeoutError):
            other("SET dagengine.lock.timeout=0.05; INSERT INTO t VALUES (1)")


def test_sessions_that_start_together_create_one_metastore(other):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(other, [f"CREATE TABLE t{number} (n INT)" for number in range(3)]))
    assert other("SHOW TABLES") == ["t0", "t1", "t2"]


def test_an_idle_session_reconnects(metastore, hive):
    hive("CREATE TABLE t AS SELECT 1 AS n")
    metastore.cut(*metastore.connections())
    assert hive("INSERT INTO t VALUES (2); SELECT * FROM t") == ["1", "2"]


def test_a_reader_whose_lock_was_lost_fails(metastore, session, hive):
    hive("CREATE TABLE t AS SELECT 1 AS n")
    with pytest.raises(HiveError, match="Lost the connection"), session.snapshot() as snapshot:
        snapshot.table("default", "t")
        metastore.cut(*metastore.connections())
    assert hive("SELECT * FROM t") == ["1"]


def test_a_commit_that_loses_its_locks_is_not_undone_under_it(metastore, session, hive, other):
    hive("CREATE TABLE t AS SELECT 1 AS n")
    with ThreadPoolExecutor(1) as pool:
        with (
            pytest.raises(HiveError, match="Lost the connection"),
            session.warehouse.change(("default", "t")) as change,
        ):
            change.rename_table(change.table("default", "t"), "default", "u")
            metastore.cut(metastore.connections()[1])  # the locks', and not the transaction's
            rival = pool.submit(other, "SHOW TABLES; SELECT * FROM u")
            assert not wait([rival], 0.3).done
        assert rival.result() == ["u", "1"]


def test_a_reader_that_is_garbage_holds_no_lock(session, hive, other):
    hive("CREATE TABLE t (n INT)")
    snapshot = session.snapshot()
    snapshot.table("default", "t")
    with pytest.raises(LockTimeoutError):
        other("SET dagengine.lock.timeout=0; DROP TABLE t")
    del snapshot
    gc.collect()
    other("SET dagengine.lock.timeout=0; DROP TABLE t")


def test_an_overlay_leaves_the_server_alone(shared_settings, hive, tmp_path):
    hive("CREATE TABLE t AS SELECT 1 AS n")
    with Session({**shared_settings, "dagengine.warehouse.overlay": str(tmp_path / "overlay")}) as trial:
        assert printed(trial, "CREATE TABLE u AS SELECT * FROM t; DROP TABLE t; SELECT * FROM u") == ["1"]
    assert hive("SHOW TABLES; SELECT * FROM t") == ["t", "1"]


def test_mistakes_are_explained_without_the_password(shared_settings, metastore, hive, tmp_path):
    hive("SHOW TABLES")
    url, kind = metastore.url, metastore.url.partition(":")[0]
    for settings, message in [
        ({"hive.metastore.warehouse.dir": str(tmp_path)}, "belongs to the warehouse s3a://"),
        ({"dagengine.metastore.password": PASSWORD + "!"}, "authentication failed|Access denied"),
        ({"dagengine.metastore.url": url + "x"}, "does not exist|Unknown database"),
        ({"dagengine.metastore.url": f"{kind}://a:{PASSWORD}@127.0.0.1:{free_port()}/m"}, "refused"),
        ({"dagengine.metastore.url": f"{kind}://a:{PASSWORD}/b@127.0.0.1/m"}, "must be postgresql://"),
        ({"dagengine.metastore.url": url + "?colour=red"}, "colour"),
    ]:
        with pytest.raises(HiveError, match=message) as caught, Session(shared_settings | settings) as session:
            session.execute("SHOW TABLES")
        assert PASSWORD not in str(caught.value)
    assert PASSWORD not in "".join(hive("SET; SET dagengine.metastore.url"))
    with pytest.raises(HiveError, match="cannot change its warehouse"):
        hive("SET dagengine.metastore.url=")


def test_a_database_that_holds_other_tables_is_refused(shared_settings, hive):
    server = server_for(Settings(shared_settings), "")
    server.run("CREATE TABLE tbls (n INT)")
    server.close()
    with pytest.raises(HiveError, match="holds other tables, such as tbls"):
        hive("SHOW TABLES")
