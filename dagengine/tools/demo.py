"""The demo's data and queries: a small shop."""

from pathlib import Path

import polars as pl

from dagengine.session import Session
from planner.explain.expressions import quoted

SALES = 1_000_000
JOIN_QUERY = """\
SELECT country, count(*) AS buyers, sum(spent) AS revenue
FROM (SELECT customer, sum(quantity * price) AS spent
      FROM sales JOIN products ON product = sku
      GROUP BY customer) baskets
JOIN customers ON customer = id
GROUP BY country
ORDER BY revenue DESC
LIMIT 5"""
SCAN_QUERY = (
    "SELECT product % 10 AS shelf, sum(quantity) AS sold FROM recent_sales WHERE quantity > 2 GROUP BY product % 10"
)
BATCH_SIZES = ("1", "16", "1024", "65536")

_COUNTRIES = ("Brazil", "Canada", "Egypt", "France", "India", "Japan", "Kenya", "Norway", "Peru", "Vietnam")


def create_shop(session: Session, sales: int) -> None:
    customers, products = sales // 4, 2000
    sale = {"customer": _random(1, customers), "product": _random(2, products), "quantity": _random(3, 9) + 1}
    country = _random(4, len(_COUNTRIES)).replace_strict(dict(enumerate(_COUNTRIES)))
    tables = {
        "customers": (customers, {"id": pl.col("row"), "country": country}),
        "products": (products, {"sku": pl.col("row"), "price": _random(7, 95) + 5}),
        "sales": (sales, sale),
        "recent_sales": (sales // 20, sale),
    }
    scratch = Path(session.warehouse.scratch_directory())
    for name, (rows, columns) in tables.items():
        frame = pl.select(row=pl.int_range(rows, dtype=pl.Int32)).select(**columns)
        frame.write_parquet(path := scratch / f"{name}.parquet")
        declared = ", ".join(f"{key} {'string' if kind == pl.String else 'int'}" for key, kind in frame.schema.items())
        session.execute(f"CREATE TABLE {name} ({declared}) STORED AS PARQUET")
        session.execute(f"LOAD DATA LOCAL INPATH {quoted(str(path))} INTO TABLE {name}")


def _random(seed: int, below: int) -> pl.Expr:
    return (pl.col("row").hash(seed) % below).cast(pl.Int32)
