"""ClickBench's kinds of query on one wide table of generated page views: scans, groupings, strings and top-N."""

from pathlib import Path

import duckdb

from bench.jobs.job import RUNS, Job, make_once, numbered, parquet_table, random_rows, skewed
from bench.workloads import DATA

_ROWS, _FILES = 6_000_000, 4
_WORDS = "['red', 'cheap', 'garden', 'phone', 'train', 'weather', 'recipe', 'hotel', 'film', 'bicycle', 'погода']"


def _generate(folder: Path, rows: int) -> None:
    (folder / "hits").mkdir(parents=True)
    each = rows // _FILES
    for file in range(_FILES):
        duckdb.sql(f"""
            SELECT (hash(r, {file}, a) >> 1)::BIGINT AS view_id, (hash(visitor) >> 1)::BIGINT AS user_id,
                (hash(visitor, b % 2) % 2000000000)::INT AS ip, {skewed("(hash(visitor) >> 9)", 3000)} AS region,
                {skewed("b", 5000)} AS site, moment, moment::DATE AS view_date,
                if(c % 50 = 0, 1 + c // 50 % 18, 0)::SMALLINT AS campaign,
                [360, 414, 1280, 1366, 1920, 2560][visitor % 6 + 1]::SMALLINT AS width,
                (c // 7 % 12 = 0)::SMALLINT AS is_refresh,
                if(c // 11 % 20 = 0, NULL, {skewed("a // 13", 20000)}) AS load_ms,
                if(visitor % 9 = 1, 'model ' || visitor // 9 % 150, '') AS phone,
                if(a // 17 % 7 = 0, 1 + b // 19 % 30, 0)::SMALLINT AS search_engine,
                if(a // 17 % 7 = 0, {_WORDS}[phrase % 11 + 1] || ' ' || {_WORDS}[phrase // 11 % 11 + 1] || ' '
                    || phrase // 121, '') AS phrase,
                'https://www.site' || page % 997 || '.example/' || {_WORDS}[page % 11 + 1] || '/'
                    || hex(page::BIGINT * 7919) || repeat('/more', page % 5) AS url,
                'All about ' || {_WORDS}[page // 3 % 11 + 1] || ', part ' || page // 4 AS title,
                if(b // 23 % 4 = 0, '', 'http://from' || {skewed("b // 29", 4000)} || '.example/link/' || c % 300)
                    AS referrer
            FROM (
                SELECT *, {skewed("a", rows // 5)} AS visitor, {skewed("c", rows // 6)} AS page,
                    {skewed("c // 31", rows // 20)} AS phrase,
                    TIMESTAMP '2024-07-01' + to_seconds((r + {file * each}) * 2592000 // {rows}) AS moment
                FROM {random_rows(each, file)})
        """).write_parquet(str(folder / "hits" / f"{file}.parquet"))


def _queries(run: int) -> list[tuple[str, str]]:
    word, top = ("garden", "hotel", "train", "recipe")[run], 10 + run
    days = f"view_date BETWEEN DATE '2024-07-0{1 + 2 * run}' AND DATE '2024-07-2{2 * run}'"
    sums = ", ".join(f"sum(width + {n + run}) AS s{n}" for n in range(30))

    def most(keys: str, measures: str = "count(*) AS n", where: str = "") -> str:
        where = where and f"WHERE {where}"
        return f"SELECT {keys}, {measures} FROM hits {where} GROUP BY {keys} ORDER BY n DESC, {keys} LIMIT {top}"

    visitors, profile = "count(DISTINCT user_id) AS n", "count(*) AS n, sum(is_refresh) AS again, avg(width) AS w"
    return [
        ("filtered count", f"SELECT count(*) FROM hits WHERE campaign > {run}"),
        ("totals", f"SELECT sum(campaign), count(load_ms), avg(width), max(moment) FROM hits WHERE site <> {run + 9}"),
        ("totals", f"SELECT min(view_date), max(load_ms), avg(region) FROM hits WHERE search_engine <> {run + 1}"),
        ("count(DISTINCT) of integers", f"SELECT count(DISTINCT user_id) FROM hits WHERE campaign <> {run + 1}"),
        ("count(DISTINCT) of strings", f"SELECT count(DISTINCT phrase) FROM hits WHERE campaign <> {run + 1}"),
        ("count(DISTINCT) by string", most("phone", visitors, "phone <> ''")),
        ("count(DISTINCT) by integer", most("region", f"{visitors}, sum(campaign) AS c, avg(width) AS w")),
        ("grouping by string", most("phrase", where="phrase <> ''")),
        ("grouping by integer and string", most("search_engine, phrase", where="phrase <> ''")),
        ("grouping by sparse integer", most("user_id")),
        ("grouping by integer and string", most("user_id, phrase")),
        ("grouping by two integers", most("search_engine, ip", profile, f"width > {360 + 20 * run}")),
        ("grouping by unique key", most("view_id, ip", profile)),
        ("grouping by long string", most("url")),
        ("grouping by long string", most("title", where=f"{days} AND is_refresh = 0")),
        ("LIKE", f"SELECT count(*) FROM hits WHERE url LIKE '%{word}%'"),
        (
            "wide top-N",
            f"SELECT * FROM hits WHERE url LIKE '%{word}%' ORDER BY load_ms DESC NULLS LAST, view_id LIMIT 10",
        ),
        (
            "LIKE, min of strings",
            most("phrase", "min(url) AS u, count(*) AS n", f"title LIKE '%{word}%' AND phrase <> ''"),
        ),
        (
            "string length, HAVING",
            f"""SELECT site, avg(length(url)) AS l, count(*) AS n FROM hits GROUP BY site
            HAVING count(*) > {20 + run} ORDER BY n DESC, site LIMIT 25""",
        ),
        (
            "regular expression",
            f"""SELECT host, count(*) AS n, min(referrer) AS m FROM (
                SELECT regexp_replace(regexp_replace(referrer, '^https?://', ''), '/.*$', '') AS host, referrer
                FROM hits WHERE referrer <> '' AND {days}) h GROUP BY host ORDER BY n DESC, host LIMIT 25""",
        ),
        ("top-N by string", f"SELECT phrase, moment FROM hits WHERE phrase <> '' ORDER BY phrase, moment LIMIT {top}"),
        ("many sums", f"SELECT {sums} FROM hits"),
        (
            "grouping by time",
            f"""SELECT h, m, count(*) AS n FROM (
                SELECT extract(hour FROM moment) AS h, extract(minute FROM moment) AS m FROM hits WHERE {days}) t
            GROUP BY h, m ORDER BY h, m""",
        ),
        ("narrow filter, grouping", most("referrer, url", where=f"site = {run} AND {days}")),
    ]


def job(scale: float, held_out: bool) -> Job:
    folder = make_once(DATA / f"clicks-{scale:g}", lambda path: _generate(path, round(_ROWS * scale)))
    runs = [numbered(_queries(run), held_out) for run in range(RUNS)]
    return Job("clicks", folder, [parquet_table("hits", folder / "hits")], runs)
