"""Settings of DDL and the other commands."""

from planner.settings.registry import Setting

DEFAULT_FORMAT = Setting("hive.default.fileformat", "textfile", "The format of a table created without STORED AS.")
MANAGED_FORMAT = Setting("hive.default.fileformat.managed", "none", "The same for managed tables, unless it is none.")
DEFAULT_SERDE = Setting(
    "hive.default.serde", "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe", "The SerDe of text and SequenceFile."
)
RCFILE_SERDE = Setting(
    "hive.default.rcfile.serde",
    "org.apache.hadoop.hive.serde2.columnar.LazyBinaryColumnarSerDe",
    "The SerDe of a table STORED AS RCFILE.",
)
DEFAULT_PROPERTIES = Setting("hive.table.parameters.default", "", "Properties of every new table: `a=1,b=2`.")
LIKE_PROPERTIES = Setting(
    "hive.ddl.createtablelike.properties.whitelist", "", "The properties that CREATE TABLE LIKE copies: `a,b`."
)
CHECK_TYPE_CHANGES = Setting(
    "hive.metastore.disallow.incompatible.col.type.changes",
    True,
    "Refuse an ALTER that gives a column a type to which its values do not convert implicitly.",
    aliases=("metastore.disallow.incompatible.col.type.changes",),
)
SCHEMA_EVOLUTION = Setting(
    "hive.exec.schema.evolution", True, "Refuse to reorder or drop an ORC table's columns, or to change its format."
)
INSERT_INTO_EXTERNAL = Setting("hive.insert.into.external.tables", True, "An INSERT may write to an external table.")
DROP_IGNORES_MISSING = Setting("hive.exec.drop.ignorenonexistent", True, "DROP of a missing object succeeds.")
CHECK_FILE_FORMAT = Setting("hive.fileformat.check", True, "LOAD DATA refuses files of another format.")
STRICT_BUCKETING = Setting(
    "hive.strict.checks.bucketing", True, "LOAD DATA into a bucketed table always sorts the rows into buckets."
)
DECODE_PARTITION_NAMES = Setting("hive.decode.partition.name", False, "SHOW PARTITIONS undoes %-escapes.")
PARTITION_COLUMNS_APART = Setting(
    "hive.display.partition.cols.separately", True, "DESCRIBE lists partition columns in a section of their own."
)
