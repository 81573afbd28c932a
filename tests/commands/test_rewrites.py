"""CONCATENATE and TRUNCATE ... COLUMNS keep what files hold, whatever the table says of it at the time."""

from pathlib import Path

import pyarrow as pa
import pyorc
import pytest
from pyarrow import orc

from dagengine.session import Session
from formats.hadoop.rcfile_groups import COLUMN_COUNT, Column, Group, write_groups
from formats.tuning import FormatTuning
from planner.tuning import Tuning
from tests.support import printed

UNCHECKED = "SET hive.metastore.disallow.incompatible.col.type.changes=false; SET hive.exec.schema.evolution=false;"
COLUMNS = "k INT, n BIGINT, v VARCHAR(9), d DECIMAL(9,3), s STRUCT<a:INT,B:STRING>, last STRING"
ROW = "{0}, 5000000000, 'abcdefghi', 1.234, named_struct('a', 1, 'B', 'x'), 'z'"
KEPT = '\t5000000000\tabcdefghi\t1.234\t{"a":1,"b":"x"}\tz'
TEXT_RCFILE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe' STORED AS RCFILE"
NARROWINGS = [
    ("n BIGINT", "renamed BIGINT"),
    ("n BIGINT", "n INT"),
    ("VARCHAR(9)", "VARCHAR(2)"),
    ("DECIMAL(9,3)", "DECIMAL(9,1)"),
    (",B:STRING", ""),
    (", last STRING", ""),
]


def files(session, below="t"):
    return sorted(path for path in Path(session.warehouse.root, below).rglob("[!.]*") if path.is_file())


def narrow_around(hive, storage, statement, old, new):
    hive(f"CREATE TABLE t ({COLUMNS}) {storage};" + "".join(f"INSERT INTO t SELECT {ROW.format(k)};" for k in (1, 2)))
    hive(f"{UNCHECKED} ALTER TABLE t REPLACE COLUMNS ({COLUMNS.replace(old, new)}); {statement}")
    return [row.lower() for row in hive(f"ALTER TABLE t REPLACE COLUMNS ({COLUMNS}); SELECT * FROM t")]


@pytest.mark.parametrize("storage", ["STORED AS ORC", "STORED AS RCFILE", TEXT_RCFILE])
@pytest.mark.parametrize(("old", "new"), NARROWINGS)
def test_concatenate_keeps_what_the_table_does_not_name(session, hive, storage, old, new):
    assert narrow_around(hive, storage, "ALTER TABLE t CONCATENATE", old, new) == [f"1{KEPT}", f"2{KEPT}"]
    assert len(files(session)) == 1


@pytest.mark.parametrize("storage", ["STORED AS RCFILE", TEXT_RCFILE])
@pytest.mark.parametrize(("old", "new"), NARROWINGS[1:])
def test_truncating_a_column_keeps_the_others(hive, storage, old, new):
    assert narrow_around(hive, storage, "TRUNCATE TABLE t COLUMNS (k)", old, new) == [f"null{KEPT}"] * 2


@pytest.mark.parametrize("storage", ["ORC", "RCFILE"])
def test_only_files_of_one_schema_are_merged(session, hive, storage):
    hive(f"""CREATE TABLE t (a INT) PARTITIONED BY (p INT) STORED AS {storage};
        INSERT INTO t PARTITION (p=1) VALUES (1); INSERT INTO t PARTITION (p=1) VALUES (2);
        ALTER TABLE t ADD COLUMNS (b INT) CASCADE; INSERT INTO t PARTITION (p=1) VALUES (3, 4);
        ALTER TABLE t ADD COLUMNS (c INT); ALTER TABLE t PARTITION (p=1) CONCATENATE""")
    assert len(files(session)) == 2
    assert hive("SELECT a, b FROM t ORDER BY a; SELECT count(*) FROM t") == ["1\tNULL", "2\tNULL", "3\t4", "3"]


