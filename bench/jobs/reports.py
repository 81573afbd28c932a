"""Reports over moving date ranges of a table with daily partitions. Each run inserts a new day, in two halves."""

from datetime import date, timedelta
from pathlib import Path

import duckdb

from bench.jobs.job import (
    RUNS,
    Job,
    Statement,
    Write,
    make_once,
    numbered,
    parquet_table,
    random_rows,
    skewed,
    statement,
)
from bench.workloads import DATA

_DAYS, _ROWS_A_DAY, _CUSTOMERS, _PRODUCTS = 90, 100_000, 400_000, 20_000
_COLUMNS = "sale_id, customer_id, product_id, store_id, channel, coupon, quantity, amount, wait_seconds, sold_at"


def _day(number: int) -> date:
    return date(2024, 1, 1) + timedelta(number)


def _generate(folder: Path, scale: float) -> None:
    rows, customers = round(_ROWS_A_DAY * scale), round(_CUSTOMERS * scale)

    def write(sql: str, *place: str) -> None:
        folder.joinpath(*place).mkdir(parents=True)
        duckdb.sql(sql).write_parquet(str(folder.joinpath(*place, "0.parquet")))

    for number in range(_DAYS + RUNS):
        sales = f"""
            SELECT {number * rows} + r AS sale_id, (a % {customers})::INT AS customer_id,
                {skewed("b", _PRODUCTS)} AS product_id, (c % 300)::INT AS store_id,
                ['web', 'web', 'app', 'shop', 'phone', 'partner'][c // 300 % 6 + 1] AS channel,
                if(b // 7 % 5 = 0, 'SAVE-' || a // 11 % 2000, NULL) AS coupon, (1 + c // 1800 % 9)::INT AS quantity,
                (quantity * (99 + b // 35 % 9000) / 100)::DECIMAL(10,2) AS amount,
                if(a // 13 % 30 = 0, NULL, {skewed("c // 17", 3600)})::DOUBLE AS wait_seconds,
                TIMESTAMP '{_day(number)}' + to_seconds(r * 86400 // {rows}) AS sold_at
            FROM {random_rows(rows, number)}"""
        write(sales, "sales" if number < _DAYS else "arrivals", f"day={_day(number)}")
    people = "r::INT AS customer_id, 'country ' || a % 40 AS country, ['new', 'regular', 'trade'][b % 3 + 1] AS segment"
    write(f"SELECT {people} FROM {random_rows(customers, -1)}", "customers")
    goods = "r::INT AS product_id, 'category ' || a % 25 AS category, 'brand ' || b % 600 AS brand"
    write(f"SELECT {goods} FROM {random_rows(_PRODUCTS, -2)}", "products")


