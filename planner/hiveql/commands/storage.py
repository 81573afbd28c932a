"""ROW FORMAT and STORED AS."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from formats.registry import stored_as
from formats.table import Storage
from planner.errors import SemanticError
from planner.hiveql.commands import clauses
from planner.hiveql.commands.refusals import refusal
from planner.hiveql.cursor import Cursor, parse_all
from planner.settings import Settings, tables

_DELIMITERS = {
    "FIELDS TERMINATED BY": "field.delim",
    "ESCAPED BY": "escape.delim",
    "COLLECTION ITEMS TERMINATED BY": "collection.delim",
    "MAP KEYS TERMINATED BY": "mapkey.delim",
    "LINES TERMINATED BY": "line.delim",
    "NULL DEFINED AS": "serialization.null.format",
}


@dataclass(frozen=True)
class StorageClause:
    """What a statement says of a format. Settings supply the rest."""

    serde: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    format_name: str | None = None
    format_classes: tuple[str, str] | None = None  # input, output

    def resolve(self, settings: Settings, default_format: str = "textfile") -> Storage:
        if self.format_classes:
            storage = Storage(settings[tables.DEFAULT_SERDE], *self.format_classes)
        else:
            name = (self.format_name or default_format).lower()
            storage = stored_as(name)
            if name == "rcfile":
                storage = replace(storage, serde=settings[tables.RCFILE_SERDE])
            elif name in ("textfile", "sequencefile"):
                storage = replace(storage, serde=settings[tables.DEFAULT_SERDE])
        return replace(storage, serde=self.serde or storage.serde, properties={**storage.properties, **self.properties})


def parse_storage(sql: str, settings: Settings) -> Storage:
    """Parse `ROW FORMAT ... STORED AS ...`, of which either part may be missing. The default is text."""
    return parse_all(sql, storage_clause).resolve(settings)


def storage_clause(cursor: Cursor) -> StorageClause:
    clause = _row_format(cursor) if cursor.accept("ROW FORMAT") else StorageClause()
    if cursor.at("STORED BY"):
        raise refusal(cursor, "STORED BY")
    return file_format(cursor, clause) if cursor.accept("STORED AS") else clause


def file_format(cursor: Cursor, clause: StorageClause) -> StorageClause:
    if not cursor.accept("INPUTFORMAT"):
        return replace(clause, format_name=cursor.name("a file format, such as TEXTFILE, ORC or PARQUET"))
    input_format = cursor.string()
    cursor.expect("OUTPUTFORMAT")
    clause = replace(clause, format_classes=(input_format, cursor.string()))
    clause = replace(clause, serde=cursor.string_after("SERDE") or clause.serde)
    cursor.string_after("INPUTDRIVER")  # Hive reads these two and keeps neither
    cursor.string_after("OUTPUTDRIVER")
    return clause


def _row_format(cursor: Cursor) -> StorageClause:
    if cursor.expect("DELIMITED", "SERDE") == "SERDE":
        return StorageClause(cursor.string(), clauses.properties_after(cursor, "WITH SERDEPROPERTIES"))
    properties = {}
    for phrase, key in _DELIMITERS.items():
        if cursor.accept(phrase):
            token, properties[key] = cursor.token, cursor.string()
            if key == "line.delim" and properties[key] not in ("\n", "10"):
                raise cursor.located(SemanticError, "LINES TERMINATED BY only supports newline '\\n'.", token)
    if "field.delim" in properties:
        properties["serialization.format"] = properties["field.delim"]
    return StorageClause(properties=properties)
