"""Times the first page of a large result in Chromium, and watches the studio's memory while the rest follows."""

import tempfile
import threading
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import psutil

from bench.browser import Browser, chromium, running_studio
from bench.report import machine, markdown
from dagengine.session import Session

_FILE_ROWS = 1_000_000
_TIME_FIRST_PAGE = """first => new Promise(resolve => {
    const began = performance.now();
    [...document.querySelectorAll("button")].find(button => button.title === "Ctrl+Enter").click();
    const look = () => document.querySelector(`.ag-header-cell[col-id="0"]`)?.innerText.trim() === first
        && document.querySelector(".ag-cell") ? resolve(performance.now() - began) : requestAnimationFrame(look);
    look();
})"""


def make_table(folder: Path, name: str, rows: int) -> None:
    (data := folder / name).mkdir()
    for start in range(0, rows, _FILE_ROWS):
        n = pl.int_range(start, min(start + _FILE_ROWS, rows), dtype=pl.Int64)
        columns = {
            f"{name}_id": n,
            "truck": "T" + (n % 9973).cast(pl.String),
            "miles": n * 7 % 15_000,
            "mpg": n.sin() + 5,
        }
        pl.select(**columns).write_parquet(data / f"{start:012}.parquet")
    with Session({"hive.metastore.warehouse.dir": str(folder / "warehouse")}) as session:
        declared = f"{name}_id BIGINT, truck STRING, miles BIGINT, mpg DOUBLE"
        session.execute(f"CREATE EXTERNAL TABLE {name} ({declared}) STORED AS PARQUET LOCATION '{data}'")


@contextmanager
def sampling(pid: int) -> Iterator[list[float]]:
    """Collect the process's megabytes, without the files that it has mapped."""
    samples, done, process = [], threading.Event(), psutil.Process(pid)

    def sample() -> None:
        while not (done.wait(0.01) and samples):
            memory = process.memory_info()
            samples.append((memory.rss - getattr(memory, "shared", 0)) / 1e6)

    (thread := threading.Thread(target=sample)).start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def measure(browser: Browser, pid: int, table: str, rows: int) -> list[str]:
    browser.write(f"SELECT * FROM {table}")
    with sampling(pid) as megabytes:
        began = time.perf_counter()
        first_page = browser.page.evaluate(_TIME_FIRST_PAGE, f"{table}_id") / 1e3
        browser.sees(browser.page.get_by_text(f"1–100 of {rows:,} rows", exact=True))
        all_rows = time.perf_counter() - began
        browser.button("Last page").click()
        browser.sees(browser.cell(str(rows - 100)))
        began = time.perf_counter()
        with browser.page.expect_download() as download:
            browser.page.get_by_text("Download CSV").click()
        with open(download.value.path(), "rb") as file:
            downloaded = time.perf_counter() - began
            assert sum(1 for _ in file) == rows + 1
        download.value.delete()
    return [f"{rows:,}", *(f"{seconds:.2f}" for seconds in (first_page, all_rows, downloaded)), f"{max(megabytes):.0f}"]


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="a multiple of 10,000")
    most = parser.parse_args().rows
    sizes = {"warm_up": 1000, "small": most // 10, "large": most, "larger": 2 * most}
    with tempfile.TemporaryDirectory() as name:
        for table, rows in sizes.items():
            make_table(Path(name), table, rows)
        with running_studio(Path(name)) as studio, chromium() as browser:
            browser.open(studio.link)
            results = [measure(browser, studio.pid, table, rows) for table, rows in sizes.items()]
    header = ["Rows", "First page, s", "All rows kept, s", "CSV download, s", "Peak server memory, MB"]
    print(markdown(header, results), "The first line is the studio's first query.", machine(), sep="\n\n")
