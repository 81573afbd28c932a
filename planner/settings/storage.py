"""Settings for reading and writing files."""

from dataclasses import replace

from formats.interface import WriteOptions
from formats.table import RECORD_DELIMITER, SESSION_RECORD_DELIMITER, Table
from planner.settings.registry import Setting, Settings
from planner.settings.unsupported import Use, check_properties, check_settings

COMPRESS_OUTPUT = Setting(
    "hive.exec.compress.output", False, "Compress the text, SequenceFile, RCFile and Avro files that queries write."
)
OUTPUT_CODEC = Setting(
    "mapreduce.output.fileoutputformat.compress.codec",
    "org.apache.hadoop.io.compress.DefaultCodec",
    "The codec of compressed text, SequenceFile and RCFile output.",
    aliases=("mapred.output.compression.codec",),
)
AVRO_CODEC = Setting("avro.output.codec", "deflate", "The codec of compressed Avro output.")
ORC_CODEC = Setting(
    "hive.exec.orc.default.compress",
    "ZLIB",
    "The codec of ORC tables without the property orc.compress.",
    aliases=("orc.compress",),
)
PARQUET_CODEC = Setting("parquet.compression", "SNAPPY", "The codec of Parquet tables without that property.")
EXTENSION = Setting(
    "hive.output.file.extension", "", "What ends the names of the files that queries write, as in .csv."
)
_DELIMITER = Setting(RECORD_DELIMITER, "", "What ends a record when text files are read. Empty means a line end.")

# These act as properties of every table that a query reads.
_READING = (
    Setting("hive.lazysimple.extended_boolean_literal", False, "Read T, t, 1, F, f and 0 in text as booleans."),
    Setting("hive.avro.timestamp.skip.conversion", False, "Take Avro timestamps without a zone as wall-clock time."),
    Setting("hive.parquet.timestamp.skip.conversion", True, "Take other tools' INT96 timestamps as wall-clock time."),
)
# Once set, even to false, these override a table's property of the same name, as in Hive.
_MATCHING = (
    Setting("parquet.column.index.access", False, "Match Parquet columns by position instead of by name."),
    Setting("orc.force.positional.evolution", False, "Match ORC columns by position instead of by name."),
)


def as_read(table: Table, settings: Settings) -> Table:
    """Add to a table's properties the settings that change what a scan reads, and refuse those that are not followed.

    The column cache is keyed by the properties, so it sees the settings too.
    """
    uses = Use.READ, Use.READ_TEXT if table.storage.input_format.endswith("TextInputFormat") else Use.READ_BINARY
    check_settings(settings, *uses)
    check_properties(table, *uses)
    added = {each.name: str(settings[each]) for each in _READING if settings[each] != each.default}
    if delimiter := settings[_DELIMITER]:
        added[SESSION_RECORD_DELIMITER] = delimiter
    given = dict(settings)
    forced = {each.name: str(settings[each]) for each in _MATCHING if each.name in given}
    return replace(table, properties={**added, **table.properties, **forced}) if added or forced else table


def write_options(settings: Settings) -> WriteOptions:
    compress = settings[COMPRESS_OUTPUT]
    return WriteOptions(
        codec=settings[OUTPUT_CODEC] if compress else None,
        avro_codec=settings[AVRO_CODEC] if compress else "null",
        orc_codec=settings[ORC_CODEC],
        parquet_codec=settings[PARQUET_CODEC],
        extension=settings[EXTENSION],
        tuning=settings.tuning.formats,
    )
