"""Times the steps of a log ETL beside DuckDB, each in a new process, and checks every answer against DuckDB's.

Both engines read the same Parquet file of generated web requests. A step ends in a small summary of all that it
computed, so that the time is the step's and not that of handing over rows.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from bench.engines import Engine, Timing
from bench.report import machine, markdown, same_rows
from bench.workloads import Workload

_MONTH_SECONDS = 30 * 86_400
_ROWS_PER_USER = 50

# DuckDB's SQL over the row number r. Users are skewed and come in bursts; one payload in a thousand is cut short.
_GENERATE = """
WITH drawn AS (
    SELECT range AS r, (hash(range) >> 8)::BIGINT AS h, (hash(range, 1) >> 8)::BIGINT AS g,
        TIMESTAMP '2024-03-01' + to_seconds(range * {seconds} // {rows}) AS ts
    FROM range({rows})
), parts AS (
    SELECT *, floor(pow(hash(r // 2000, h % 400) % 1000000 / 1000000, 2) * {users})::BIGINT AS user_id,
        concat_ws('.', 10, g % 61, g // 61 % 251, g // 15311 % 241) AS ip,
        ['GET', 'GET', 'GET', 'POST', 'PUT'][h // 7 % 5 + 1] AS method,
        [200, 200, 200, 200, 200, 301, 304, 404, 500][h // 35 % 9 + 1] AS status,
        '/' || ['item', 'search', 'cart', 'help/faq'][h // 315 % 4 + 1] || '/' || g % 50000 AS path,
        ['de', 'fr', 'us', 'jp', 'br', 'in', 'za'][g // 11 % 7 + 1] AS country
    FROM drawn
)
SELECT user_id, ts, ip, status::INT AS status, strftime(ts, '%d/%b/%Y:%H:%M:%S +0100') AS logged,
    format('{{}} - u{{}} [{{}}] "{{}} {{}} HTTP/1.1" {{}} {{}} "Mozilla/5.0 (X11; Linux x86_64) Firefox/{{}}.0"',
        ip, user_id, logged, method, path, status, g % 90000, 100 + h % 30) AS line,
    format('https://shop{{}}.example.org{{}}?ref={{}}&campaign=c{{}}&page={{}}',
        h % 200, path, g % 9973, g % 40, h % 9) AS url,
    left(json_object('id', r, 'event', ['view', 'click', 'buy'][g % 3 + 1], 'amount', h % 5000,
        'device', json_object('os', ['linux', 'ios', 'android'][h % 3 + 1], 'version', g % 17),
        'items', [g % 1000, h % 1000], 'country', country)::VARCHAR, if(h % 1000 = 0, 40, 999)) AS payload,
    array_to_string(list_transform(range(1 + h % 5), lambda n: 'tag' || hash(r, n) % 500), ',') AS tags
FROM parts
"""
_TABLES = (
    "CREATE DATABASE IF NOT EXISTS logs",
    "CREATE EXTERNAL TABLE IF NOT EXISTS logs.requests (user_id BIGINT, ts TIMESTAMP, ip STRING, status INT,"
    " logged STRING, line STRING, url STRING, payload STRING, tags STRING) STORED AS PARQUET",
    "CREATE DATABASE IF NOT EXISTS clean",
    "CREATE TABLE IF NOT EXISTS clean.daily (user_id BIGINT, ts TIMESTAMP, ip STRING, status INT, url STRING)"
    " PARTITIONED BY (site STRING, day DATE) STORED AS PARQUET",
)


class Step(NamedTuple):
    hiveql: str
    duckdb: str


def _step(template: str, **spellings: tuple[str, str]) -> Step:
    """One query for both engines, but for the parts that each spells in its own way."""
    return Step(*(template.format_map({name: pair[side] for name, pair in spellings.items()}) for side in (0, 1)))


STEPS = {
    "regex": _step(
        """SELECT method, browser, count(*), sum(size), sum(length(masked)) FROM (
            SELECT regexp_extract(line, '"([A-Z]+) ', 1) AS method,
                regexp_extract(line, 'Firefox/([0-9]+)', 1) AS browser,
                CAST(regexp_extract(line, '" [0-9]+ ([0-9]+) ', 1) AS BIGINT) AS size,
                regexp_replace(line, '^[0-9.]+', 'hidden') AS masked
            FROM requests WHERE {matches}
        ) parsed GROUP BY method, browser""",
        matches=("line RLIKE ' /(item|search|cart)/[0-9]+ '", "regexp_matches(line, ' /(item|search|cart)/[0-9]+ ')"),
    ),
    "JSON": _step(
        "SELECT event, os, count(*), sum(CAST(amount AS BIGINT)), max(country) FROM ({fields}) f GROUP BY event, os",
        fields=(
            """SELECT event, amount, country, get_json_object(payload, '$.device.os') AS os
            FROM requests LATERAL VIEW json_tuple(payload, 'event', 'amount', 'country') j AS event, amount, country""",
            """SELECT v[1] AS event, v[2] AS amount, v[3] AS country, v[4] AS os FROM (
                SELECT CASE WHEN json_valid(payload)
                    THEN json_extract_string(payload, ['$.event', '$.amount', '$.country', '$.device.os']) END AS v
                FROM requests)""",
        ),
    ),
    # DuckDB has no URL functions. Its users write regular expressions, which do not check that the URL is valid.
    "URLs": _step(
        """SELECT host, campaign, count(*), sum(length(path))
        FROM (SELECT {host} AS host, {path} AS path, {campaign} AS campaign FROM requests) u GROUP BY host, campaign""",
        host=("parse_url(url, 'HOST')", "regexp_extract(url, '^[a-z]+://([^/:?#]+)', 1)"),
        path=("parse_url(url, 'PATH')", "regexp_extract(url, '^[a-z]+://[^/?#]*([^?#]*)', 1)"),
        campaign=("parse_url(url, 'QUERY', 'campaign')", "regexp_extract(url, '[?&]campaign=([^&#]*)', 1)"),
    ),
    "dates": _step(
        """SELECT slot, count(*), max(age) FROM (
            SELECT {slot} AS slot, {age} AS age FROM (SELECT {parsed} AS moment, ts FROM requests) p
        ) d GROUP BY slot""",
        parsed=("unix_timestamp(logged, 'dd/MMM/yyyy:HH:mm:ss Z')", "strptime(logged, '%d/%b/%Y:%H:%M:%S %z')"),
        slot=("from_unixtime(moment, 'yyyy-MM-dd HH')", "strftime(make_timestamp(epoch_us(moment)), '%Y-%m-%d %H')"),
        age=("datediff(ts, DATE '2024-01-01')", "ts::DATE - DATE '2024-01-01'"),
    ),
    "explode": _step(
        "SELECT tag, status, count(*) FROM {exploded} GROUP BY tag, status",
        exploded=(
            "requests LATERAL VIEW explode(split(tags, ',')) t AS tag",
            "(SELECT status, unnest(string_split(tags, ',')) AS tag FROM requests)",
        ),
    ),
    "sessions": _step(
        """SELECT hits, count(*), sum(finish - opening) FROM (
            SELECT count(*) AS hits, min(t) AS opening, max(t) AS finish FROM (
                SELECT user_id, t, sum(opens) OVER (PARTITION BY user_id ORDER BY t) AS visit FROM (
                    SELECT user_id, t,
                        CASE WHEN t - lag(t) OVER (PARTITION BY user_id ORDER BY t) <= 1800 THEN 0 ELSE 1 END AS opens
                    FROM (SELECT user_id, {seconds} AS t FROM requests) timed
                ) marked
            ) numbered GROUP BY user_id, visit
        ) visits GROUP BY hits""",
        seconds=("unix_timestamp(ts)", "epoch_ms(ts) // 1000"),
    ),
    "exact distincts": _step(
        "SELECT {day}, count(DISTINCT user_id), count(DISTINCT ip), count(*) FROM requests GROUP BY {day}",
        day=("to_date(ts)", "ts::DATE"),
    ),
    "partitioned write": Step(
        "INSERT OVERWRITE TABLE clean.daily PARTITION (site = 'shop', day)"
        " SELECT user_id, ts, ip, status, url, to_date(ts) FROM requests WHERE status < 500",
        "COPY (SELECT user_id, ts, ip, status, url, ts::DATE AS day FROM requests WHERE status < 500)"
        " TO '{output}' (FORMAT parquet, PARTITION_BY (day), OVERWRITE)",
    ),
}


@dataclass(frozen=True)
class Logs(Workload):
    """The scale is in millions of rows."""

    def generate(self) -> None:
        import duckdb

        from dagengine.session import Session

        if (done := self.warehouse / ".generated").exists():
            return
        with Session({"hive.metastore.warehouse.dir": str(self.warehouse)}) as session:
            for statement in _TABLES:
                session.execute(statement)
        rows = round(self.scale * 1e6)
        sql = _GENERATE.format(rows=rows, seconds=_MONTH_SECONDS, users=rows // _ROWS_PER_USER)
        duckdb.sql(sql).write_parquet(str(self.tables["requests"] / "requests.parquet"))
        done.touch()

    def output(self, engine: str) -> Path:
        return self.warehouse / ("duckdb-daily" if engine == "duckdb" else "clean.db/daily/site=shop")


def _written(folder: Path) -> list[tuple[object, ...]]:
    import duckdb

    files = f"read_parquet('{folder}/*/[!._]*', hive_partitioning = true)"
    return duckdb.sql(
        f"SELECT day, count(*), sum(hash(user_id, ts, ip, status, url)) FROM {files} GROUP BY day"
    ).fetchall()


def measure(engine: str, logs: Logs, step: Step, runs: int, clock: str) -> Timing:
    """Give the best of several first runs. The answer of a write is a summary of its files."""
    sql = step.duckdb.replace("{output}", str(logs.output(engine))) if engine == "duckdb" else step.hiveql
    timings = []
    for _ in range(runs):
        logs.warm()
        with Engine(engine, logs) as process:
            timings.append(process.run_as_written(sql))
    best = min(timings, key=lambda timing: getattr(timing, clock))
    return best._replace(rows=_written(logs.output(engine))) if "{output}" in step.duckdb else best


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=1, help="first runs of each step, of which the best counts")
    parser.add_argument("--steps", nargs="+", default=list(STEPS), choices=STEPS)
    parser.add_argument("--cpu", action="store_true", help="report processor time instead of elapsed time")
    options = parser.parse_args()

    logs, clock = Logs("logs", options.rows / 1e6), "cpu_seconds" if options.cpu else "seconds"
    with ProcessPoolExecutor(1) as apart:  # or the engines' processes would inherit its peak of memory
        apart.submit(logs.generate).result()
    rows, ratios, wrong = [], [], []
    for name in options.steps:
        ours, theirs = both = [measure(engine, logs, STEPS[name], options.runs, clock) for engine in ("tez", "duckdb")]
        ratios.append(getattr(theirs, clock) / getattr(ours, clock))
        times = [f"{getattr(timing, clock) * 1000:.0f}" for timing in both]
        rows.append([name, *times, f"{ratios[-1]:.2f}", *(timing.peak_bytes >> 20 for timing in both)])
        wrong += [] if theirs.rows and same_rows(theirs.rows, ours.rows) else [name]
    rows.append(["**Geometric mean**", "", "", f"**{geometric_mean(ratios):.2f}**", "", ""])
    header = ["Step", "dagengine, ms", "DuckDB, ms", "Ratio", "dagengine, peak MiB", "DuckDB, peak MiB"]
    print(markdown(header, rows), machine(), sep="\n\n")
    print(f"Wrong: {', '.join(wrong)}" if wrong else f"All {len(ratios)} answers agree with DuckDB's.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
