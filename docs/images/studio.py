"""Takes the screenshots of docs/studio.md: `python -m docs.images.studio`. `--all DIR` takes every page as well."""

import tempfile
from argparse import ArgumentParser
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from PIL import Image

from bench.browser import Browser, RunningStudio, chromium, running_studio
from tests.studio import trucking

IN_THE_DOCS = {"compose": "light", "dag": "dark", "side-by-side": "light", "upload": "light", "settings": "dark"}
RISK = """-- Events per million miles, by model
WITH e AS (SELECT driverid, count(*) AS events FROM geolocation WHERE event <> 'normal' GROUP BY driverid),
     m AS (SELECT truckid, sum(miles) AS miles FROM truckmileage GROUP BY truckid)
SELECT t.model, count(*) AS drivers, round(1e6 * sum(e.events) / sum(m.miles), 1) AS risk
FROM trucks t JOIN e ON e.driverid = t.driverid JOIN m ON m.truckid = t.truckid
GROUP BY t.model ORDER BY risk DESC;"""
SLOW = """SELECT a.city, max(sin(a.velocity * b.velocity + c.velocity))
FROM geolocation a JOIN geolocation b ON a.city = b.city JOIN geolocation c ON c.event = b.event GROUP BY a.city;"""


def tour(browser: Browser, studio: RunningStudio, folder: Path) -> Iterator[str]:
    """Yield a name whenever there is something to see."""
    browser.page.goto(studio.url)
    yield "login"
    browser.open(studio.link)
    browser.sees("Results appear here")
    yield "compose-empty"
    for part in (_database, _compose, _history, _settings):
        yield from part(browser, studio, folder)


def _database(browser: Browser, studio: RunningStudio, folder: Path) -> Iterator[str]:
    browser.follow("Database")
    yield "database-empty"
    browser.button("New table").click()
    browser.sees("Add a column")
    yield "new-table"
    for name in ("trucks", "geolocation"):
        browser.open(f"{studio.url}/database/upload")
        browser.page.locator("input[type=file]").set_input_files(folder / f"{name}.csv")
        browser.sees(browser.page.get_by_role("gridcell"))
        yield "upload"
        browser.follow(browser.button("Create table"))
    yield "columns"
    for tab, sign in {"Storage": "OrcSerde", "Sample rows": "Ashford", "Statistics": "Files"}.items():
        browser.tab(tab)
        browser.sees(sign)
        if tab == "Statistics":
            browser.button("Compute column statistics").click()
            browser.sees("Greatest")
        yield tab.lower().replace(" ", "-")


def _compose(browser: Browser, studio: RunningStudio, folder: Path) -> Iterator[str]:
    page = browser.page
    browser.follow("Compose")
    browser.run(trucking.CREATE_MILEAGE, "OK, in")
    browser.run("SELECT truckid, avg(mgp) FROM truckmileage GROUP BY truckid;", page.get_by_role("alert"))
    yield "error"
    browser.run(
        "SELECT t.model, m.*\nFROM truckmileage m JOIN trucks t ON t.truckid = m.truckid\nORDER BY m.mpg DESC",
        "of 320 rows",
    )
    page.keyboard.type(", m.")
    browser.sees(page.locator(".cm-tooltip-autocomplete"))
    yield "compose"
    browser.run(RISK, "of 4 rows")
    page.keyboard.press("Control+s")
    page.get_by_label("Name").fill("risk-by-model")
    page.keyboard.press("Enter")
    browser.tab("Chart")
    browser.sees(page.locator("canvas"))
    yield "chart"
    browser.button("Hide or show the editor").click()
    browser.tab("DAG")
    page.locator(".vertex").first.click()
    yield "dag"
    browser.tab("Timeline")
    browser.sees("Critical path")
    yield "timeline"
    browser.button("Compare").click()
    page.get_by_text("mr against tez").click()
    browser.sees("Answers:")
    yield "compare"
    browser.button("New worksheet").click()
    browser.sees("Results appear here")
    browser.run(SLOW, page.locator(".vertex.running"))
    yield "live"
    browser.button("Cancel").click()
    browser.sees("Cancelled")
    browser.run(f"SET hive.execution.engine=mr;\n{RISK}", "of 4 rows")


def _history(browser: Browser, studio: RunningStudio, folder: Path) -> Iterator[str]:
    page = browser.page
    browser.follow("Queries")
    runs = page.get_by_role("row").filter(has_text="WITH e AS")
    for row in runs.all():
        row.get_by_role("checkbox").click()
    yield "queries"
    browser.follow(browser.button("Set side by side"))
    yield "two-statements"
    browser.tab("DAG")
    browser.button("Zoom out").click()
    yield "side-by-side"
    browser.follow("Queries")
    browser.follow(runs.get_by_role("link"))
    yield "statement"
    for tab, sign in {"Counters": "Input rows", "Plan": "STAGE PLANS"}.items():
        browser.tab(tab)
        browser.sees(sign)
        yield tab.lower()
    browser.follow("Reports")
    yield "reports"
    browser.tab("Joins")
    browser.sees(page.locator("canvas"))
    yield "joins"


def _settings(browser: Browser, studio: RunningStudio, folder: Path) -> Iterator[str]:
    browser.follow("Settings")
    browser.button("mr").click()
    browser.button("Save 1 change").click()
    browser.sees("Version 1")
    yield "settings"


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--all", type=Path, metavar="DIR")
    everything = parser.parse_args().all
    with tempfile.TemporaryDirectory() as name, running_studio(folder := Path(name)) as studio, chromium() as browser:
        trucking.write_files(folder)
        for sight in tour(browser, studio, folder):
            for scheme in ("light", "dark"):
                paths = [everything / f"{sight}-{scheme}.png"] if everything else []
                paths += [Path(__file__).with_name(f"studio-{sight}.png")] * (IN_THE_DOCS.get(sight) == scheme)
                for path in paths:
                    browser.page.emulate_media(color_scheme=scheme)
                    browser.page.wait_for_timeout(300)
                    shot = Image.open(BytesIO(browser.page.screenshot(animations="disabled")))
                    shot.quantize(200, Image.Quantize.MAXCOVERAGE, kmeans=3).save(path, optimize=True)
        assert not browser.errors, browser.errors


if __name__ == "__main__":
    main()
