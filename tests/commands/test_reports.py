"""The reports whose layout is new in Hive 3, and so cannot be recorded from Hive 2."""

from dataclasses import replace

import pytest

BLANK = "\t \t "


def row(*cells):
    return "\t".join([*(cell.ljust(20) for cell in cells), *" " * (3 - len(cells))])


def facts(lines):
    rows = ([cell.strip() for cell in line.split("\t") if cell.strip()] for line in lines)
    return {cells[0]: cells[1] for cells in rows if len(cells) > 1}


def test_describe_lists_partition_columns_twice(hive):
    hive("CREATE TABLE t (a INT COMMENT 'first') PARTITIONED BY (p DATE)")
    columns = [row("a", "int", "first"), row("p", "date", "")]
    heading = ["# Partition Information\t \t ", "# " + row("col_name", "data_type", "comment")]
    assert hive("DESCRIBE t") == [*columns, BLANK, *heading, columns[1]]
    assert hive("SET hive.display.partition.cols.separately=false; DESCRIBE t") == columns
    assert hive("SHOW COLUMNS IN t LIKE 'p*|z'") == ["p".ljust(20)]


def test_describe_formatted_adds_up_the_partitions(hive, session):
    hive("""
        CREATE TABLE t (a INT NOT NULL, CONSTRAINT k PRIMARY KEY (a) DISABLE) PARTITIONED BY (p INT)
        CLUSTERED BY (a) SORTED BY (a DESC) INTO 1 BUCKETS ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t';
        INSERT INTO t PARTITION (p = 1) VALUES (1), (2); INSERT INTO t PARTITION (p = 2) VALUES (3)""")
    lines = hive("DESCRIBE FORMATTED t")
    assert [line.split("\t")[0] for line in lines if line.startswith("# ") and "col_name" not in line] == [
        *("# Partition Information", "# Detailed Table Information", "# Storage Information"),
        *("# Constraints", "# Primary Key", "# Not Null Constraints"),
    ]
    assert row("Table Type:", "MANAGED_TABLE") in lines
    wanted = {"numPartitions": "2", "numRows": "3", "field.delim": "\\t", "Sort Columns:": "[Order(col:a, order:0)]"}
    assert wanted.items() <= facts(lines).items()
    one = facts(hive("DESCRIBE FORMATTED t PARTITION (p = 2)"))
    assert (one["Partition Value:"], one["Location:"]) == ("[2]", f"file:{session.warehouse.root}/t/p=2")
    assert hive("DESCRIBE EXTENDED t")[-2] == "Constraints\tPrimary Key for default.t:[a], Constraint Name: k\t "


def test_analyze_measures_columns_across_partitions(hive):
    hive("""
        CREATE TABLE t (n INT, s STRING, b BOOLEAN, l ARRAY<INT>) PARTITIONED BY (p INT);
        INSERT INTO t PARTITION (p = 1) SELECT 9, 'ab', true, array(1) UNION ALL SELECT NULL, 'abcde', true, array(2);
        INSERT INTO t PARTITION (p = 2) SELECT 10, NULL, false, array(3);
        ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS""")
    assert {"min": "9", "max": "10", "num_nulls": "1"}.items() <= facts(hive("DESCRIBE FORMATTED t n")).items()
    assert {"num_trues": "2", "num_falses": "1"}.items() <= facts(hive("DESCRIBE FORMATTED t b")).items()
    text = facts(hive("DESCRIBE FORMATTED t PARTITION (p = 1) s"))
    assert {"avg_col_len": "3.5", "max_col_len": "5", "distinct_count": "2"}.items() <= text.items()


def test_show_create_table_has_hives_layout(hive, session):
    hive("CREATE TABLE t (a INT, b STRING COMMENT 'it\\'s') PARTITIONED BY (p INT) CLUSTERED BY (a) INTO 3 BUCKETS")
    assert hive("SHOW CREATE TABLE t")[:-1] == [
        *("CREATE TABLE `t`(", "  `a` int, ", "  `b` string COMMENT 'it\\'s')", "PARTITIONED BY ( ", "  `p` int)"),
        *("CLUSTERED BY ( ", "  a) ", "INTO 3 BUCKETS"),
        *("ROW FORMAT SERDE ", "  'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe' "),
        *("STORED AS INPUTFORMAT ", "  'org.apache.hadoop.mapred.TextInputFormat' "),
        *("OUTPUTFORMAT ", "  'org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat'"),
        *("LOCATION", f"  'file:{session.warehouse.root}/t'", "TBLPROPERTIES (", "  'bucketing_version'='2', "),
    ]


@pytest.mark.parametrize(
    "create",
    [
        "TABLE d.t (`order` INT COMMENT 'a;b\\n\\\\ $\\{env:HOME}', `x``y` STRUCT<`from`:INT>) COMMENT '--' "
        "CLUSTERED BY (`order`) SORTED BY (`order` DESC) INTO 2 BUCKETS SKEWED BY (`order`) ON (1, 2) "
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\001' ESCAPED BY '\\\\' TBLPROPERTIES ('it\\'s' = 'é')",
        "EXTERNAL TABLE d.t (a DECIMAL(9,2)) PARTITIONED BY (p CHAR(2) COMMENT 'p') STORED AS PARQUET",
        "TABLE d.t (a INT) STORED AS AVRO",
    ],
)
def test_show_create_table_runs_as_it_is(create, hive, session):
    def definition():
        table = session.warehouse.table("d", "t")
        return replace(table, created=0, properties={**table.properties, "transient_lastDdlTime": ""})

    hive(f"CREATE DATABASE d; CREATE {create}")
    before, text = definition(), "\n".join(hive("SHOW CREATE TABLE d.t"))
    hive(f"DROP TABLE d.t; {text}")
    assert definition() == before


def test_show_create_of_a_view_and_a_database_run_as_they_are(hive):
    hive("CREATE DATABASE d COMMENT 'x' WITH DBPROPERTIES ('k' = 'v'); CREATE VIEW d.v (n) AS SELECT 1 + 1")
    described = hive("DESCRIBE DATABASE EXTENDED d")
    script = "\n".join(hive("SHOW CREATE DATABASE d")) + ";" + "\n".join(hive("SHOW CREATE TABLE d.v"))
    assert hive(f"DROP DATABASE d CASCADE; {script}; SELECT n FROM d.v") == ["2"]
    assert hive("DESCRIBE DATABASE EXTENDED d") == described
    assert described[0].endswith("\tUSER\t{k=v}")


def test_show_table_extended_counts_files(hive):
    hive("CREATE TABLE t (a INT, b ARRAY<BIGINT>); INSERT INTO t SELECT 1, array(22L)")
    lines = hive("SHOW TABLE EXTENDED LIKE 't'")
    assert {"columns:struct columns { i32 a, list<i64> b}", "totalNumberFiles:1", "totalFileSize:5"} <= set(lines)


def test_functions_are_listed_and_described(hive):
    hive("CREATE TEMPORARY MACRO cosy(x INT) x + 1")
    assert hive("SHOW FUNCTIONS LIKE 'cos*'") == ["cos", "cosy"]
    assert hive("SHOW FUNCTIONS 'a(sin|cos)'") == ["acos", "asin"]
    assert hive("DESCRIBE FUNCTION <=>") == hive("DESCRIBE FUNCTION EXTENDED `<=>`")[:1]
    assert hive("DESCRIBE FUNCTION nope") == ["Function 'nope' does not exist."]
