import random
import subprocess
import sys

import pytest

from formats.errors import HiveError
from formats.table import Storage
from planner.errors import ParseError, UnsupportedError
from planner.hiveql.commands import parse_command
from planner.hiveql.commands.storage import parse_storage
from planner.hiveql.types import parse_type
from planner.settings import Settings

STATEMENTS = [
    "CREATE EXTERNAL TABLE IF NOT EXISTS d.t (a INT NOT NULL DISABLE COMMENT 'x', b MAP<STRING,ARRAY<DECIMAL(5,2)>>, "
    "CONSTRAINT k PRIMARY KEY (a) DISABLE NOVALIDATE RELY) PARTITIONED BY (p DATE) CLUSTERED BY (a) SORTED BY (a DESC) "
    "INTO 2 BUCKETS SKEWED BY (a) ON (1, 2) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' STORED AS TEXTFILE "
    "LOCATION '/x' TBLPROPERTIES ('k' = 'v')",
    "CREATE OR REPLACE VIEW v (a COMMENT 'x') PARTITIONED ON (a) AS SELECT 1",
    "ALTER TABLE t PARTITION (p = 1, q) CHANGE COLUMN a b INT DEFAULT 5 ENABLE AFTER c CASCADE",
    "ALTER TABLE t DROP IF EXISTS PARTITION (p < 1, q = 'x'), PARTITION (p != 2) PURGE",
    "LOAD DATA LOCAL INPATH 'x' OVERWRITE INTO TABLE t PARTITION (p = 1) INPUTFORMAT 'a' SERDE 'b'",
    "SHOW TABLE EXTENDED IN d LIKE 't*' PARTITION (p = 1)",
    "DESCRIBE FORMATTED d.t PARTITION (p = 1) a.$elem$",
    "ANALYZE TABLE t PARTITION (p) COMPUTE STATISTICS FOR COLUMNS a, b",
    "EXPLAIN VECTORIZATION ONLY DETAIL TRUNCATE TABLE t COLUMNS (a)",
    "ADD FILES a.py 'b c.py'",
]


@pytest.mark.parametrize(
    "sql", ["SELECT 1", " -- note\n(select 1)", "/* drop */ FROM t INSERT INTO u SELECT 1", "shows"]
)
def test_anything_else_is_left_to_the_query_parser(sql):
    assert parse_command(sql) is None


def test_a_query_loads_no_family():
    code = (
        "import sys, planner.hiveql.commands as c; c.parse_command('select 1');"
        "print(*[name for name in sys.modules if name.startswith(c.__name__ + '.')])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["planner.hiveql.commands.base"]


@pytest.mark.parametrize("sql", STATEMENTS)
def test_a_damaged_statement_parses_or_fails_cleanly(sql):
    assert parse_command(sql)
    words, chance = sql.split(), random.Random(sql)
    damaged = [words[:end] for end in range(1, len(words))]
    damaged += [[*words[:i], chance.choice(["", *words]), *words[i + 1 :]] for i in range(1, len(words))]
    failures = []
    for each in damaged:
        try:
            parse_command(" ".join(each))
        except HiveError as error:
            failures.append(error)
    assert failures
    assert all(error.line == 1 for error in failures)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("CREATE TABLE t (\n  a INT,\n  b STRNG)", "Line 3:4 'STRNG' is not a type. Did you mean 'string'?"),
        ("CREATE TABLE t (date INT)", "Line 1:16 Expected a column name, but 'date' is a reserved word. Write `date`"),
        ("CREATE TABLE t (a VARCHAR)", "VARCHAR needs a length"),
        ("CREATE TABLE t (a INT) PARTITION BY (b INT)", "Did you mean 'partitioned'?"),
        ("CREATE TABLE t (a INT) STORED AS ORC PARTITIONED BY (b INT)", "Line 1:37 Expected LOCATION, TBLPROPERTIES"),
        ("SHOW TABELS", "Did you mean 'tables'?"),
        ("LOAD DATA LOCAL INPATH 'x' INTO t", "Line 1:32 Expected TABLE, but found 't'."),
        ("CREATE TABLE t (a " + "ARRAY<" * 5000, "at most 100 levels"),
    ],
    ids=lambda value: value[:30],
)
def test_an_error_says_where_and_what(sql, message):
    with pytest.raises(ParseError) as caught:
        parse_command(sql)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("UPDATE t SET a = 1", "UPDATE"),
        ("DELETE FROM t WHERE a = 1", "DELETE FROM"),
        ("MERGE INTO t USING u ON a = b WHEN MATCHED THEN DELETE", "MERGE"),
        ("CREATE MATERIALIZED VIEW v AS SELECT 1", "CREATE MATERIALIZED VIEW"),
        ("CREATE TABLE t (a INT) STORED BY 'x.Handler'", "STORED BY"),
        ("SET ROLE admin", "SET ROLE"),
        ("CREATE INDEX i ON TABLE t (a) AS 'COMPACT'", "CREATE INDEX"),
        ("EXPORT TABLE t TO '/x'", "EXPORT"),
        ("ALTER TABLE t PARTITION (p = 1) COMPACT 'major'", "COMPACT"),
        ("EXPLAIN CREATE ROLE r", "CREATE ROLE"),
    ],
)
def test_refusals_name_the_statement(sql, name):
    with pytest.raises(UnsupportedError, match=f"{name} is not supported. [A-Z]"):
        parse_command(sql)


@pytest.mark.parametrize(
    ("sql", "outside"),
    [
        ("SHOW TABLES", False),
        ("SET role = admin", False),
        ("dfs -cat /a", False),
        ("MSCK TABLE t", False),
        ("EXPLAIN LOAD DATA INPATH 'a' INTO TABLE t", False),
        ("DROP TABLE t", False),
        ("LOAD DATA LOCAL INPATH 'a' INTO TABLE t", False),
        ("LOAD DATA INPATH 'a' INTO TABLE t", True),
        ("dfs -rm /a", True),
        ("!ls", True),
    ],
)
def test_a_command_says_what_it_may_change(sql, outside):
    assert bool(parse_command(sql).outside_effect) == outside


def test_explain_keeps_the_statement_in_place():
    command = parse_command("EXPLAIN ANALYZE\n  FORMATTED SELECT 1")
    assert (command.statement, command.analyze, command.formatted) == ("\n" + " " * 12 + "SELECT 1", True, True)
    assert not parse_command("EXPLAIN ANALYZE TABLE t COMPUTE STATISTICS").analyze


def test_types_are_spelt_as_hive_does():
    text = "Struct<`A b`:Numeric(4), c:UnionType<Integer, Double Precision>, d:timestamp with local time zone>"
    assert str(parse_type(text)) == "struct<A b:decimal(4,0),c:uniontype<int,double>,d:timestamp with local time zone>"


def test_a_row_format_overrides_the_serde_of_a_file_format():
    assert parse_storage("", Settings()) == Storage()
    storage = parse_storage("ROW FORMAT SERDE 'x' WITH SERDEPROPERTIES ('a'='b') STORED AS SEQUENCEFILE", Settings())
    assert (storage.serde, storage.properties) == ("x", {"a": "b"})
    assert storage.input_format == "org.apache.hadoop.mapred.SequenceFileInputFormat"
