"""Times each family of functions on a million rows, beside DuckDB, and prints a Markdown table.

    python -m bench.functions [--rows N] [--runs N] [--cpu] [FAMILY ...]

Both engines read the same Parquet file and hand over the whole result. The exit status is 1 if the two disagree on the
number of rows, or if a family is more than three times slower than DuckDB.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import duckdb

from dagengine.session import Session

MOST_SLOWDOWN = 3
Timer = Callable[[Callable[[], int]], tuple[float, int]]

# Name, Hive's type, and DuckDB's expression over the row number r and a scrambled number h.
COLUMNS = [
    ("i", "INT", "(h % 1000000)::INT"),
    ("k", "INT", "(h % 1000)::INT"),
    ("b", "BIGINT", "h"),
    ("d", "DOUBLE", "(h % 1000003) / 7"),
    ("m", "DECIMAL(15,2)", "((h % 10000000) / 100)::DECIMAL(15,2)"),
    ("s", "STRING", "'Item ' || h % 100000 || ' of the ' || ['red', 'green', 'blue'][r % 3 + 1] || ' kind '"),
    ("num", "STRING", "(h % 1000000)::VARCHAR"),
    ("js", "STRING", """'{"id":' || r || ',"tags":{"name":"n' || h % 1000 || '"}}'"""),
    (
        "ragged",  # JSON whose keys and arrays vary from row to row
        "STRING",
        "json_object('k' || h % 500, list_transform(range(h % 4), lambda n: 'v' || n), 'id', r)::VARCHAR",
    ),
    ("xml", "STRING", "'<a><b>' || h % 1000 || '</b></a>'"),
    ("url", "STRING", "'http://host' || h % 1000 || '.example/p/' || r || '?q=' || h % 77"),
    ("dt", "DATE", "DATE '1990-01-01' + (h % 12000)::INT"),
    ("ts", "TIMESTAMP", "TIMESTAMP '1990-01-01' + to_seconds(h % 1000000000)"),
    ("tstext", "STRING", "(TIMESTAMP '1990-01-01' + to_seconds(h % 1000000000))::VARCHAR"),
    ("ustext", "STRING", "strftime(TIMESTAMP '1990-01-01' + to_seconds(h % 1000000000), '%-m/%-d/%Y %-I:%M:%S %p')"),
    ("a", "ARRAY<INT>", "[(h % 7)::INT, (h % 11)::INT, (h % 13)::INT]"),
]

# An expression or a whole query, with DuckDB's spelling beside it where that differs, or None if it has none.
Case = str | tuple[str, str | None]
FAMILIES: dict[str, list[Case]] = {
    "arithmetic": ["i + k * 3", "d / 7", "i % 13", ("b DIV 7", "b // 7")],
    "decimals": ["m * (1 - m)", "m + m", "m / 7", "CAST(m AS DECIMAL(12,1))"],
    "comparison and logic": ["i < k OR d > 100", "i BETWEEN 5 AND 5000", "k IN (1, 5, 9, 200)", "s = num"],
    "conditional": ["CASE WHEN k < 9 THEN i WHEN k < 99 THEN k ELSE 0 END", "nullif(k, 5)", "greatest(i, k)"],
    "casts": [
        "CAST(num AS INT)",
        "CAST(num AS DECIMAL(12,2))",
        "CAST(d AS STRING)",
        "CAST(d AS DECIMAL(15,2))",
        "CAST(tstext AS TIMESTAMP)",
        "CAST(ts AS STRING)",
        "CAST(dt AS STRING)",
    ],
    "math": ["sqrt(d)", "ln(d + 1)", "log10(d + 1)", "power(d, 1.5)", "sin(d)"],
    "rounding": ["round(d, 2)", "round(m, 1)", "floor(d)"],
    "bits and bases": ["i & k", ("shiftleft(b, 3)", "b << 3"), "bin(i)", ("conv(num, 10, 16)", "hex(num::BIGINT)")],
    "random": [("rand()", "random()"), ("uuid()", "uuid()::VARCHAR")],
    "strings": [
        "upper(s)",
        "substr(s, 3, 8)",
        "concat(s, num)",
        "trim(s)",
        "instr(s, 'the')",
        "lpad(num, 9, '0')",
        "replace(s, 'the', 'a')",
        "translate(s, 'abc', 'xyz')",
        "reverse(s)",
        "levenshtein(num, '123456')",
        ("soundex(s)", None),
    ],
    "patterns": [
        "s LIKE '%9 of%red%'",
        ("s RLIKE '[0-9]{3}5 of'", "regexp_matches(s, '[0-9]{3}5 of')"),
        "regexp_extract(s, '([0-9]+) of', 1)",
        ("regexp_replace(s, '[aeiou]', '')", "regexp_replace(s, '[aeiou]', '', 'g')"),
        ("split(s, ' ')", "string_split(s, ' ')"),
    ],
    "formatting and masks": [
        "printf('%d: %s', i, s)",
        ("format_number(d, 2)", "format('{:,.2f}', d)"),
        ("mask(num)", "regexp_replace(num, '[0-9]', 'n', 'g')"),
    ],
    "hashes and encodings": [
        "hash(i, s)",
        ("murmur_hash(s)", "hash(s)"),
        "md5(s)",
        ("sha2(s, 256)", "sha256(s)"),
        "hex(s)",
        ("base64(CAST(s AS BINARY))", "base64(encode(s))"),
    ],
    "JSON": [
        ("get_json_object(js, '$.tags.name')", "json_extract_string(js, '$.tags.name')"),
        ("get_json_object(ragged, '$.id')", "json_extract_string(ragged, '$.id')"),
        ("SELECT json_tuple(js, 'id', 'tags') FROM t", "json_extract_string(js, ['$.id', '$.tags'])"),
    ],
    # DuckDB has no URL functions. Its users get the same parts with regular expressions, which check less.
    "URLs": [
        ("parse_url(url, 'HOST')", "regexp_extract(url, '^[a-z]+://([^/:?]+)', 1)"),
        ("parse_url(url, 'QUERY', 'q')", "regexp_extract(url, '[?&]q=([^&#]*)', 1)"),
    ],
    "XML": [("xpath_string(xml, 'a/b')", None)],
    "dates": [
        "year(dt)",
        "hour(ts)",
        ("date_add(dt, k)", "dt + k"),
        ("add_months(dt, 3)", "(dt + INTERVAL 3 MONTH)::DATE::VARCHAR"),
        ("date_format(ts, 'dd/MM/yyyy')", "strftime(ts, '%d/%m/%Y')"),
        ("date_format(ts, 'EEE d MMM yyyy, h:mm a')", "strftime(ts, '%a %-d %b %Y, %-I:%M %p')"),
        ("unix_timestamp(ustext, 'M/d/yyyy h:mm:ss a')", "epoch(strptime(ustext, '%-m/%-d/%Y %-I:%M:%S %p'))"),
        ("unix_timestamp(tstext)", "epoch(tstext::TIMESTAMP)"),
        "ts + INTERVAL '2' DAY",
        ("from_utc_timestamp(ts, 'Europe/Paris')", "ts AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Paris'"),
    ],
    "collections": [
        ("a[1]", "a[2]"),
        "array_contains(a, 3)",
        ("sort_array(a)", "list_sort(a)"),
        ("array(i, k)", "[i, k]"),
        ("map('x', i, 'y', k)['y']", "MAP {'x': i, 'y': k}['y']"),
    ],
    "table functions": [("SELECT explode(a) FROM t", "SELECT unnest(a) FROM t")],
    "aggregates": [
        "SELECT k, sum(m), avg(d), min(s) FROM t GROUP BY k",
        "SELECT k, stddev_pop(d), corr(d, i) FROM t GROUP BY k",
        "SELECT k, count(DISTINCT i) FROM t GROUP BY k",
        ("SELECT k, collect_list(i) FROM t GROUP BY k", "SELECT k, list(i) FROM t GROUP BY k"),
        ("SELECT k, percentile(i, 0.5) FROM t GROUP BY k", "SELECT k, quantile_cont(i, 0.5) FROM t GROUP BY k"),
        (
            "SELECT k, percentile_approx(d, 0.5) FROM t GROUP BY k",
            "SELECT k, approx_quantile(d, 0.5) FROM t GROUP BY k",
        ),
    ],
    "windows": [
        "rank() OVER (PARTITION BY k ORDER BY i)",
        "lag(d) OVER (PARTITION BY k ORDER BY i)",
        "sum(m) OVER (PARTITION BY k ORDER BY i ROWS BETWEEN 3 PRECEDING AND CURRENT ROW)",
    ],
}


def best_of(runs: int, clock: Callable[[], float], run: Callable[[], int]) -> tuple[float, int]:
    """The shortest time in milliseconds, and the number of rows."""
    times = []
    for _ in range(runs):
        start = clock()
        rows = run()
        times.append(clock() - start)
    return min(times) * 1000, rows


def as_query(sql: str) -> str:
    return sql if sql.startswith("SELECT ") else f"SELECT {sql} FROM t"


def rows_from_dagengine(session: Session, sql: str) -> int:
    return sum(batch.height for batch in session.execute(as_query(sql)).batches)


def rows_from_duckdb(duck: duckdb.DuckDBPyConnection, sql: str) -> int:
    return int(duck.sql(as_query(sql)).to_arrow_table().num_rows)


def create_table(directory: Path, rows: int, session: Session, duck: duckdb.DuckDBPyConnection) -> None:
    directory.mkdir()
    values = ", ".join(f"{expression} AS {name}" for name, _, expression in COLUMNS)
    numbers = f"SELECT range AS r, (hash(range) >> 24)::BIGINT AS h FROM range({rows})"
    duck.sql(f"SELECT {values} FROM ({numbers})").write_parquet(str(directory / "t.parquet"))
    duck.read_parquet(str(directory / "t.parquet")).create_view("t")
    columns = ", ".join(f"{name} {hive_type}" for name, hive_type, _ in COLUMNS)
    session.execute(f"CREATE EXTERNAL TABLE t ({columns}) STORED AS PARQUET LOCATION '{directory}'")


def measure(family: str, timed: Timer, session: Session, duck: duckdb.DuckDBPyConnection) -> bool:
    """Print the family's rows of the table; return whether it is right and fast enough."""
    ratios, agree = [], True
    for case in FAMILIES[family]:
        ours, theirs = (case, case) if isinstance(case, str) else case
        our_time, our_rows = timed(partial(rows_from_dagengine, session, ours))
        if theirs is None:
            print(f"| {family} | `{ours}` | {our_time:.0f} | no peer | |", flush=True)
            continue
        their_time, their_rows = timed(partial(rows_from_duckdb, duck, theirs))
        ratios.append(our_time / their_time)
        agree &= our_rows == their_rows
        note = "" if our_rows == their_rows else f" ({our_rows} rows, not {their_rows})"
        print(f"| {family} | `{ours}` | {our_time:.0f} | {their_time:.0f} | {ratios[-1]:.2f}{note} |", flush=True)
    if not ratios:
        return True
    print(f"| **{family}** | geometric mean | | | **{geometric_mean(ratios):.2f}** |")
    return agree and geometric_mean(ratios) <= MOST_SLOWDOWN


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, which a busy machine disturbs less")
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=", ".join(FAMILIES))
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"unknown family: {', '.join(sorted(unknown))}")
    timed = partial(best_of, options.runs, process_time if options.cpu else perf_counter)
    with TemporaryDirectory() as scratch, duckdb.connect() as duck:
        settings = {"hive.metastore.warehouse.dir": f"{scratch}/warehouse", "hive.local.time.zone": "UTC"}
        settings["dagengine.cache.size"] = "0"  # so that both engines decode the file every time
        with Session(settings) as session:
            create_table(Path(scratch, "t"), options.rows, session, duck)
            print("| Family | Expression | dagengine, ms | DuckDB, ms | Ratio |\n| --- | --- | ---: | ---: | ---: |")
            passed = [measure(family, timed, session, duck) for family in options.families or FAMILIES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
