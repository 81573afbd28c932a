"""A nightly ETL in layers, from text and JSON into partitioned Parquet and ORC.

Each night rebuilds the last seven days. A layer needs the one before it, so the held-out part is a pipeline of its own.
"""

from pathlib import Path

import duckdb

from bench.jobs.job import RUNS, Job, Statement, Table, Write, make_once, quoted, random_rows, skewed, statement
from bench.workloads import DATA

_WINDOW, _LINES_A_DAY, _ORDERS_A_DAY = 7, 150_000, 60_000
_MONEY = "DECIMAL(18,2)"


def _day(number: int) -> str:
    return f"2024-03-{number + 1:02}"


def _generate(folder: Path, scale: float) -> None:
    lines, orders = round(_LINES_A_DAY * scale), round(_ORDERS_A_DAY * scale)
    for number in range(_WINDOW + RUNS - 1):
        # One payload in a thousand is cut short, and one order in ten is a later version of another.
        log = f"""
            SELECT TIMESTAMP '{_day(number)}' + to_seconds(r * 86400 // {lines}), {skewed("a", lines)},
                concat_ws('.', 10, b % 61, b // 61 % 251, c % 241), [200, 200, 200, 304, 404, 500][c // 241 % 6 + 1],
                format('https://shop{{}}.example.org/{{}}/{{}}?campaign=c{{}}&page={{}}',
                    a // 7 % 50, ['item', 'search', 'cart'][b // 11 % 3 + 1], c // 13 % 50000, b // 17 % 40, a % 9),
                left(json_object('event', ['view', 'click', 'buy'][c // 19 % 3 + 1], 'ms', b // 23 % 5000,
                    'device', json_object('os', ['linux', 'ios', 'android'][a // 29 % 3 + 1], 'version', c % 17),
                    'country', ['de', 'fr', 'us', 'jp', 'br'][b // 31 % 5 + 1])::VARCHAR, if(c % 1000 = 0, 9, 999))
            FROM {random_rows(lines, number)}"""
        feed = f"""
            SELECT {number * orders} + r - (r % 10 = 9)::INT AS order_id, (r % 10 = 9)::INT AS revision,
                {skewed("a", lines)} AS user_id, ['paid', 'Paid ', 'sent', 'returned'][b % 4 + 1] AS state,
                100 + c % 50000 AS cents, if(b // 4 % 9 = 0, NULL, 'City ' || a // 7 % 900) AS city,
                array_to_string(list_transform(range(1 + c // 7 % 4), lambda n: 'tag' || hash(a, n) % 500), ',') AS tags
            FROM {random_rows(orders, 100 + number)}"""
        text = "FORMAT csv, DELIMITER '\t', HEADER false, QUOTE '', ESCAPE ''"
        for table, sql, options in (("raw_log", log, text), ("raw_orders", feed, "FORMAT json")):
            (partition := folder / table / f"day={_day(number)}").mkdir(parents=True)
            duckdb.sql(f"COPY ({sql}) TO {quoted(partition / 'part-0')} ({options})")


def _tables(folder: Path) -> list[Table]:
    def table(name: str, columns: str, file_format: str = "parquet", by_day: bool = True) -> Table:
        source = folder / name if name.startswith("raw_") else None
        return Table(name, dict(map(str.split, columns.split(", "))), source, file_format, by_day)

    return [
        table("raw_log", "ts TIMESTAMP, user_id BIGINT, ip STRING, status INT, url STRING, payload STRING", "text"),
        table(
            "raw_orders",
            "order_id BIGINT, revision INT, user_id BIGINT, state STRING, cents BIGINT, city STRING, tags STRING",
            "json",
        ),
        table("events", "ts TIMESTAMP, user_id BIGINT, ip STRING, page STRING, event STRING, os STRING, ms INT"),
        table("orders", f"order_id BIGINT, user_id BIGINT, state STRING, total {_MONEY}, city STRING", "orc"),
        table("visits", "user_id BIGINT, visit BIGINT, hits BIGINT, seconds BIGINT"),
        table("user_days", "user_id BIGINT, hits BIGINT, buys BIGINT, ms BIGINT"),
        table("user_value", f"user_id BIGINT, hits BIGINT, orders BIGINT, spent {_MONEY}", "orc", by_day=False),
        table("page_totals", "page STRING, hits BIGINT, users BIGINT", by_day=False),
        table("landings", "user_id BIGINT, host STRING, campaign STRING, slot STRING, country STRING, ms INT"),
        table("order_tags", f"order_id BIGINT, user_id BIGINT, tag STRING, total {_MONEY}", "orc"),
        table("tag_countries", f"tag STRING, country STRING, users BIGINT, total {_MONEY}"),
    ]


def _json(path: str) -> str:
    return f"<<get_json_object(payload, '$.{path}') ~~ doc[{('event', 'device.os', 'ms').index(path) + 1}]>>"


def _parsed(*paths: str) -> str:
    """DuckDB's quickest way to several fields, with NULL for a bad document as in Hive."""
    fields = [f"$.{path}" for path in paths]
    return (
        f"(SELECT *, CASE WHEN json_valid(payload) THEN json_extract_string(payload, {fields}) END AS doc FROM raw_log)"
    )


