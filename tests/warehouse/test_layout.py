"""What a table's directory holds after a write, and what is read from it."""

import os
import random

import pytest

from formats.errors import HiveError
from formats.layout import list_files, parse_partition_name, partition_name
from formats.tuning import FormatTuning
from formats.types import STRING, Field
from planner.tuning import Tuning

NUMBERS = "(SELECT pos AS n FROM (SELECT posexplode(split(space({}), ' '))) x) numbers"


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names_in(directory):
    return [os.path.relpath(file.path, directory) for file in list_files(str(directory))]


def test_listing_skips_hidden_names_and_reads_subdirectories(tmp_path):
    make(tmp_path, "b", "a", "_SUCCESS", ".a.crc", "_tmp/c", "HIVE_UNION_SUBDIR_1/000000_0", "base_camp/d", "delta_1_1")
    assert names_in(tmp_path) == ["HIVE_UNION_SUBDIR_1/000000_0", "a", "b", "base_camp/d", "delta_1_1"]
    assert names_in(tmp_path / "missing") == []


@pytest.mark.parametrize("name", ["base_0000005", "delta_0000001_0000001_0000", "delete_delta_0000002_0000002_0000"])
def test_a_transactional_directory_is_refused_by_name(tmp_path, name):
    make(tmp_path, f"{name}/bucket_00000")
    with pytest.raises(HiveError, match=f"{name} belongs to a transactional"):
        list_files(str(tmp_path))


