"""Timeouts, and results that are fetched twice."""

import time
from pathlib import Path

import pytest

from dagengine.interfaces.server import protocol, spool
from dagengine.interfaces.server.failures import Failure
from formats.errors import HiveError
from planner.settings.server import QUERY_TIMEOUT
from planner.tuning import Tuning
from tests.server.running import ENDLESS, eventually, numbers, rows, start
from tests.server.test_operations import fetch


def test_a_timeout_runs_on_after_the_first_rows(server, small_spool, monkeypatch):
    monkeypatch.setattr(spool, "UNREAD_BYTES", 1000)  # so that the query waits for its client
    with server.client() as client:
        about = start(client, f"SELECT n FROM {numbers(5000)} t", timeout=3)
        assert len(fetch(client, about, 1)) == 1
        (session,) = server.service.sessions.values()
        (operation,) = session.operations.values()
        eventually(lambda: "timed out" in operation.log[-1])
        with pytest.raises(Failure, match="timed out"):
            fetch(client, about, 1)
        assert rows(client, "SELECT 1") == [(1,)]


def test_a_timeout_spares_a_result_that_is_complete(server):
    with server.client() as client:
        rows(client, "SELECT 7")
        about = start(client, "SELECT 7", timeout=1)
        time.sleep(1.2)
        assert fetch(client, about, 1) == [7]


@pytest.mark.parametrize(("setting", "given"), [("1s", 0), ("1", 3600), ("1h", 1)])
def test_the_shorter_of_the_setting_and_the_clients_timeout_counts(server, setting, given):
    options = f"?hive.query.timeout.seconds={setting}"
    with server.client(options=options) as client, pytest.raises(Failure, match="timed out"):
        fetch(client, start(client, ENDLESS, timeout=given), 1)


def test_a_timeout_for_one_statement_and_only_by_an_administrator(server):
    with server.client() as admin, pytest.raises(Failure, match="timed out"):
        rows(admin, ENDLESS, {QUERY_TIMEOUT.name: "1000ms"})
    with server.client("ann") as ann, pytest.raises(Failure, match="Permission denied"):
        rows(ann, f"SET {QUERY_TIMEOUT.name}=0")


def test_the_timeout_takes_hives_units():
    assert [QUERY_TIMEOUT.parse(text) for text in ("5", "5m", "2 Hours", "1500ms", "-1")] == [5, 300, 7200, 1, -1]
    with pytest.raises(HiveError, match="with a unit"):
        QUERY_TIMEOUT.parse("soon")


@pytest.fixture
def small_spool(server, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1000)
    server.service.tuning = Tuning(server_batch_rows=100)


def spooled_files(server):
    (session,) = server.service.sessions.values()
    (operation,) = session.operations.values()
    return Path(operation.rows._directory)


def test_a_result_beyond_memory_can_be_fetched_again(server, small_spool):
    with server.client() as client:
        about = start(client, f"SELECT n FROM {numbers(5000)} t")
        for count in (2550, 5000, 10, 5000):
            assert fetch(client, about, count, protocol.FETCH_FIRST) == list(range(count))
        assert any((folder := spooled_files(server)).iterdir())
        client.call("CloseOperation", about)
        assert not folder.exists()


def test_a_result_beyond_the_limit_is_fetched_once_and_not_kept(server, small_spool, monkeypatch):
    monkeypatch.setattr(spool, "REWIND_BYTES", 5000)
    with server.client() as client:
        about = start(client, f"SELECT n FROM {numbers(5000)} t")
        assert fetch(client, about, 5000) == list(range(5000))
        assert not any(spooled_files(server).iterdir())
        with pytest.raises(Failure, match="cannot be fetched twice"):
            fetch(client, about, 1, protocol.FETCH_FIRST)
