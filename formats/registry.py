"""Hive's class names, and the modules that stand in for them. A module is imported when a table first needs it."""

import re
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import cast

from formats.errors import StorageError
from formats.interface import Encoding, Format, RowSerDe
from formats.table import MULTI_DELIMIT_SERDES, Partition, Storage, Table
from formats.types import STRING, Field

_SERDE = "org.apache.hadoop.hive.serde2."
_IO = "org.apache.hadoop.hive.ql.io."
_MAPRED = "org.apache.hadoop.mapred."

TEXT = Storage()
SEQUENCEFILE = Storage(TEXT.serde, _MAPRED + "SequenceFileInputFormat", _IO + "HiveSequenceFileOutputFormat")
RCFILE = Storage(_SERDE + "columnar.LazyBinaryColumnarSerDe", _IO + "RCFileInputFormat", _IO + "RCFileOutputFormat")
ORC = Storage(_IO + "orc.OrcSerde", _IO + "orc.OrcInputFormat", _IO + "orc.OrcOutputFormat")
PARQUET = Storage(
    _IO + "parquet.serde.ParquetHiveSerDe",
    _IO + "parquet.MapredParquetInputFormat",
    _IO + "parquet.MapredParquetOutputFormat",
)
AVRO = Storage(_SERDE + "avro.AvroSerDe", _IO + "avro.AvroContainerInputFormat", _IO + "avro.AvroContainerOutputFormat")
JSON = Storage(_SERDE + "JsonSerDe")
OPEN_CSV_SERDE = _SERDE + "OpenCSVSerde"
COLUMNAR_SERDE = _SERDE + "columnar.ColumnarSerDe"

STORED_AS = {
    "textfile": TEXT,
    "sequencefile": SEQUENCEFILE,
    "rcfile": RCFILE,
    "orc": ORC,
    "orcfile": ORC,
    "parquet": PARQUET,
    "parquetfile": PARQUET,
    "avro": AVRO,
    "avrofile": AVRO,
    "jsonfile": JSON,
}

_INPUT_FORMATS = {
    TEXT.input_format: "text",
    SEQUENCEFILE.input_format: "hadoop.sequencefile",
    RCFILE.input_format: "hadoop.rcfile",
    ORC.input_format: "orc",
    PARQUET.input_format: "parquet",
    "parquet.hive.DeprecatedParquetInputFormat": "parquet",
    AVRO.input_format: "avro",
}
_OUTPUT_FORMATS = {
    TEXT.output_format: "text",
    _IO + "IgnoreKeyTextOutputFormat": "text",
    _MAPRED + "TextOutputFormat": "text",
    SEQUENCEFILE.output_format: "hadoop.sequencefile",
    _MAPRED + "SequenceFileOutputFormat": "hadoop.sequencefile",
    RCFILE.output_format: "hadoop.rcfile",
    ORC.output_format: "orc",
    PARQUET.output_format: "parquet",
    "parquet.hive.DeprecatedParquetOutputFormat": "parquet",
    AVRO.output_format: "avro",
}
_ROW_SERDES = {
    TEXT.serde: "serdes.delimited",
    _SERDE + "MetadataTypedColumnsetSerDe": "serdes.delimited",
    **dict.fromkeys(MULTI_DELIMIT_SERDES, "serdes.delimited"),
    OPEN_CSV_SERDE: "serdes.opencsv",
    JSON.serde: "serdes.json",
    "org.apache.hive.hcatalog.data.JsonSerDe": "serdes.json",
    _SERDE + "RegexSerDe": "serdes.regex",
    "org.apache.hadoop.hive.contrib.serde2.RegexSerDe": "serdes.regex",
    _SERDE + "lazybinary.LazyBinarySerDe": "hadoop.lazybinary",
}
# The other SerDes each belong to one format.
_OWN_SERDES = {
    RCFILE.serde: "hadoop.rcfile",
    COLUMNAR_SERDE: "hadoop.rcfile",
    ORC.serde: "orc",
    PARQUET.serde: "parquet",
    "parquet.hive.serde.ParquetHiveSerDe": "parquet",
    AVRO.serde: "avro",
}
_RECORD_FORMATS = ("text", "hadoop.sequencefile")
# The SerDe properties that say how a row is spelt as text.
_SPELLING = (
    r".*\.delim(iter)?|.*Char|(hive\.)?serialization\..*|hive\.lazysimple\..*"
    r"|timestamp\.formats|input\.regex.*|skip\..*"
)


