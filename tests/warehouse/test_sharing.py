"""Sessions on several threads and processes share one warehouse."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Event

import pytest

from dagengine.session import Session
from dagengine.warehouse.errors import LockTimeoutError
from formats.errors import HiveError
from tests.support import printed


@pytest.fixture
def other(session):
    """Run a script in a new session on the same warehouse."""

    def run(script):
        with Session(dict(session.initial_settings)) as second:
            return printed(second, script)

    return run


def command(session, script, prelude=""):
    code = f"{prelude}\nfrom dagengine.interfaces.cli.main import main; main()"
    settings = [word for name, value in session.initial_settings for word in ("--hiveconf", f"{name}={value}")]
    return [sys.executable, "-c", code, "-S", *settings, "-e", script]


def test_inserts_and_rewrites_from_several_processes_all_arrive(session, hive):
    hive("CREATE TABLE t (n INT)")
    scripts = ["".join(f"INSERT INTO t VALUES ({n});" for n in range(first, 20, 2)) for first in (0, 1)]
    scripts.append("INSERT OVERWRITE TABLE t SELECT * FROM t;" * 10)
    processes = [subprocess.Popen(command(session, script)) for script in scripts]
    assert [process.wait(120) for process in processes] == [0, 0, 0]
    assert hive("SELECT n FROM t ORDER BY n") == [str(n) for n in range(20)]


def test_rewrites_on_threads_happen_one_after_another(hive, other):
    hive("CREATE TABLE t AS SELECT 0 AS n")
    start = Barrier(3)

    def increment(_):
        start.wait()
        other("INSERT OVERWRITE TABLE t SELECT n + 1 FROM t;" * 5)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(increment, range(3)))
    assert hive("SELECT n FROM t") == ["15"]


def test_an_insert_cannot_slip_between_a_rewrite_and_its_commit(session, hive, other, monkeypatch):
    hive("CREATE TABLE t AS SELECT 1 AS n")
    change = session.warehouse.change

    def change_after_a_rival(*arguments, **options):
        with pytest.raises(LockTimeoutError):
            other("SET dagengine.lock.timeout=0.05; INSERT INTO t VALUES (2)")
        return change(*arguments, **options)

    monkeypatch.setattr(session.warehouse, "change", change_after_a_rival)
    assert hive("INSERT OVERWRITE TABLE t SELECT n * 10 FROM t; SELECT * FROM t") == ["10"]


@pytest.mark.parametrize("place", ["", "LOCATION '{}/elsewhere'"])
@pytest.mark.parametrize(
    "rewrite", ["ALTER TABLE t PARTITION (p=1) CONCATENATE", "TRUNCATE TABLE t PARTITION (p=1) COLUMNS (s)"]
)
def test_an_insert_waits_for_a_partition_that_is_being_rewritten(
    session, hive, other, tmp_path, monkeypatch, rewrite, place
):
    insert = "INSERT INTO t PARTITION (p=1) VALUES (1, 'a');"
    hive(f"""CREATE TABLE t (n INT, s STRING) PARTITIONED BY (p INT) STORED AS RCFILE;
        ALTER TABLE t ADD PARTITION (p=1) {place.format(tmp_path)}; {insert * 2}
        ALTER TABLE t CHANGE s s STRING COMMENT 'changes nothing'""")

    change, refusals = session.warehouse.change, []

    def change_after_a_rival(*arguments, **options):
        with pytest.raises(LockTimeoutError) as refusal:
            other(f"SET dagengine.lock.timeout=0.05; {insert}")
        refusals.append(refusal)
        assert other("SELECT sum(n) FROM t") == ["2"]
        return change(*arguments, **options)

    monkeypatch.setattr(session.warehouse, "change", change_after_a_rival)
    hive(rewrite)
    assert len(refusals) == 1
    assert other(f"{insert} SELECT sum(n) FROM t") == ["3"]


ALIASES = [
    "CREATE EXTERNAL TABLE e (n INT) LOCATION '{}/t/p=1'",
    "CREATE TEMPORARY EXTERNAL TABLE e (n INT) LOCATION '{}/t/p=1'",
    "CREATE EXTERNAL TABLE e (n INT) PARTITIONED BY (q INT) LOCATION '{0}/t';"
    "ALTER TABLE e ADD PARTITION (q=0) LOCATION '{0}/t/p=1'; ALTER TABLE e SET LOCATION '{0}/e'",
    "!ln -s {0}/t/p=1 {0}-link; CREATE EXTERNAL TABLE e (n INT) LOCATION '{0}-link'",
    "CREATE EXTERNAL TABLE e (n INT) PARTITIONED BY (q INT); ALTER TABLE e ADD PARTITION (q=0) LOCATION '{}/t/p=1'",
]


@pytest.mark.parametrize("alias", ALIASES)
@pytest.mark.parametrize("use", ["SELECT n FROM e", "INSERT OVERWRITE TABLE t PARTITION (p=1) SELECT n FROM e"])
def test_files_do_not_change_under_another_table_that_reads_them(session, hive, other, alias, use):
    hive("CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES (1)")
    hive(alias.format(session.warehouse.root))

    def rival(_):
        with pytest.raises(LockTimeoutError):
            other("SET dagengine.lock.timeout=0.05; INSERT INTO t PARTITION (p=1) VALUES (2)")

    assert session.execute(use, on_run=rival).record
    assert hive("SELECT n FROM e") == ["1"]


@pytest.mark.parametrize("alias", ALIASES)
def test_nor_under_their_own_table_when_another_writes_them(session, hive, alias):
    hive("CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES (1)")
    hive(alias.format(session.warehouse.root))
    with Session(dict(session.initial_settings)) as reader, reader.snapshot() as snapshot:
        snapshot.table("default", "t")
        with pytest.raises(LockTimeoutError):
            hive(f"SET dagengine.lock.timeout=0.05; INSERT INTO e {'PARTITION (q=0)' * ('q=0' in alias)} VALUES (2)")


@pytest.mark.parametrize(
    ("mine", "rivals"),
    [
        ("INSERT OVERWRITE DIRECTORY '{}/real/d' SELECT n FROM a", "a"),
        ("INSERT OVERWRITE TABLE a SELECT n FROM a", "b"),
        ("INSERT OVERWRITE TABLE c PARTITION (p=1) SELECT n FROM c", "d PARTITION (p=1)"),
    ],
)
def test_a_rewrite_keeps_out_inserts_by_any_other_name(session, hive, other, tmp_path, mine, rivals):
    (tmp_path / "real").mkdir()
    for table, partitioned in ("ac", "bd"):
        (tmp_path / table).symlink_to("real")
        hive(f"""CREATE EXTERNAL TABLE {table} (n INT) LOCATION '{tmp_path}/{table}/d';
            CREATE EXTERNAL TABLE {partitioned} (n INT) PARTITIONED BY (p INT);
            ALTER TABLE {partitioned} ADD PARTITION (p=1) LOCATION '{tmp_path}/apart'""")

    def rival(_):
        with pytest.raises(LockTimeoutError):
            other(f"SET dagengine.lock.timeout=0.05; INSERT INTO {rivals} VALUES (2)")

    assert session.execute(mine.format(tmp_path), on_run=rival).record


def test_tables_that_share_no_files_do_not_wait(session, hive, other, tmp_path):
    hive(f"""CREATE TABLE t (n INT); CREATE TABLE u (n INT);
        CREATE EXTERNAL TABLE around (n INT) PARTITIONED BY (p INT) LOCATION '{tmp_path}';
        ALTER TABLE around ADD PARTITION (p=1) PARTITION (p=2) LOCATION '{session.warehouse.root}/u'""")
    with session.snapshot() as snapshot:
        snapshot.partitions(snapshot.table("default", "around"))
        assert other(f"""SET dagengine.lock.timeout=0.05; INSERT INTO t VALUES (1);
            CREATE TEMPORARY EXTERNAL TABLE e (n INT) LOCATION '{tmp_path}/p=1'; DROP TABLE e; SELECT * FROM t""") == [
            "1"
        ]
        with pytest.raises(LockTimeoutError):
            other("SET dagengine.lock.timeout=0.05; INSERT INTO u VALUES (1)")


def test_if_not_exists_gives_way_to_a_table_that_was_created_meanwhile(session, hive, other):
    session.execute("CREATE TABLE IF NOT EXISTS t AS SELECT 1", on_run=lambda _: other("CREATE TABLE t AS SELECT 2"))
    with pytest.raises(HiveError, match="already exists"):
        session.execute("CREATE TABLE u AS SELECT 1", on_run=lambda _: other("CREATE TABLE u AS SELECT 2"))
    assert hive("SELECT * FROM t; SELECT * FROM u") == ["2", "2"]


def test_a_reader_keeps_its_version_and_a_writer_times_out_with_a_message(session, hive, other):
    hive("CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u (n INT)")
    with session.snapshot() as snapshot:
        snapshot.table("default", "t")
        with pytest.raises(LockTimeoutError, match=r"0\.05 seconds for table default\.t.*dagengine\.lock\.timeout"):
            other("SET dagengine.lock.timeout=0.05; DROP TABLE t")
        assert other("INSERT INTO u SELECT * FROM t; SELECT * FROM u") == ["1"]
    assert other("DROP TABLE t; SHOW TABLES") == ["u"]


def test_a_wait_for_a_lock_can_be_cancelled(session, hive):
    hive("CREATE TABLE t (n INT)")
    done = Event()
    with Session(dict(session.initial_settings)) as reader, ThreadPoolExecutor(1) as pool:
        snapshot = reader.snapshot()
        snapshot.table("default", "t")
        dropping = pool.submit(hive, "DROP TABLE t")
        dropping.add_done_callback(lambda _: done.set())
        while not done.wait(0.01):
            session.cancel()
        snapshot.close()
    assert "cancelled" in str(dropping.exception())


def test_rows_for_a_table_that_changed_meanwhile_are_not_written(session, hive, other):
    hive("CREATE TABLE t (n INT)")
    with pytest.raises(HiveError, match="dropped or altered while"):
        session.execute("INSERT INTO t VALUES (1)", on_run=lambda _: other("ALTER TABLE t SET FILEFORMAT orc"))
    assert hive("SELECT * FROM t") == []


def test_a_temporary_table_is_private_and_goes_with_its_session(session, hive, other, tmp_path):
    hive("CREATE TABLE t AS SELECT 1 AS n; CREATE TEMPORARY TABLE t AS SELECT 2 AS n")
    assert (hive("SELECT * FROM t"), other("SELECT * FROM t")) == (["2"], ["1"])
    session.close()
    assert not list((tmp_path / "warehouse" / ".dagengine" / "scratch").iterdir())


def test_a_write_past_the_room_on_disk_is_a_clear_error_in_every_format(session, hive):
    formats = ["textfile", "orc", "parquet"]
    hive("".join(f"CREATE TABLE t_{name} STORED AS {name} AS SELECT 'old' AS s;" for name in formats))
    rows = "SELECT string(rand()) FROM (SELECT posexplode(split(space(49999), ' '))) x"
    script = "SET hive.cli.errors.ignore=true;" + "".join(
        f"INSERT OVERWRITE TABLE t_{name} {rows};" for name in formats
    )
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))"
    errors = subprocess.run(command(session, script, limit), capture_output=True, text=True, timeout=120).stderr
    assert [line.startswith("FAILED: IOException") and "too large" in line for line in errors.splitlines()] == [
        True
    ] * 3
    assert hive("".join(f"SELECT * FROM t_{name};" for name in formats)) == ["old"] * 3
