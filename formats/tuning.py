"""The thresholds of readers and writers. They are the `formats` part of `planner.tuning.Tuning`."""

from typing import NamedTuple


class FormatTuning(NamedTuple):
    # Text
    text_first_bytes: int = 1 << 17  # the first block is small, so that the first rows come at once
    text_block_bytes: int = 1 << 24
    text_peek_bytes: int = 1 << 12  # read at a time in search of a line's end
    record_block_bytes: int = 1 << 21  # with a custom record delimiter
    text_batch_bytes: int = 1 << 20  # small files are decoded together up to this size
    text_large_batch_bytes: int = 1 << 23  # or this, if nobody waits for the first rows
    text_bulk_bytes: int = 1 << 23  # a larger scan uses parsers that are slow to set up

    # ORC
    orc_batch_rows: int = 1 << 15  # these fit in the processor's cache
    orc_parallel_batch_rows: int = 1 << 18  # when each thread decodes a few columns
    orc_batch_bytes: int = 1 << 25
    orc_read_ahead_bytes: int = 1 << 26
    orc_thread_min_bytes: int = 1 << 20
    orc_small_files_bytes: int = 1 << 15  # several files are decoded at once only up to this size

    # Parquet
    parquet_batch_bytes: int = 1 << 22  # Polars holds about thirty batches while their consumer is busy
    parquet_batch_rows: int = 1 << 16
    parquet_whole_group_bytes: int = 1 << 26  # a smaller row group is decoded whole under any memory limit

    # All formats
    eager_scan_bytes: int = 1 << 15  # less is quicker to decode than to plan
    write_batch_rows: int = 1 << 17
    write_batch_bytes: int = 64 << 20
    write_column_min_bytes: int = 1 << 15  # in a batch, under any memory limit; each row group adds to the footer
    merged_file_bytes: int = 256 << 20  # the largest file that CONCATENATE makes, as in Hive

    # Writing partitions and buckets
    write_buffer_bytes: int = 128 << 20
    write_piece_bytes: int = 1 << 20  # batches are joined until there is this much for each file
    write_run_rows: int = 4096  # consecutive rows of one file, from which slicing beats copying


DEFAULT_TUNING = FormatTuning()