def test_a_link_that_loops_is_refused(tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    with pytest.raises(HiveError, match="again"):
        list_files(str(tmp_path))


def test_any_value_survives_as_a_partition_name():
    columns, chance = [Field("a", STRING), Field("b", STRING)], random.Random(0)
    assert partition_name(columns, ["AC/DC", ""]) == "a=AC%2FDC/b=__HIVE_DEFAULT_PARTITION__"
    for _ in range(500):
        values = ["".join(chance.choices("%25F/=.\0\n é:", k=chance.randint(1, 6))) for _ in columns]
        assert parse_partition_name(partition_name(columns, values)) == [("a", values[0]), ("b", values[1])]


def test_files_get_hives_names(hive, tmp_path):
    make(tmp_path, "kv.txt")
    hive(
        "CREATE TABLE t (n INT);"
        + f"INSERT INTO t VALUES (1); LOAD DATA LOCAL INPATH '{tmp_path}/kv.txt' INTO TABLE t;" * 2
    )
    assert names_in(tmp_path / "warehouse" / "t") == ["000000_0", "000000_0_copy_1", "kv.txt", "kv_copy_1.txt"]


@pytest.mark.parametrize("buffer_bytes", [1, 1 << 20])
def test_each_partition_has_a_file_for_every_bucket(session, hive, tmp_path, buffer_bytes):
    session.settings.tuning = Tuning(FormatTuning(write_buffer_bytes=buffer_bytes))
    hive(f"""SET hive.exec.dynamic.partition.mode=nonstrict; SET dagengine.batch.size=3;
        CREATE TABLE t (n INT) PARTITIONED BY (p INT) CLUSTERED BY (n) SORTED BY (n DESC) INTO 4 BUCKETS
        TBLPROPERTIES ('bucketing_version'='1');
        INSERT INTO t PARTITION (p) SELECT n, n % 2 FROM {NUMBERS.format(9)}""")
    files = sorted((tmp_path / "warehouse" / "t" / "p=1").iterdir())
    assert [file.name for file in files] == ["000000_0", "000001_0", "000002_0", "000003_0"]
    assert [file.read_text() for file in files] == ["", "9\n5\n1\n", "", "7\n3\n"]


@pytest.mark.parametrize("limit", ["dynamic.partitions", "dynamic.partitions.pernode", "created.files"])
def test_a_write_past_a_limit_names_it_and_leaves_nothing(hive, tmp_path, limit):
    insert = f"INSERT INTO t PARTITION (p) SELECT n, n FROM {NUMBERS.format(4)}"
    hive("SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TABLE t (n INT) PARTITIONED BY (p INT)")
    with pytest.raises(HiveError, match=f"hive.exec.max.{limit} "):
        hive(f"SET hive.exec.max.{limit}=3; {insert}")
    assert not list(tmp_path.rglob("*000000_0"))
    assert hive(f"SET hive.exec.max.{limit}=5; {insert}; SELECT count(*) FROM t") == ["5"]


def test_a_partition_never_mixes_formats(hive):
    hive("""CREATE TABLE t (n INT) PARTITIONED BY (p INT); INSERT INTO t PARTITION (p=1) VALUES (1);
        ALTER TABLE t SET FILEFORMAT orc""")
    with pytest.raises(HiveError, match="another format"):
        hive("INSERT INTO t PARTITION (p=1) VALUES (2)")
    assert hive("INSERT OVERWRITE TABLE t PARTITION (p=1) SELECT n + 2 FROM t; SELECT n FROM t") == ["3"]


def test_statistics_are_gathered_on_write_and_not_trusted_once_files_change(session, hive, tmp_path):
    def recorded():
        properties = session.warehouse.table("default", "t").properties
        return [properties.get(name) for name in ("numRows", "numFiles", "totalSize")]

    hive("CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2); INSERT INTO t VALUES (30)")
    assert recorded() == ["3", "2", "7"]
    (tmp_path / "warehouse" / "t" / "000000_0").write_text("123\n")
    assert hive("ALTER TABLE t SET TBLPROPERTIES ('numRows'='99'); SELECT count(*) FROM t") == ["2"]
    hive("INSERT INTO t VALUES (4)")
    assert recorded() == [None, "3", "9"]


@pytest.mark.parametrize(("partitions", "certain"), [(3, True), (60, False)])
def test_bounds_are_given_only_if_every_file_was_looked_at(session, hive, partitions, certain):
    hive(f"""SET hive.exec.dynamic.partition.mode=nonstrict;
        CREATE TABLE t (n INT) PARTITIONED BY (p INT) STORED AS parquet;
        INSERT INTO t PARTITION (p) SELECT n, n % {partitions} FROM {NUMBERS.format(119)}""")
    with session.snapshot() as snapshot:
        table = snapshot.table("default", "t")
        statistics = snapshot.statistics(table, snapshot.partitions(table), ["n"])
    assert (statistics.rows, statistics.exact) == (pytest.approx(120, rel=0.05), certain)
    column = statistics.columns.get("n")
    assert (column and column.high) == (119 if certain else None)


def test_msck_names_two_directories_that_spell_one_partition(hive, tmp_path):
    for name in ("p=100%", "p=100%25"):
        (tmp_path / "t" / name).mkdir(parents=True)
    hive(f"CREATE EXTERNAL TABLE t (n INT) PARTITIONED BY (p STRING) LOCATION '{tmp_path}/t'")
    with pytest.raises(HiveError, match=r"p=100% and .*p=100%25 are the same partition"):
        hive("MSCK REPAIR TABLE t")


@pytest.mark.parametrize("run", [1, 1000])
def test_clustered_and_mixed_rows_reach_their_partitions_in_order(session, hive, tmp_path, run):
    session.settings.tuning = Tuning(FormatTuning(write_run_rows=run))
    hive(f"""SET hive.exec.dynamic.partition.mode=nonstrict; CREATE TABLE t (n INT) PARTITIONED BY (p INT);
        INSERT INTO t PARTITION (p) SELECT n, nullif(n DIV 2 % 3, 2) FROM {NUMBERS.format(9)}""")
    files = sorted((tmp_path / "warehouse" / "t").glob("p=*/000000_0"))
    assert {file.parent.name: file.read_text().split() for file in files} == {
        "p=0": ["0", "1", "6", "7"],
        "p=1": ["2", "3", "8", "9"],
        "p=__HIVE_DEFAULT_PARTITION__": ["4", "5"],
    }
