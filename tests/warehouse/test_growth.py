"""Small statements do little work in a large table. Work is counted in calls, not timed."""

import hashlib
import os
import random
from pathlib import Path

import pytest

from dagengine.warehouse import row_counts
from dagengine.warehouse.metastore import sql
from formats.layout import unused_name
from planner.tuning import Tuning

DYNAMIC = "SET hive.exec.dynamic.partition.mode=nonstrict"


@pytest.fixture
def looked_at(monkeypatch):
    """Give the paths in table t that are listed or looked at."""
    paths = []

    def watch(call):
        return lambda path, **options: ("/warehouse/t" in str(path) and paths.append(path), call(path, **options))[1]

    for name in ("stat", "lstat", "listdir", "scandir"):
        monkeypatch.setattr(os, name, watch(getattr(os, name)))
    return paths


def recorded(session):
    properties = session.warehouse.table("default", "t").properties
    return [properties.get(name) for name in ("numRows", "numFiles", "totalSize")]


def test_an_insert_does_not_look_at_every_file(session, hive, tmp_path, looked_at):
    hive("CREATE TABLE t (n INT); INSERT INTO t VALUES (1)")
    directory = tmp_path / "warehouse" / "t"
    for number in range(1, 1000):
        (directory / f"000000_0_copy_{number}").write_text("1\n")
    hive("ANALYZE TABLE t COMPUTE STATISTICS")
    looked_at.clear()
    hive("INSERT INTO t VALUES (20), (30)")
    assert len(looked_at) < 100
    assert (directory / "000000_0_copy_1000").read_text() == "20\n30\n"
    assert recorded(session) == ["1002", "1001", "2006"]
    with session.snapshot() as snapshot:
        table = snapshot.table("default", "t")
        [whole] = snapshot.partitions(table)
        assert row_counts.stored_rows(session.warehouse.metastore, table, *snapshot.files(table, [whole])[0]) == 1002

    (directory / "000000_0_copy_7").unlink()
    os.utime(directory, (0, 1))  # the clock may not have ticked
    hive("INSERT INTO t VALUES (4)")
    assert recorded(session) == [None, "1001", "2006"]
    assert hive("SELECT count(*), sum(n) FROM t") == ["1002\t1053"]


def test_a_row_count_of_the_first_release_is_carried_on(session, hive, tmp_path):
    hive("CREATE TABLE t (n INT)")
    (path := tmp_path / "warehouse" / "t" / "000000_0").write_text("1\n2\n")
    status, table = path.stat(), session.warehouse.table("default", "t")
    described = [(4, (status.st_mtime_ns, status.st_ctime_ns, status.st_ino))], table.storage, []
    fact = {"rows": 2, "of": hashlib.sha256(ascii(described).encode()).hexdigest()}
    session.warehouse.metastore.put_fact(table, (), "rows", fact)
    hive("INSERT INTO t VALUES (3)")
    assert recorded(session) == ["3", "2", "6"]


def test_a_new_name_is_free_and_follows_a_run_without_gaps():
    chance, names = random.Random(0), ["a.txt", *(f"a_copy_{number}.txt" for number in range(1, 300))]
    for count in range(300):
        assert unused_name("a.txt", set(names[:count]).__contains__) == names[count]
        taken = {name for name in names[:count] if chance.random() < 0.98}
        assert unused_name("a.txt", taken.__contains__) not in taken


