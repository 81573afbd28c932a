"""The threads of one process get a table in the order in which they asked."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from dagengine.warehouse.locking import queue
from dagengine.warehouse.locking.locks import Locks
from dagengine.warehouse.locking.queue import LockRequest
from dagengine.warehouse.locking.state import DirectoryState
from planner.settings import Settings


def reader(table="t"):
    request = LockRequest([table], changes=False, gives_way=True)
    if request.admitted.is_set():
        request.succeeded()
    return request


@pytest.fixture(autouse=True)
def own_requests(monkeypatch):
    monkeypatch.setattr(queue, "_requests", type(queue._requests)())


def test_changes_are_served_in_order_and_waiting_readers_together(tmp_path):
    (tmp_path / "locks").mkdir()
    locks, served = Locks(DirectoryState(str(tmp_path)), "w", Settings({}), Event()), []

    def use(number):
        with locks.read("t", give_way=True) if number % 4 == 2 else locks.change(["t"]):
            served.append(number)

    with ThreadPoolExecutor(12) as pool, locks.change(["t"]):
        for number in range(12):
            pool.submit(use, number)
            while len(queue._requests) < number + 2:
                time.sleep(0.001)
    assert (served[:2], set(served[2:5]), served[5:]) == ([0, 1], {2, 6, 10}, [3, 4, 5, 7, 8, 9, 11])


def test_a_change_lets_others_pass_a_long_reader_and_then_holds_the_line_for_longer(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(queue, "monotonic", lambda: now[0])

    def fail_after(seconds):
        now[0] += seconds
        change.failed()

    long, change = reader(), LockRequest(["t"], changes=True, gives_way=True)
    fail_after(0)
    second_change, short = LockRequest(["t"], changes=True, gives_way=True), reader()
    assert [request.admitted.is_set() for request in (change, second_change, short, reader("u"))] == [
        True,
        False,
        False,
        True,
    ]
    fail_after(1.5)
    assert short.admitted.is_set()
    short.succeeded()
    long.close()
    fail_after(0)
    late = reader()
    fail_after(1.5)
    assert not late.admitted.is_set()
    fail_after(1)
    assert late.admitted.is_set()


def test_a_forgotten_request_holds_nobody_up():
    first, second = LockRequest(["t"], changes=True, gives_way=True), reader()
    assert not second.wait(0)
    del first
    assert second.wait(0)


def test_a_change_holds_the_line_while_readers_keep_ending(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(queue, "monotonic", lambda: now[0])
    readers, change = [reader() for _ in range(5)], LockRequest(["t"], changes=True, gives_way=True)
    late = reader()
    for each in readers:
        change.failed()
        now[0] += 0.9
        change.failed()
        assert not late.admitted.is_set()
        each.close()
