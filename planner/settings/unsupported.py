"""Hive's settings and table properties that would change an answer in a way that dagengine does not follow.

SET accepts any value, so a cluster's hive-site.xml loads. The statements that a value would affect are refused.
"""

import re
from enum import Enum
from typing import NamedTuple

from formats.table import Table
from planner.errors import UnsupportedError
from planner.settings.registry import Settings


class Use(Enum):
    """What a statement does that a setting would change."""

    QUERY = "queries"
    READ = "reading a table"
    READ_TEXT = "reading text files"
    READ_BINARY = "reading files other than text"
    SAMPLE = "TABLESAMPLE by percent or size"
    UNNAMED_COLUMN = "an expression without an alias"
    SCRIPT = "TRANSFORM"
    DESCRIBE = "SHOW and DESCRIBE"
    UNPLACED_EXTERNAL = "CREATE EXTERNAL TABLE without LOCATION"


class Unsupported(NamedTuple):
    name: str
    use: Use
    default: str  # Hive's
    accepted: str = ""  # a pattern for the other values that give the default's answers


_HIVE = "org.apache.hadoop.hive."
_NOT_TRUE = "(?i)(?!true$).*"  # Hadoop takes any other word for the default

SETTINGS = (
    Unsupported("hive.autogen.columnalias.prefix.includefuncname", Use.UNNAMED_COLUMN, "false", _NOT_TRUE),
    Unsupported("hive.compat", Use.QUERY, "0.12", r"(?!(latest|0\.13)$).*"),
    Unsupported("hive.ddl.output.format", Use.DESCRIBE, "text", "(?!json$).*"),
    Unsupported("hive.exec.script.wrapper", Use.SCRIPT, ""),
    Unsupported("hive.fetch.output.serde", Use.QUERY, _HIVE + "serde2.DelimitedJSONSerDe"),
    Unsupported("hive.mapred.partitioner", Use.QUERY, _HIVE + "ql.io.DefaultHivePartitioner"),
    Unsupported("hive.metastore.warehouse.external.dir", Use.UNPLACED_EXTERNAL, ""),
    Unsupported("hive.sample.seednumber", Use.SAMPLE, "0"),
    Unsupported("hive.script.operator.id.env.var", Use.SCRIPT, "HIVE_SCRIPT_OPERATOR_ID"),
    Unsupported("hive.script.recordreader", Use.SCRIPT, _HIVE + "ql.exec.TextRecordReader"),
    Unsupported("hive.script.recordwriter", Use.SCRIPT, _HIVE + "ql.exec.TextRecordWriter"),
    Unsupported("hive.script.serde", Use.SCRIPT, _HIVE + "serde2.lazy.LazySimpleSerDe"),
    Unsupported("hive.test.mode", Use.QUERY, "false", _NOT_TRUE),
    Unsupported("mapred.input.pathFilter.class", Use.READ, ""),
    Unsupported("mapred.linerecordreader.maxlength", Use.READ_TEXT, "2147483647"),
    Unsupported("mapreduce.input.linerecordreader.line.maxlength", Use.READ_TEXT, "2147483647"),
    Unsupported("mapreduce.input.pathFilter.class", Use.READ, ""),
    Unsupported("metastore.warehouse.external.dir", Use.UNPLACED_EXTERNAL, ""),
)
PROPERTIES = (
    # Hive copies a table's properties into the settings of the job that reads it.
    *(each for each in SETTINGS if each.use in (Use.READ, Use.READ_TEXT)),
    # Whether Hive skips rows of such files depends on its plan for the query.
    Unsupported("skip.footer.line.count", Use.READ_BINARY, "0"),
    Unsupported("skip.header.line.count", Use.READ_BINARY, "0"),
    Unsupported("storage_handler", Use.READ, ""),
)


def check_settings(settings: Settings, *uses: Use) -> None:
    for each in SETTINGS:
        if each.use in uses and _differs(value := settings.text(each.name), each):
            raise UnsupportedError(
                f"{each.name}={value} is not supported for {each.use.value}. Run SET {each.name}={each.default}; first."
            )


def check_properties(table: Table, *uses: Use) -> None:
    for each in PROPERTIES:
        for kind, properties in (("TBLPROPERTIES", table.properties), ("SERDEPROPERTIES", table.storage.properties)):
            if each.use in uses and _differs(value := properties.get(each.name), each):
                raise UnsupportedError(
                    f"The property {each.name}={value} is not supported for {each.use.value}. "
                    f"Run ALTER TABLE {table.full_name} SET {kind} ('{each.name}'='{each.default}'); first."
                )


def default_of(name: str) -> str | None:
    return next((each.default for each in SETTINGS if each.name == name and each.default), None)


def _differs(value: str | None, setting: Unsupported) -> bool:
    text = (value or "").strip()
    return text not in ("", setting.default) and not re.fullmatch(setting.accepted, text)
