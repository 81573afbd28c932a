from contextlib import ExitStack

import pytest

from dagengine.interfaces.server import protocol
from dagengine.interfaces.server.failures import Failure
from dagengine.interfaces.server.protocol import State, idl
from tests.server.running import ENDLESS, PASSWORD, eventually, numbers, rows, running, start


def fetch(client, about, count, orientation=protocol.FETCH_NEXT):
    reply = client.call("FetchResults", idl.FetchRequest(about.operation, orientation, count))
    return reply.rows.columns[0].integers.values


def metadata(client, call, request_type, *fields):
    with client.operation(call, request_type(client.session, *fields)) as (columns, pages):
        return [dict(zip([c.name for c in columns], row, strict=True)) for page in pages for row in page.rows()]


def test_a_long_query_shows_progress_blocks_nobody_and_can_be_cancelled(server):
    with server.client() as slow, server.client() as quick:
        about = start(slow, ENDLESS)
        assert rows(quick, "SELECT 1") == [(1,)]
        status = slow.call("GetOperationStatus", about)
        assert status.state == State.RUNNING
        assert status.progress.rows[0][0].startswith("Map") and status.progress.fraction < 1
        slow.call("CancelOperation", about)
        eventually(lambda: slow.call("GetOperationStatus", about).state == State.CANCELED)
        assert rows(slow, "SELECT 2") == [(2,)]


def test_a_timeout_stops_a_query_and_cancelling_a_queued_one_spares_it(server):
    with server.client() as client:
        first, queued = start(client, ENDLESS, timeout=3), start(client, "CREATE TABLE never (a int)")
        client.call("CancelOperation", queued)
        eventually(lambda: client.call("GetOperationStatus", first).state == State.TIMED_OUT)
        assert rows(client, "SHOW TABLES") == []


def test_sessions_keep_their_own_state(server):
    with server.client(options="?hive.execution.engine=mr#x=7") as one, server.client() as other:
        for sql in ("CREATE DATABASE d", "USE d", "CREATE TEMPORARY TABLE t AS SELECT ${x} AS a"):
            rows(one, sql)
        assert rows(one, "SELECT a, current_database() FROM t") == [(7, "d")]
        assert rows(other, "SHOW TABLES IN d") == []
        engine = "SELECT '${hiveconf:hive.execution.engine}'"
        answers = [rows(one, engine, {"hive.execution.engine": "tez"}), rows(one, engine), rows(other, engine)]
        assert answers == [[("tez",)], [("mr",)], [("tez",)]]


def test_a_statements_own_settings_leave_the_sessions_as_they_were(server):
    with server.client("ann") as ann:
        rows(ann, "SET mapreduce.job.reduces=3")
        for alias in ("mapred.reduce.tasks", "hiveconf:mapreduce.job.reduces"):
            assert rows(ann, "SET mapreduce.job.reduces", {alias: "5"}) == [("mapreduce.job.reduces=5",)]
            assert rows(ann, "SET mapreduce.job.reduces") == [("mapreduce.job.reduces=3",)]


def test_a_removed_user_loses_the_session_and_its_unread_rows(server, logins):
    logins.accounts.add("leaver", PASSWORD)
    with server.client("leaver") as client:
        about = start(client, "SELECT 1")
        logins.accounts.remove("leaver")
        with pytest.raises(Failure, match="has changed"):
            fetch(client, about, 1)
        assert not server.service.sessions


def test_one_user_cannot_take_every_connection(tmp_path, logins):
    with running(tmp_path, logins, sessions=2) as server, ExitStack() as held:
        for _ in range(2):
            client = held.enter_context(server.client("ann"))
            client.call("CloseSession", idl.SessionRequest(client.session))
        with pytest.raises(Failure, match="ann has 2 connections"):
            server.client("ann")
        assert rows(held.enter_context(server.client()), "SELECT 1") == [(1,)]


def test_an_unread_result_holds_no_lock_and_can_be_rewound(server):
    with server.client() as reader, server.client() as writer:
        rows(writer, f"CREATE TABLE t AS SELECT n FROM {numbers(100)} t")
        about = start(reader, "SELECT n FROM t")
        assert fetch(reader, about, 3) == [0, 1, 2]
        rows(writer, "DROP TABLE t", {"dagengine.lock.timeout": "20"})
        assert fetch(reader, about, 1000) == list(range(3, 100))
        assert fetch(reader, about, 2, protocol.FETCH_FIRST) == [0, 1]