@pytest.mark.parametrize("stored", ["textfile", "orc", "parquet", "avro", "sequencefile", "rcfile"])
def test_a_limit_opens_only_the_first_partitions(stored, hive, tmp_path, looked_at):
    """The first three partitions are empty, and each other has two rows."""
    hive(f"""{DYNAMIC}; CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS {stored};
        ALTER TABLE t ADD PARTITION (p=100) PARTITION (p=101) PARTITION (p=102);
        INSERT INTO t PARTITION (p) SELECT pos, 103 + pos DIV 2 FROM (SELECT posexplode(split(space(139), ' '))) x""")
    for skipped, count in [(0, 1), (0, 2), (0, 3), (1, 2), (20, 6)]:
        looked_at.clear()
        rows = hive(f"SELECT n + 1, p FROM t LIMIT {skipped}, {count}")
        assert rows == [f"{n + 1}\t{103 + n // 2}" for n in range(skipped, skipped + count)]
        assert not [path for path in looked_at if "p=13" in str(path)]
    looked_at.clear()
    assert hive("SELECT n FROM t WHERE n IN (1, 5, 9, 100) OR p < 0 LIMIT 3") == ["1", "5", "9"]
    assert not [path for path in looked_at if "p=13" in str(path)]
    assert len(hive("SELECT n FROM t LIMIT 139")) == 139
    assert hive("SELECT n FROM t WHERE n > 137 LIMIT 1") == ["138"]
    assert hive("SELECT n FROM t ORDER BY n DESC LIMIT 1") == ["139"]
    assert hive("WITH a AS (SELECT n FROM t) SELECT count(*) FROM (SELECT n FROM a LIMIT 2) b, a") == ["280"]


def test_a_limit_counts_rows_and_fetches_few_partitions(session, hive, tmp_path, monkeypatch):
    """The first ten files have only a header."""
    for number in range(100, 400):
        (directory := tmp_path / "t" / f"p={number}").mkdir(parents=True)
        (directory / "file").write_text("n\n" + f"{number}\n" * (number >= 110))
    hive(f"""CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '{tmp_path}/t'
        TBLPROPERTIES ('skip.header.line.count'='1'); MSCK REPAIR TABLE t""")
    fetched, real = [], sql.Partition
    session.settings.tuning = Tuning(prefetched_partitions=40)
    monkeypatch.setattr(sql, "Partition", lambda *fields: (fetched.append(1), real(*fields))[1])
    assert hive("SELECT * FROM t LIMIT 1") == ["110\t110"]
    assert len(fetched) < 150
    assert hive("SELECT n FROM t WHERE p > 200 LIMIT 1; SELECT count(*) FROM t") == ["201", "290"]


@pytest.mark.parametrize(
    ("kind", "condition", "kept"),
    [
        ("INT", "p = 7", ["07", "7"]),
        ("INT", "p BETWEEN 9 AND 10 AND q <> 'x'", ["10", "9"]),
        ("INT", "p IS NULL", ["a/b"]),
        ("STRING", "p = 7", ["07", "7"]),
        ("STRING", "p IN ('7', 'a/b')", ["7", "a/b"]),
        ("STRING", "p = 'none'", []),
    ],
)
def test_a_filter_builds_only_the_partitions_that_pass(kind, condition, kept, session, hive, monkeypatch):
    hive(f"CREATE TABLE t (n INT) PARTITIONED BY (p {kind}, q STRING)")
    with session.warehouse.change(("default", "t")) as change:
        for value in [*map(str, range(60)), "07", "a/b"]:
            partition = change.add_partition(change.table("default", "t"), [value, "q=1"])
            Path(partition.location, "file").write_text("1\n")
    built, real = [], sql.Partition
    session.settings.tuning = Tuning(prefetched_partitions=2, metastore_lookup_keys=1)
    session.warehouse.close()  # the metastore takes the tuning when it opens
    monkeypatch.setattr(sql, "Partition", lambda *fields: (built.append(fields[0][0]), real(*fields))[1])
    assert hive(f"SELECT count(n) FROM t WHERE {condition}") == [str(len(kept))]
    assert built[2:] == kept


def test_an_insert_reads_no_row_for_each_table(session, hive, monkeypatch):
    hive(";".join(f"CREATE TABLE t{number} (n INT) PARTITIONED BY (p INT)" for number in range(30)))
    sizes, real = [], session.warehouse.metastore._run
    monkeypatch.setattr(
        session.warehouse.metastore, "_run", lambda *query: (rows := real(*query), sizes.append(len(rows)))[0]
    )
    hive("INSERT INTO t7 PARTITION (p=1) VALUES (1)")
    assert max(sizes) == 1
