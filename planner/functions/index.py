"""Which family defines each name, so that a query imports only what it calls. docs/generate_functions.py writes it."""

# fmt: off
FAMILIES: dict[str, str] = {
    "aggregates.basic": (
        "any_value avg collect_list collect_set count max min sum "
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
    "environment": (
        "assert_true_oom cardinality_violation current_authorizer current_database current_groups current_user "
        "in_bloom_filter java_method logged_in_user reflect reflect2 restrict_information_schema version "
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
    "truncation": (
        "trunc_number "
    ),
    "windows": (
        "cume_dist dense_rank first_value lag last_value lead ntile percent_rank rank row_number "
    ),
}