def _tuning(run: int, days: tuple[str, str], recent: str) -> list[Statement]:
    return [
        statement(
            "events",
            "text with get_json_object into partitioned Parquet",
            f"""SELECT ts, user_id, ip, regexp_extract(url, '[.]org(/[^?]*)', 1), {_json("event")},
                {_json("device.os")}, CAST({_json("ms")} AS INT), day
            FROM <<raw_log ~~ {_parsed("event", "device.os", "ms")}>> WHERE {recent} AND status < 500""",
            Write("events", days),
        ),
        statement(
            "orders",
            "JSON lines, latest version, into partitioned ORC",
            f"""SELECT order_id, user_id, lower(trim(state)), CAST(cents * 0.01 AS {_MONEY}),
                coalesce(city, 'unknown'), day
            FROM (SELECT *, row_number() OVER (PARTITION BY order_id ORDER BY revision DESC) AS n
                FROM raw_orders WHERE {recent}) versions WHERE n = 1""",
            Write("orders", days),
        ),
        statement(
            "visits",
            "sessions by windows into partitioned Parquet",
            f"""SELECT user_id, visit, count(*), max(t) - min(t), day FROM (
                SELECT user_id, t, day, sum(opens) OVER (PARTITION BY day, user_id ORDER BY t) AS visit FROM (
                    SELECT user_id, t, day, CASE WHEN t - lag(t) OVER (PARTITION BY day, user_id ORDER BY t)
                        <= {1800 + 60 * run} THEN 0 ELSE 1 END AS opens
                    FROM (SELECT user_id, <<unix_timestamp(ts) ~~ epoch_ms(ts) // 1000>> AS t, day
                        FROM events WHERE {recent}) timed
                ) marked
            ) counted GROUP BY day, user_id, visit""",
            Write("visits", days),
        ),
        statement(
            "user_days",
            "grouping into partitioned Parquet",
            f"""SELECT user_id, count(*), sum(CASE WHEN event = 'buy' THEN 1 ELSE 0 END), sum(ms), day
            FROM events WHERE {recent} GROUP BY day, user_id""",
            Write("user_days", days),
        ),
        statement(
            "user_value",
            "outer join of ORC and Parquet into ORC",
            f"""SELECT u.user_id, hits, coalesce(bought, 0), CAST(spent AS {_MONEY})
            FROM (SELECT user_id, sum(hits) AS hits FROM user_days WHERE {recent} GROUP BY user_id) u
            LEFT JOIN (SELECT user_id, count(*) AS bought, sum(total) AS spent FROM orders
                WHERE {recent} AND state <> 'returned' GROUP BY user_id) o ON u.user_id = o.user_id""",
            Write("user_value"),
        ),
        statement(
            "page_totals",
            "count(DISTINCT) by string into Parquet",
            f"SELECT page, count(*), count(DISTINCT user_id) FROM events WHERE {recent} GROUP BY page",
            Write("page_totals"),
        ),
        statement(
            "visit_check", "totals of new Parquet", "SELECT day, count(*), avg(seconds) FROM visits GROUP BY day"
        ),
        statement("order_check", "totals of new ORC", "SELECT day, state, sum(total) FROM orders GROUP BY day, state"),
    ]


def _held_out(run: int, days: tuple[str, str], recent: str) -> list[Statement]:
    return [
        statement(
            "landings",
            "text with json_tuple and URLs into partitioned Parquet",
            f"""SELECT user_id, <<parse_url(url, 'HOST') ~~ regexp_extract(url, '^[a-z]+://([^/:?#]+)', 1)>>,
                <<parse_url(url, 'QUERY', 'campaign') ~~ regexp_extract(url, '[?&]campaign=([^&#]*)', 1)>>,
                <<date_format(ts, 'yyyy-MM-dd HH') ~~ strftime(ts, '%Y-%m-%d %H')>>,
                <<country ~~ doc[1]>>, CAST(<<ms ~~ doc[2]>> AS INT), day
            FROM <<raw_log LATERAL VIEW json_tuple(payload, 'country', 'ms') j AS country, ms
                ~~ {_parsed("country", "ms")}>> WHERE {recent} AND status <> 404""",
            Write("landings", days),
        ),
        statement(
            "order_tags",
            "JSON lines, explode, into partitioned ORC",
            f"""SELECT order_id, user_id, <<tag ~~ unnest(string_split(tags, ','))>>,
                CAST(cents * 0.01 AS {_MONEY}), day
            FROM raw_orders <<LATERAL VIEW explode(split(tags, ',')) t AS tag ~~>>
            WHERE {recent} AND revision = 0 AND cents > {200 + run}""",
            Write("order_tags", days),
        ),
        statement(
            "tag_countries",
            "join of ORC and Parquet into partitioned Parquet",
            f"""SELECT tag, country, count(DISTINCT t.user_id), CAST(sum(total) AS {_MONEY}), t.day FROM order_tags t
            JOIN (SELECT day, user_id, min(country) AS country FROM landings WHERE {recent} GROUP BY day, user_id) l
                ON t.user_id = l.user_id AND t.day = l.day GROUP BY t.day, tag, country""",
            Write("tag_countries", days),
        ),
        statement(
            "landing_check", "totals of new Parquet", "SELECT slot, count(*), avg(ms) FROM landings GROUP BY slot"
        ),
    ]


def job(scale: float, held_out: bool) -> Job:
    folder = make_once(DATA / f"etl-{scale:g}", lambda path: _generate(path, scale))
    runs = []
    for run in range(RUNS):
        days = _day(run), _day(run + _WINDOW - 1)
        runs.append(
            (_held_out if held_out else _tuning)(run, days, "day BETWEEN DATE '{}' AND DATE '{}'".format(*days))
        )
    return Job("etl", folder, _tables(folder), runs)