def stored_as(name: str) -> Storage:
    if name.lower() not in STORED_AS:
        known = "TEXTFILE, ORC, PARQUET, AVRO, JSONFILE, SEQUENCEFILE or RCFILE"
        raise StorageError(f"Unrecognized file format in STORED AS clause: '{name.upper()}'. Use {known}.")
    return STORED_AS[name.lower()]


def check_classes(storage: Storage) -> None:
    """Refuse unknown classes. DDL checks no more, since ALTER TABLE changes the SerDe and the format in two steps."""
    _lookup({**_ROW_SERDES, **_OWN_SERDES}, storage.serde, "SerDe")
    _lookup(_INPUT_FORMATS, storage.input_format, "input format")
    _lookup(_OUTPUT_FORMATS, storage.output_format, "output format")


def check_definition(storage: Storage, columns: Sequence[Field], properties: Mapping[str, str]) -> None:
    """Refuse a new table whose SerDe cannot work with its columns or properties."""
    check_classes(storage)
    if storage.serde in _ROW_SERDES:
        check_row_serde(Encoding(tuple(columns), storage, {**storage.properties, **properties}), False)


def check_row_serde(encoding: Encoding, writing: bool) -> None:
    from formats.serdes.charset import charset_of

    charset_of(encoding)
    row_serde(encoding.storage).check(encoding, writing)


def check_writable(storage: Storage, columns: Sequence[Field], properties: Mapping[str, str] = {}) -> None:
    writer_for(storage).check(Encoding(tuple(columns), storage, {**storage.properties, **properties}), True)


def serde_columns(storage: Storage, properties: Mapping[str, str], declared: Sequence[Field]) -> tuple[Field, ...]:
    """Give a table's true columns: an Avro schema overrides the declared ones, and OpenCSVSerde makes them strings."""
    if storage.serde == OPEN_CSV_SERDE:
        return tuple(Field(column.name, STRING, "from deserializer") for column in declared)
    if storage.serde == AVRO.serde:
        from formats.avro.schema import table_columns

        return table_columns({**storage.properties, **properties}, declared)
    return tuple(declared)


def is_columnar(storage: Storage) -> bool:
    """Whether a scan passes over the columns that it does not want at no cost."""
    return _INPUT_FORMATS.get(storage.input_format) in ("orc", "parquet", "hadoop.rcfile")


def what_differs(one: Storage, other: Storage) -> str | None:
    """Name something that makes the two read a file differently, if anything does."""
    if (one.serde, one.input_format) != (other.serde, other.input_format):
        return "format"
    is_text = one.serde in _ROW_SERDES or one.serde == COLUMNAR_SERDE
    changed = sorted({name for name, _ in one.properties.items() ^ other.properties.items()})
    return next((name for name in changed if is_text and re.fullmatch(_SPELLING, name)), None)


def reader_for(storage: Storage) -> Format:
    return _load(_lookup(_INPUT_FORMATS, storage.input_format, "input format"), storage.input_format, storage)


def writer_for(storage: Storage) -> Format:
    return _load(_lookup(_OUTPUT_FORMATS, storage.output_format, "output format"), storage.output_format, storage)


def row_serde(storage: Storage) -> RowSerDe:
    return cast(RowSerDe, import_module("formats." + _lookup(_ROW_SERDES, storage.serde, "row SerDe")))


def encoding_of(table: Table, partition: Partition) -> Encoding:
    """Combine a partition's description with its table's, as Hive does for a scan."""
    properties = {**table.storage.properties, **table.properties}
    if reader_for(partition.storage).MATCHES_BY_NAME:
        return Encoding(table.columns, partition.storage, {**partition.storage.properties, **properties})
    if partition.storage != table.storage:
        properties.update(partition.storage.properties)
    return Encoding(partition.columns, partition.storage, properties)


def _lookup(known: Mapping[str, str], name: str, kind: str) -> str:
    if name not in known:
        raise StorageError(
            f"The {kind} '{name}' is not supported: Java classes cannot be loaded. "
            "Use one of the built-in formats and SerDes."
        )
    return known[name]


def _load(module: str, format_class: str, storage: Storage) -> Format:
    fits = module in _RECORD_FORMATS if storage.serde in _ROW_SERDES else module == _OWN_SERDES.get(storage.serde)
    if not fits:
        check_classes(storage)
        raise StorageError(
            f"The SerDe '{storage.serde}' does not work with '{format_class}'. Set both with SET FILEFORMAT."
        )
    return cast(Format, import_module("formats." + module))
