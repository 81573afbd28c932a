import threading

import pytest

from dagengine.errors import CancelledError
from dagengine.session import Session

NUMBERS = "CREATE TABLE t AS SELECT i FROM (SELECT posexplode(split(space(4999), ' ')) AS (i, x)) n"
ENDLESS = "SELECT a.i + b.i + c.i AS i FROM t a, t b, t c WHERE (a.i * 3 + b.i + c.i) % 7 = 7"


@pytest.mark.parametrize("statement", [f"SELECT count(*) FROM ({ENDLESS}) e", f"INSERT OVERWRITE TABLE t {ENDLESS}"])
def test_cancel_stops_a_statement_and_leaves_the_table(session, hive, statement):
    hive(NUMBERS)
    with pytest.raises(CancelledError):
        session.execute(statement, on_run=lambda _: threading.Timer(0.3, session.cancel).start()).rows()
    assert hive("SELECT count(*) FROM t") == ["5000"]


@pytest.mark.parametrize("rows", ["million a", "t a, t b, t c WHERE (a.i + b.i + c.i) % 7 = 7"])
def test_a_cancelled_task_in_row_mode_stops(session, hive, rows):
    """Until it does, no statement with another batch size can start, in any session."""
    hive(NUMBERS + "; CREATE TABLE million STORED AS PARQUET AS SELECT a.i FROM t a, t b WHERE b.i < 400")
    hive("SET hive.vectorized.execution.enabled=false")
    records = []

    def cancel_soon(record):
        records.append(record)
        threading.Timer(0.5, session.cancel).start()

    with pytest.raises(CancelledError):
        session.execute(f"SELECT sum(a.i % 3) FROM {rows}", on_run=cancel_soon).rows()
    assert hive("SET hive.vectorized.execution.enabled=true; SELECT count(*) FROM t") == ["5000"]
    assert not records[0].vertices[records[0].dag.vertices[-2].name].counters.output_rows


def test_the_first_rows_come_before_the_last_are_made(session, hive):
    hive(NUMBERS)
    result = session.execute("SELECT a.i, b.i FROM t a, t b")
    assert next(result.batches).height
    result.close()
    assert result.record.counters.output_rows < 5000**2 / 10


def test_an_unread_result_neither_blocks_the_next_statement_nor_loses_rows(session, hive):
    hive(NUMBERS)
    result = session.execute("SELECT i FROM t")
    hive("DROP TABLE t")
    assert result.rows() == [(i,) for i in range(5000)]


def test_row_mode_holds_for_its_own_session_alone(session, hive):
    hive(NUMBERS + "; SET dagengine.batch.count=true; SET dagengine.cache.size=0")
    with Session(dict(session.settings) | {"hive.vectorized.execution.enabled": "false"}) as row_mode:
        largest = {session: [], row_mode: []}

        def work(own):
            for _ in range(3):
                result = own.execute("SELECT sum(i) FROM t")
                result.rows()
                largest[own].append(result.record.counters.largest_batch)

        threads = [threading.Thread(target=work, args=(own,)) for own in largest]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert largest[row_mode] == [1, 1, 1]
    assert min(largest[session]) > 100
