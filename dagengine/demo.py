"""The demo's data and queries: a small shop."""

from pathlib import Path

import polars as pl

from dagengine.session import Session
from planner.explain.expressions import quoted

SALES = 2_000_000
JOIN_QUERY = """\
SELECT c.country, p.category, sum(s.quantity * p.price) AS revenue
FROM sales s
JOIN customers c ON s.customer = c.id
JOIN products p ON s.product = p.sku
WHERE c.since < 2020
GROUP BY c.country, p.category
ORDER BY revenue DESC
LIMIT 5"""
SCAN_QUERY = (
    "SELECT product % 10 AS shelf, sum(quantity) AS sold FROM recent_sales WHERE quantity > 2 GROUP BY product % 10"
)
BATCH_SIZES = ("1", "16", "1024", "65536")

_COUNTRIES = ("Brazil", "Canada", "Egypt", "France", "India", "Japan", "Kenya", "Norway", "Peru", "Vietnam")
_CATEGORIES = ("books", "clothes", "food", "games", "garden", "music", "sports", "tools")


def create_shop(session: Session, sales: int = SALES) -> None:
    customers, products = sales // 4, 2000
    sale = {"customer": _random(1, customers), "product": _random(2, products), "quantity": _random(3, 9) + 1}
    tables = {
        "customers": (
            customers,
            {"id": pl.col("row"), "country": _pick(4, _COUNTRIES), "since": _random(5, 25) + 2000},
        ),
        "products": (products, {"sku": pl.col("row"), "category": _pick(6, _CATEGORIES), "price": _random(7, 95) + 5}),
        "sales": (sales, sale),
        "recent_sales": (sales // 40, sale),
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


def _pick(seed: int, choices: tuple[str, ...]) -> pl.Expr:
    return _random(seed, len(choices)).replace_strict(dict(enumerate(choices)))
