"""What the metastore knows of a table, which is all that a reader or writer needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from formats.types import Field

DEFAULT_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MULTI_DELIMIT_SERDES = [f"org.apache.hadoop.hive.{each}.MultiDelimitSerDe" for each in ("contrib.serde2", "serde2")]
RECORD_DELIMITER = "textinputformat.record.delimiter"
SESSION_RECORD_DELIMITER = f"session:{RECORD_DELIMITER}"  # carries the setting, which comes before a table's own
PUBLIC = "public"  # the role that every user has


class TableKind(Enum):
    MANAGED = "MANAGED_TABLE"
    EXTERNAL = "EXTERNAL_TABLE"
    VIEW = "VIRTUAL_VIEW"


@dataclass(frozen=True)
class Storage:
    """How rows are encoded, by Hive's class names."""

    serde: str = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
    input_format: str = "org.apache.hadoop.mapred.TextInputFormat"
    output_format: str = "org.apache.hadoop.hive.ql.io.HiveIgnoreKeyTextOutputFormat"
    properties: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Buckets:
    columns: tuple[str, ...]
    count: int
    sorted_by: tuple[tuple[str, bool], ...] = ()  # column, descending


@dataclass(frozen=True)
class Skew:
    columns: tuple[str, ...]
    values: tuple[tuple[str, ...], ...]
    as_directories: bool = False


@dataclass(frozen=True)
class Constraint:
    kind: str  # PRIMARY KEY, FOREIGN KEY, UNIQUE, NOT NULL, DEFAULT or CHECK
    name: str
    columns: tuple[str, ...]
    expression: str | None = None  # the HiveQL of a DEFAULT or CHECK
    parent_table: str | None = None
    parent_columns: tuple[str, ...] = ()
    enabled: bool = False
    rely: bool = False


@dataclass(frozen=True)
class Grant:
    principal: str  # a user, or PUBLIC
    privilege: str
    grant_option: bool
    grantor: str
    time: float
    renewed: float = 0  # the time of the latest GRANT, and of the latest WITH GRANT OPTION. 0 in format version 1
    option_renewed: float = 0

    def since(self, start: float) -> "Grant | None":
        """Return as much of it as was granted from `start` on. The rest was meant for an earlier user of the name."""
        if self.renewed < start:
            return None
        return self if self.option_renewed >= start else replace(self, grant_option=False)


@dataclass(frozen=True)
class Table:
    database: str
    name: str
    columns: tuple[Field, ...]
    partition_columns: tuple[Field, ...] = ()
    kind: TableKind = TableKind.MANAGED
    location: str = ""  # an absolute path or URI; empty for a view, and until the warehouse places the table
    storage: Storage = field(default_factory=Storage)
    properties: Mapping[str, str] = field(default_factory=dict, hash=False)  # TBLPROPERTIES; the comment too
    buckets: Buckets | None = None
    skew: Skew | None = None
    constraints: tuple[Constraint, ...] = ()
    temporary: bool = False
    view_text: str | None = None  # as written
    expanded_view_text: str | None = None  # with `*` spelt out and tables qualified
    owner: str = ""
    created: int = 0
    grants: tuple[Grant, ...] = ()
    owned_since: float = field(default=0, compare=False)  # an account that was added later does not own it

    @property
    def full_name(self) -> str:
        return f"{self.database}.{self.name}"


@dataclass(frozen=True)
class Partition:
    """A directory of files with one schema and format. An unpartitioned table is read as one, with no values."""

    values: tuple[str, ...]  # unescaped, in the order of the partition columns; NULL is DEFAULT_PARTITION
    location: str
    columns: tuple[Field, ...]
    storage: Storage
    buckets: Buckets | None = None
    properties: Mapping[str, str] = field(default_factory=dict, hash=False)
    created: int = 0
