"""The thresholds that choose between algorithms or size the work. They affect speed and memory, not results.

A session takes one `Tuning` and hands it to its rules, tasks and readers. Tests lower a threshold to reach, with small
tables, the code for large ones: `Session(settings, tuning=Tuning(rollup_min_rows=0))`.
"""

from typing import NamedTuple

from formats.tuning import FormatTuning


class Tuning(NamedTuple):
    formats: FormatTuning = FormatTuning()

    # Logical rules
    eager_aggregate_min_reduction: float = 4  # aggregate below a join if that divides the rows by this
    precompute_min_size_ratio: float = 4  # compute on a join's right side if it is this many times smaller
    semi_join_distinct_min_reduction: float = 8
    percentile_count_min_rows: int = 200_000
    percentile_count_min_reduction: float = 8  # count equal values first if that divides the rows by this
    prefetched_partitions: int = 256  # the others are fetched from the metastore when they are used
    limit_min_skipped_partitions: int = 32  # listing fewer costs less than sampling for a LIMIT
    limit_max_sampled_partitions: int = 1024
    limit_max_rows: int = 100_000  # the sampled rows are read twice
    limit_max_tested_rows: int = 4096
    join_order_max_exhaustive: int = (
        7  # trying every order takes 3 ** n steps, so more inputs are paired greedily first
    )
    join_order_max_greedy: int = 20  # inputs among which the cheapest pair is sought at a time
    join_build_cost: float = 3  # of a row in a hash table, relative to a row that probes it

    # Physical planning
    outer_join_size_ratio: float = 2  # a preserved side this much smaller runs first, to filter the other's scan
    always_broadcast_rows: int = 20_000
    mr_small_table_bytes: int = 10_000_000  # of files; Hive plans a map join ahead for tables up to this size
    hive_order_max_rows: int = 100_000  # a result up to this size comes in Hive's order
    hive_order_max_sorted_rows: int = 2_000  # lower, since under a sort that order only decides ties
    runtime_filter_min_rows: int = 50_000
    shared_scan_min_rows: int = 500_000
    shared_scan_max_readers: int = 32
    shared_scan_write_cost: float = 3.0  # of handing on a value, relative to decoding it
    shared_scan_read_cost: float = 0.5
    mr_without: tuple[str, ...] = ()  # rules of MapReduce to leave out; only the waterfall of `compare` sets it
    top_n_min_rows: int = 500_000  # a smaller scan is not worth two passes
    top_n_max_limit: int = 10_000
    top_n_min_skipped_columns: int = 2  # for each column that is read twice

    # Tasks and memory
    max_map_tasks: int = 256  # per slot; the split size is raised to stay near this
    min_task_bytes: int = 16 << 20
    min_shard_bytes: int = 128 << 20  # of files; higher, since cached rows are read several times as fast
    max_chained_tasks: int = 32  # a failure repeats the whole chain
    replicated_table_bytes: int = 16 << 20  # any worker may cache a copy of a table with smaller files
    max_unneeded_transfer_bytes: int = 1 << 20  # sending this along costs less than a task to remove it
    unsplit_output_blocks: int = 4  # a task's output stays one Dask result up to this many blocks
    unsplit_output_bytes: int = 32 << 20  # and up to this size
    always_allowed_bytes: int = 256 << 20  # under any memory limit, as Python and the allocator need as much
    always_cacheable_bytes: int = 64 << 20  # of one column
    read_ahead_bytes: int = 32 << 20  # per thread; more only costs page faults
    min_released_bytes: int = 16 << 20  # a large task waits for the allocator while it returns this much a poll
    spill_piece_bytes: int = 4 << 20
    spill_max_partitions: int = 128
    sort_samples_per_chunk: int = 64
    polars_spill_max_budgets: int = 4  # in task budgets; with more input, Polars' merge of groups exceeds the limit
    unknown_input_budgets: int = 8  # the size assumed for rows that are still being made

    # The column cache
    small_table_bytes: int = 1 << 20  # of files; caching fewer takes too little time to pace
    first_fill_share: float = 0.06  # of a process's CPU time, for filling the cache in work that may never repeat
    repeated_fill_share: float = 0.2  # in work that was done once before
    top_up_share: float = 0.3  # of a scan's files; if no more are uncached, they are cached at once
    large_segment_rows: int = 20_000_000
    segment_min_share: float = 0.03  # of a large segment's rows; for fewer, the table's files are read
    max_merged_segments: int = 4  # a column that comes from more is stored again as one
    fill_seconds_per_byte: float = 1e-8  # of decoded values
    dictionary_sample_rows: int = 8192
    dictionary_sample_share: float = 0.2  # strings with fewer distinct values in the sample are decoded as codes
    index_min_uses: int = 8  # building takes as long as several scans, so one-off statements do without
    dictionary_max_entries: int = 1_000_000
    small_dictionary_entries: int = 50_000  # so few are coded however seldom they repeat
    rows_per_entry: int = 10  # that a larger dictionary needs
    dictionary_max_merged_entries: int = 4_000_000  # from all shards together
    exact_distinct_max_rows: int = 200_000
    cached_scan_min_rows: int = 500_000  # fewer rows are filtered without an index or late materialization
    index_max_selectivity: float = 0.025
    gather_max_selectivity: float = 0.04  # up to this, columns are fetched by row number instead of filtered
    range_test_cost: float = 0.25  # relative to a test against a list

    # Operators
    unstreamed_file_bytes: int = 1 << 20  # a smaller scan is collected in one batch
    unstreamed_decoded_bytes: int = 1 << 25  # if it also decodes to less than this
    cancellable_cached_rows: int = 40_000_000  # a smaller cached scan ends too soon to check for cancellation
    rollup_min_rows: int = 20_000  # from here, grouping sets are computed from one another
    dimension_min_fact_ratio: float = 12  # fact rows per dimension row, to group by a surrogate key
    dimension_sample_rows: int = 1000
    dense_min_rows: int = 200_000  # from here, a grouping tries to index arrays by its keys
    dense_batch_rows: int = 30_000  # smaller batches are joined first
    dense_bytes_per_row: int = 12  # the arrays may take this much for each row read so far
    dense_min_groups: int = 4096  # Polars is as fast for fewer; string keys do not count
    dense_max_run_rows: int = 8  # and if so many adjacent rows have the same keys
    dense_max_strings: int = 10_000  # in one key; numbering more costs as much as hashing them
    dense_max_totals_by_threads: int = 48  # aggregates times threads, since NumPy adds on one thread at a time
    large_group_rows: int = 16  # DISTINCT aggregates of larger groups run in memory
    key_filter_max_selectivity: float = 0.6  # a filter costs as much as a join's probe, so it must drop many rows
    reader_filter_keys: int = 3_000  # a Parquet reader hashes the keys again for every row group
    reader_filter_max_integers: int = 2_000_000  # integers are cheaper, so large files may get more
    reader_filter_bytes_per_integer: int = 200
    join_index_free_slots: int = 1 << 18  # a direct-address join may always use this many
    join_index_slots_per_key: int = 32
    join_index_slots_per_row: int = 6  # these cost as much as one row of a hash join
    inequality_join_min_rows: int = 200  # for fewer, a cross join is as fast and keeps the order
    join_ordered_rows: int = 100_000  # a result this small keeps Hive's order under any memory limit
    join_buffer_bytes: int = 32 << 20  # more matches are faster streamed
    rank_prefilter_max_limit: int = 10_000
    rank_prefilter_min_rows: int = 200_000  # fewer are sorted in less time than NumPy takes to load
    rank_prefilter_min_reduction: float = 2  # the rows, over those that can rank within the limit
    window_ordered_rows: int = 100_000  # totals of more rows are hashed, and lose Hive's order
    window_slice_rows: int = 1 << 17
    window_packed_sort_min_rows: int = 20_000
    window_order_check_rows: int = 1 << 17  # at a time
    window_rows_per_string: int = 8  # strings that repeat this often are sorted as codes

    # The metastore, the server and the studio
    metastore_lookup_keys: int = 500  # the most keys to look up at once
    server_batch_rows: int = 1 << 16  # encoded for a client at a time
    studio_part_rows: int = 1 << 16  # in one file of a stored result
