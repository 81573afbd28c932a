"""Settings for reading and writing files."""

from formats.interface import WriteOptions
from planner.settings.registry import Setting, Settings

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


def write_options(settings: Settings) -> WriteOptions:
    compress = settings[COMPRESS_OUTPUT]
    return WriteOptions(
        codec=settings[OUTPUT_CODEC] if compress else None,
        avro_codec=settings[AVRO_CODEC] if compress else "null",
        orc_codec=settings[ORC_CODEC],
        parquet_codec=settings[PARQUET_CODEC],
    )