def test_handles_are_of_no_use_to_another_user_or_without_their_secret(server):
    with server.client("admin") as admin, server.client("ann") as ann, server.client("admin") as same_user:
        about = start(admin, "SELECT 1")
        for call, request in [
            ("ExecuteStatement", idl.ExecuteRequest(admin.session, "SELECT 1")),
            ("CloseSession", idl.SessionRequest(admin.session)),
            ("FetchResults", idl.FetchRequest(about.operation, 0, 1)),
            ("FetchResults", idl.FetchRequest(about.operation, 0, 1, protocol.FETCH_LOG)),
            ("CancelOperation", about),
            ("GetOperationStatus", idl.OperationRequest()),
        ]:
            with pytest.raises(Failure, match=r"Invalid \w+Handle"):
                ann.call(call, request)
        assert fetch(same_user, about, 1) == [1]
        about.operation.id.secret = bytes(16)
        with pytest.raises(Failure, match="Invalid OperationHandle"):
            fetch(admin, about, 1)


@pytest.mark.parametrize("options", ["?dagengine.hdfs.root=/", "?hive.server2.proxy.user=admin"])
def test_a_url_gives_a_user_no_more_than_set_does(server, options):
    with pytest.raises(Failure, match=r"Permission denied|another user"):
        server.client("ann", options)
    with server.client("ann") as ann, pytest.raises(Failure, match="Permission denied"):
        rows(ann, "SELECT 1", {"dagengine.hdfs.root": "/"})


def test_sessions_and_operations_have_limits(tmp_path, logins):
    with running(tmp_path, logins, sessions=2, operations=2) as server, ExitStack() as held:
        ann = held.enter_context(server.client("ann"))
        with pytest.raises(Failure, match="limit for one user"):
            server.client("ann")
        held.enter_context(server.client())
        with pytest.raises(Failure, match="which is its limit"):
            server.client()
        for _ in range(3):
            ann.call("ExecuteStatement", idl.ExecuteRequest(ann.session, "USE default"))
        with pytest.raises(Failure, match="2 open operations"):
            for _ in range(3):
                start(ann, "SELECT 1")


def test_describe_has_the_shape_that_clients_parse(server):
    with server.client() as client:
        rows(client, "CREATE TABLE t (a string COMMENT 'one\\ntwo', b int) PARTITIONED BY (p int)")
        partitions = [("", None, None), ("# Partition Information", None, None), ("# col_name", "data_type", "comment")]
        own = [("a", "string", "one\\ntwo"), ("b", "int", "")]
        assert rows(client, "DESCRIBE t") == [*own, ("p", "int", ""), *partitions, ("p", "int", "")]
        formatted = rows(client, "DESCRIBE FORMATTED t")
        assert formatted[:6] == [partitions[2], *own, *partitions]
        assert ("Table Type:         ", "MANAGED_TABLE       ", None) in formatted
        assert rows(client, "SHOW COLUMNS IN t") == [("a",), ("b",), ("p",)]


def test_metadata_calls_list_what_the_user_may_see(server):
    with server.client() as admin, server.client("ann") as ann:
        for sql in (
            "CREATE DATABASE hidden",
            "CREATE TABLE a_b (id int, PRIMARY KEY (id) DISABLE) COMMENT 'parent'",
            "CREATE TABLE axb (ref int, FOREIGN KEY (ref) REFERENCES a_b (id) DISABLE)",
            "CREATE VIEW v AS SELECT id FROM a_b",
            "GRANT SELECT ON v TO USER ann",
        ):
            rows(admin, sql)

        def tables(client, *fields):
            return [row["TABLE_NAME"] for row in metadata(client, "GetTables", idl.TablesRequest, *fields)]

        assert tables(admin, "def%", "A_B") == ["a_b", "axb"]
        assert tables(admin, None, r"a\_b") == ["a_b"]
        assert tables(admin, None, None, ["VIEW"]) == tables(ann) == ["v"]
        assert [row["TABLE_SCHEM"] for row in metadata(ann, "GetSchemas", idl.SearchRequest)] == ["default"]
        assert [row["TABLE_NAME"] for row in metadata(ann, "GetColumns", idl.ColumnsRequest)] == ["v"]
        for client, expected in ((admin, ["id"]), (ann, [])):
            keys = metadata(client, "GetPrimaryKeys", idl.SearchRequest, "default", "a_b")
            references = metadata(client, "GetCrossReference", idl.ReferencesRequest, None, None, "default", "axb")
            assert [row["COLUMN_NAME"] for row in keys] == [row["PKCOLUMN_NAME"] for row in references] == expected
        assert metadata(ann, "GetCatalogs", idl.SessionRequest) == []
        assert {"TABLE_TYPE": "VIEW"} in metadata(ann, "GetTableTypes", idl.SessionRequest)
        assert [row["FUNCTION_TYPE"] for row in metadata(ann, "GetFunctions", idl.SearchRequest, None, "explod_")] == [
            2
        ]
        types = {row["TYPE_NAME"]: row["DATA_TYPE"] for row in metadata(ann, "GetTypeInfo", idl.SessionRequest)}
        assert (types["BIGINT"], types["TIMESTAMP"]) == (-5, 93)
        assert ann.call("GetInfo", idl.InfoRequest(ann.session, 17)).value.text == "Apache Hive"