def _queries(run: int) -> list[tuple[str, str]]:
    def last(days: int, ago: int = 0) -> str:
        end = _DAYS + run - ago
        return f"day BETWEEN DATE '{_day(end - days + 1)}' AND DATE '{_day(end)}'"

    return [
        (
            "totals by partition",
            f"SELECT day, count(*), sum(amount), avg(quantity) FROM sales WHERE {last(90)} GROUP BY day",
        ),
        (
            "count(DISTINCT) by partition",
            f"SELECT day, count(DISTINCT customer_id) FROM sales WHERE {last(60)} GROUP BY day",
        ),
        (
            "count(DISTINCT) by string",
            f"SELECT channel, count(DISTINCT customer_id), sum(amount) FROM sales WHERE {last(45)} GROUP BY channel",
        ),
        (
            "two lookups, grouping",
            f"""SELECT country, category, sum(amount), count(*) FROM sales s
            JOIN customers c ON s.customer_id = c.customer_id JOIN products p ON s.product_id = p.product_id
            WHERE {last(60)} GROUP BY country, category""",
        ),
        (
            "grouping by dense integer, top-N",
            f"""SELECT customer_id, sum(amount) AS spent, count(*), max(sold_at) FROM sales WHERE {last(75)}
            GROUP BY customer_id ORDER BY spent DESC, customer_id LIMIT 50""",
        ),
        (
            "lookup, top-N per group",
            f"""SELECT * FROM (
                SELECT store_id, brand, sold, rank() OVER (PARTITION BY store_id ORDER BY sold DESC) AS place FROM (
                    SELECT store_id, brand, sum(amount) AS sold FROM sales s
                    JOIN products p ON s.product_id = p.product_id WHERE {last(60)} GROUP BY store_id, brand) t
            ) ranked WHERE place <= 3""",
        ),
        (
            "latest row per key",
            f"""SELECT channel, count(*), sum(amount) FROM (
                SELECT channel, amount, row_number() OVER (PARTITION BY customer_id ORDER BY sale_id DESC) AS n
                FROM sales WHERE {last(45)}) t WHERE n = 1 GROUP BY channel""",
        ),
        (
            "NOT EXISTS",
            f"""SELECT country, count(*) FROM customers c WHERE NOT EXISTS (
                SELECT 1 FROM sales s WHERE s.customer_id = c.customer_id AND {last(28)} AND quantity > 6)
            GROUP BY country""",
        ),
        (
            "IN subquery",
            f"""SELECT day, count(*), sum(amount) FROM sales WHERE {last(30)} AND customer_id IN (
                SELECT customer_id FROM sales WHERE {last(30, 30)} AND coupon IS NOT NULL) GROUP BY day""",
        ),
        (
            "percentile",
            f"""SELECT channel, <<percentile ~~ quantile_cont>>(CAST(wait_seconds AS INT), 0.9) FROM sales
            WHERE {last(60)} GROUP BY channel""",
        ),
        (
            "corr, stddev",
            f"""SELECT store_id, corr(wait_seconds, quantity), stddev_samp(wait_seconds) FROM sales
            WHERE {last(90)} GROUP BY store_id""",
        ),
        (
            "running total",
            f"""SELECT store_id, max(running) FROM (
                SELECT store_id, sum(amount) OVER (PARTITION BY customer_id ORDER BY sale_id) AS running
                FROM sales WHERE {last(14)}) t GROUP BY store_id""",
        ),
        (
            "lag",
            f"""SELECT channel, previous, count(*) FROM (
                SELECT channel, lag(channel) OVER (PARTITION BY customer_id ORDER BY sale_id) AS previous
                FROM sales WHERE {last(21)}) t GROUP BY channel, previous""",
        ),
        (
            "collect_set",
            f"""SELECT channels, count(*) FROM (
                SELECT <<size(collect_set(channel)) ~~ len(list(DISTINCT channel))>> AS channels
                FROM sales WHERE {last(21)} GROUP BY customer_id) t GROUP BY channels""",
        ),
        (
            "conditional sums",
            f"""SELECT coupon, sum(CASE WHEN {last(28)} THEN amount ELSE 0 END),
                sum(CASE WHEN {last(28, 28)} THEN amount ELSE 0 END), var_pop(wait_seconds)
            FROM sales WHERE {last(56)} GROUP BY coupon""",
        ),
        (
            "rollup",
            f"""SELECT channel, store_id, sum(amount), count(coupon) FROM sales WHERE {last(45)}
            GROUP BY ROLLUP (channel, store_id)""",
        ),
        ("wide top-N", f"SELECT * FROM sales WHERE {last(60)} ORDER BY amount DESC, sale_id LIMIT 100"),
        ("point lookup", f"SELECT day, sale_id, amount FROM sales WHERE {last(90)} AND customer_id = {17 + run}"),
    ]


def _script(run: int, held_out: bool) -> list[Statement]:
    day = str(_day(_DAYS + run))
    morning, evening = (
        statement(
            name,
            "insert into a partition",
            f"SELECT {_COLUMNS} FROM arrivals WHERE day = DATE '{day}' AND hour(sold_at) {hours}",
            Write("sales", (day, day), append=True),
        )
        for name, hours in (("morning", "< 12"), ("evening", ">= 12"))
    )
    queries = numbered(_queries(run), held_out)
    third = len(queries) // 3
    return [*queries[:third], morning, *queries[third : 2 * third], evening, *queries[2 * third :]]


def job(scale: float, held_out: bool) -> Job:
    folder = make_once(DATA / f"reports-{scale:g}", lambda path: _generate(path, scale))
    tables = [parquet_table(name, folder / name, by_day=True) for name in ("sales", "arrivals")]
    tables += [parquet_table(name, folder / name) for name in ("customers", "products")]
    return Job("reports", folder, tables, [_script(run, held_out) for run in range(RUNS)])
