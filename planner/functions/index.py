"""Which family defines each name, so that a query imports only what it calls. docs/generate_functions.py writes it."""

# fmt: off
FAMILIES: dict[str, str] = {
    "aggregates.basic": (
        "any_value avg collect_list collect_set count grouping max min sum "
    ),
    "aggregates.ngrams": (
        "context_ngrams ngrams "
    ),
    "aggregates.percentiles": (
        "histogram_numeric percentile percentile_approx "
    ),
    "aggregates.statistics": (
        "corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy "
        "regr_syy std stddev stddev_pop stddev_samp var_samp variance var_pop "
    ),
    "arithmetic": (
        "% mod * + - / div negative pmod positive "
    ),
    "assertions": (
        "assert_true enforce_constraint sq_count_check "
    ),
    "bits": (
        "& ^ shiftleft shiftright shiftrightunsigned | ~ "
    ),
    "casts": (
        "bigint binary boolean date double float int interval_day_time interval_year_month smallint string timestamp "
        "tinyint "
    ),
    "collections.access": (
        ". index map_keys map_values size "
    ),
    "collections.constructors": (
        "array map named_struct struct "
    ),
    "collections.ordering": (
        "array_contains sort_array sort_array_by "
    ),
    "collections.tables": (
        "explode inline posexplode replicate_rows stack "
    ),
    "collections.unions": (
        "create_union extract_union "
    ),
    "comparison": (
        "< <= <=> <> != = == > >= between in "
    ),
    "conditional": (
        "case coalesce greatest if least nullif nvl when "
    ),
    "dates.arithmetic": (
        "add_months date_add date_sub datediff datetime_legacy_hybrid_calendar last_day months_between next_day "
    ),
    "dates.clock": (
        "current_date current_timestamp "
    ),
    "dates.fields": (
        "day dayofmonth dayofweek floor_day floor_hour floor_minute floor_month floor_quarter floor_second floor_week "
        "floor_year hour minute month quarter second to_date trunc trunc_date weekofyear year "
    ),
    "dates.patterns": (
        "date_format from_unixtime to_epoch_milli to_unix_timestamp unix_timestamp "
    ),
    "dates.zones": (
        "from_utc_timestamp to_utc_timestamp "
    ),
    "environment": (
        "assert_true_oom bloom_filter cardinality_violation compute_stats current_authorizer current_database "
        "current_groups current_user get_splits in_bloom_filter internal_interval java_method logged_in_user reflect "
        "reflect2 restrict_information_schema version "
    ),
    "hashing.functions": (
        "bucket_number hash murmur_hash "
    ),
    "intervals": (
        "interval "
    ),
    "logic": (
        "and isfalse isnotfalse isnotnull isnottrue isnull istrue not ! or "
    ),
    "math": (
        "abs acos asin atan cbrt cos degrees e exp factorial ln log log10 log2 pi power pow radians sign sin sqrt tan "
        "width_bucket "
    ),
    "radix": (
        "bin conv "
    ),
    "random": (
        "rand uuid "
    ),
    "rounding": (
        "bround ceil ceiling floor round "
    ),
    "text.characters": (
        "ascii chr initcap lower lcase reverse translate upper ucase "
    ),
    "text.digests": (
        "aes_decrypt aes_encrypt crc32 md5 sha1 sha sha2 "
    ),
    "text.encodings": (
        "base64 decode encode hex unbase64 unhex "
    ),
    "text.format_number": (
        "format_number "
    ),
    "text.json": (
        "get_json_object json_member json_tuple "
    ),
    "text.like": (
        "like likeall likeany "
    ),
    "text.masks": (
        "mask mask_first_n mask_hash mask_last_n mask_show_first_n mask_show_last_n "
    ),
    "text.printf": (
        "printf "
    ),
    "text.regexes": (
        "regexp_extract regexp_replace rlike regexp split str_to_map "
    ),
    "text.searching": (
        "field find_in_set in_file instr locate replace substring_index "
    ),
    "text.slicing": (
        "character_length char_length concat || concat_ws elt length lpad ltrim octet_length repeat rpad rtrim space "
        "substr substring trim "
    ),
    "text.urls": (
        "parse_url parse_url_tuple url_member "
    ),
    "text.words": (
        "levenshtein sentences soundex "
    ),
    "text.xpath": (
        "xpath xpath_boolean xpath_double xpath_number xpath_float xpath_int xpath_long xpath_short xpath_string "
    ),
    "truncation": (
        "trunc_number "
    ),
    "windows": (
        "cume_dist dense_rank first_value lag last_value lead ntile percent_rank rank row_number "
    ),
}
