import fastavro
import pytest

from dagengine.session import Session
from planner.errors import SemanticError, UnsupportedError
from planner.settings import Settings
from planner.settings.unsupported import SETTINGS, Use

AFFECTED = {
    Use.QUERY: "SELECT 1",
    Use.READ: "SELECT * FROM t",
    Use.READ_TEXT: "SELECT * FROM t",
    Use.SAMPLE: "SELECT * FROM t TABLESAMPLE (50 PERCENT)",
    Use.UNNAMED_COLUMN: "SELECT max(n) FROM t",
    Use.SCRIPT: "SELECT TRANSFORM (n) USING 'cat' FROM t",
    Use.DESCRIBE: "SHOW TABLES",
    Use.UNPLACED_EXTERNAL: "CREATE EXTERNAL TABLE e (n INT)",
}
OTHER_VALUES = {"false": "TRUE", "0.12": "latest", "text": "json"}


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: setting.name)
def test_a_value_that_is_not_followed_stops_only_what_it_affects(hive, setting):
    hive(f"CREATE TABLE t AS SELECT 1 AS n; SET {setting.name}={OTHER_VALUES.get(setting.default, '7')}")
    with pytest.raises(UnsupportedError, match=setting.name):
        hive(AFFECTED[setting.use])
    hive("CREATE TABLE u (n INT); DROP TABLE u")
    if setting.use not in (Use.QUERY, Use.READ, Use.READ_TEXT):
        assert hive("SELECT n FROM t") == ["1"]
    hive(f"SET {setting.name}={setting.default}; {AFFECTED[setting.use]}")


@pytest.mark.parametrize(
    ("stored_as", "name"),
    [
        ("ORC", "skip.header.line.count"),
        ("SEQUENCEFILE", "skip.footer.line.count"),
        ("TEXTFILE", "mapreduce.input.linerecordreader.line.maxlength"),
        ("TEXTFILE", "storage_handler"),
    ],
)
def test_a_property_that_is_not_followed_stops_only_reads(hive, stored_as, name):
    hive(f"CREATE TABLE t STORED AS {stored_as} TBLPROPERTIES ('{name}'='1') AS SELECT 1 AS n")
    with pytest.raises(UnsupportedError, match=name) as refusal:
        hive("SELECT * FROM t")
    assert hive("DESCRIBE t")
    advice = str(refusal.value).partition("Run ")[2].partition(";")[0]
    assert hive(f"{advice}; SELECT * FROM t; DROP TABLE t") == ["1"]


def test_inserts_into_external_tables_can_be_forbidden(hive):
    hive("CREATE EXTERNAL TABLE e (n INT); CREATE TABLE m (n INT); SET hive.insert.into.external.tables=false")
    with pytest.raises(SemanticError, match="external table e"):
        hive("INSERT OVERWRITE TABLE e SELECT 1")
    assert hive("INSERT INTO m VALUES (1); SELECT * FROM m") == ["1"]


def test_avro_files_carry_the_namespace(hive, tmp_path):
    properties = "'avro.schema.name'='row', 'avro.schema.namespace'='shop'"
    hive(f"CREATE TABLE t STORED AS AVRO LOCATION '{tmp_path}/t' TBLPROPERTIES ({properties}) AS SELECT 1 AS n")
    with (tmp_path / "t/000000_0").open("rb") as file:
        assert fastavro.reader(file).writer_schema["name"] == "shop.row"


@pytest.mark.parametrize(
    ("name", "value", "used"),
    [
        ("hive.execution.engine", "spark", "tez"),
        ("hive.auto.convert.join", "ture", "true"),
        ("hive.exec.reducers.max", "0", "64"),
        ("mapred.reduce.tasks", "${n}", "-1"),
        ("tez.am.task.max.failed.attempts", "many", "4"),
    ],
)
def test_a_value_that_hive_takes_gives_way_to_the_default(session, hive, name, value, used):
    hive("SET hive.execution.engine=mr")
    (notice,) = session.execute(f"SET {name}={value}").notices
    assert value in notice and f"Using {used}" in notice
    assert hive(f"SET {name}; SELECT 1") == [f"{name}={used}", "1"]


def test_the_notice_for_a_starting_value_comes_once(tmp_path):
    with Session({"hive.metastore.warehouse.dir": str(tmp_path), "hive.execution.engine": "spark"}) as session:
        assert [len(session.execute("SET x=1").notices) for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("name", ["hive.execution.engine", "mapreduce.job.reduces", "dagengine.batch.count"])
def test_checked_values_are_refused(name):
    with pytest.raises(SemanticError, match=f"Cannot set {name} to 'abc'"):
        Settings({name: "abc"})


@pytest.mark.parametrize(
    ("storage", "name"), [("PARQUET", "parquet.column.index.access"), ("ORC", "orc.force.positional.evolution")]
)
def test_the_session_overrides_how_a_table_matches_columns(hive, tmp_path, storage, name):
    hive(f"""CREATE TABLE w STORED AS {storage} LOCATION '{tmp_path}/t' AS SELECT 1 AS a, 2 AS b;
        CREATE EXTERNAL TABLE t (b INT, a INT) STORED AS {storage} LOCATION '{tmp_path}/t'
        TBLPROPERTIES ('{name}'='true')""")
    assert hive(f"SELECT b FROM t; SET {name}=false; SELECT b FROM t") == ["1", "2"]


def test_a_table_follows_its_avro_schema_file(hive, tmp_path):
    schema, head = tmp_path / "s.avsc", '{"type": "record", "name": "r", "fields": [{"name": "a", "type": "int"}'
    schema.write_text(head + "]}")
    hive(f"""CREATE TABLE t PARTITIONED BY (p INT) STORED AS AVRO TBLPROPERTIES ('avro.schema.url'='{schema}');
        INSERT INTO t PARTITION (p=0) VALUES (1)""")
    schema.write_text(head + ', {"name": "b", "type": "int", "default": 7}]}')
    assert hive("INSERT INTO t PARTITION (p=0) VALUES (2, 3); SELECT * FROM t") == ["1\t7\t0", "2\t3\t0"]
    schema.unlink()
    assert hive("DROP TABLE t; SHOW TABLES") == []