@pytest.mark.parametrize("compressed", [False, True])
def test_emptied_and_filled_rcfiles_merge(session, hive, compressed):
    hive(f"""SET hive.exec.compress.output={compressed}; CREATE TABLE t (a INT, b STRING) STORED AS RCFILE;
        INSERT INTO t VALUES (1, 'x'); INSERT INTO t VALUES (2, 'y'); TRUNCATE TABLE t COLUMNS (b);
        INSERT INTO t VALUES (3, 'z'), (4, 'z'); INSERT INTO t VALUES (5, ''); ALTER TABLE t CONCATENATE""")
    assert len(files(session)) == 1
    assert hive("SELECT * FROM t") == ["1\tNULL", "2\tNULL", "3\tz", "4\tz", "5\t"]


def test_a_column_that_hive_truncated_is_null(session, hive):
    """Hive leaves such a column with neither values nor sizes."""
    hive("CREATE TABLE t (a STRING, b STRING) STORED AS RCFILE; INSERT INTO t VALUES ('x', 'y')")
    group = Group(1, [Column(b"z", b"\1"), Column(b"", b"")])
    write_groups([group], f"{session.warehouse.root}/t/1", None, {COLUMN_COUNT: "2"})
    assert hive("SELECT * FROM t; ALTER TABLE t CONCATENATE; SELECT * FROM t") == ["x\ty", "z\tNULL"] * 2


def test_truncating_keeps_each_bucket_in_its_file(session, hive):
    hive("""CREATE TABLE t (a INT, b INT) CLUSTERED BY (a) INTO 3 BUCKETS STORED AS RCFILE;
        INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO t VALUES (3, 3), (4, 4)""")
    before = hive(query := "SELECT a, input__file__name FROM t ORDER BY a"), files(session)
    assert (hive(f"TRUNCATE TABLE t COLUMNS (b); {query}"), files(session)) == before
    assert hive("SELECT count(b) FROM t") == ["0"]


def invalid_text(path):
    orc.write_table(pa.table({"a": pa.array([b"caf\xe9"]).view(pa.string())}), path)


def written(schema, value, **metadata):
    def write(path):
        with path.open("wb") as file, pyorc.Writer(file, schema) as out:
            out.set_user_metadata(**metadata)
            out.write((value,))

    return write


@pytest.mark.parametrize(
    "write",
    [
        invalid_text,
        written("struct<a:map<string,int>>", {None: 1}),
        written("struct<a:uniontype<int,string>>", 1),
        written("struct<a:timestamp with local time zone>", None),
        written("struct<a:int>", 1, origin=b"a note"),
    ],
)
def test_an_orc_file_that_cannot_be_copied_exactly_stays(session, hive, write):
    hive("CREATE TABLE t (other INT) STORED AS ORC")
    for name in "ab":
        write(Path(session.warehouse.root, "t", name))
    before = [path.read_bytes() for path in files(session)]
    hive("ALTER TABLE t CONCATENATE")
    assert [path.read_bytes() for path in files(session)] == before


def test_merged_files_have_a_limited_size(session, hive):
    hive("CREATE TABLE t (a INT) STORED AS RCFILE;" + "INSERT INTO t VALUES (1);" * 5)
    session.settings.tuning = Tuning(FormatTuning(merged_file_bytes=2 * files(session)[0].stat().st_size))
    assert hive("ALTER TABLE t CONCATENATE; SELECT sum(a) FROM t") == ["5"]
    assert len(files(session)) == 3


def test_a_rewrite_in_an_overlay_leaves_the_warehouse(session, hive, tmp_path):
    hive("CREATE TABLE t (a INT, b INT) STORED AS RCFILE;" + "INSERT INTO t VALUES (1, 2);" * 2)
    with Session({**dict(session.initial_settings), "dagengine.warehouse.overlay": str(tmp_path / "over")}) as trial:
        script = "TRUNCATE TABLE t COLUMNS (b); ALTER TABLE t CONCATENATE; SELECT * FROM t"
        assert printed(trial, script) == ["1\tNULL"] * 2
    assert (hive("SELECT * FROM t"), len(files(session))) == (["1\t2"] * 2, 2)


def test_a_temporary_table_is_rewritten(hive):
    hive("CREATE TEMPORARY TABLE t (a INT) STORED AS ORC;" + "INSERT INTO t VALUES (1);" * 2)
    assert hive("ALTER TABLE t CONCATENATE; SELECT sum(a), count(DISTINCT input__file__name) FROM t") == ["2\t1"]
