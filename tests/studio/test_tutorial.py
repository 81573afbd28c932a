"""The trucking tutorial, in Chromium."""

import csv
import re

import polars as pl
import pytest
from playwright.sync_api import expect

from bench.browser import running_studio
from dagengine.access import Accounts
from dagengine.session import Session
from tests.studio import trucking

MARKUP = "<img src=x onerror=console.error(1)>{{1+1}}</script>"


def test_from_upload_to_download(browser, tmp_path):
    trucks = trucking.write_files(tmp_path)
    with running_studio(tmp_path) as studio:
        browser.open(studio.link)
        create_tables(browser, tmp_path)
        change_a_setting_and_undo_it(browser, tmp_path)
        analyze(browser, trucks)
        keep_results(browser, tmp_path, trucks)
        show_markup_as_text(browser)
        look_back(browser, tmp_path)
        make_a_database_and_log_out(browser, tmp_path)
        browser.page.goto("about:blank")
    assert browser.errors == []


def test_a_messy_upload_is_corrected_on_the_page(browser, tmp_path):
    page, path = browser.page, tmp_path / "sales.csv"
    path.write_bytes('name,weight,price\n,kg,eur\nZoë,1,2\n"two\nlines",3,4\nAl,5,6\nTotal,9,12\n'.encode("cp1252"))
    with running_studio(tmp_path) as studio:
        browser.open(studio.link)
        browser.open(f"{studio.url}/database/upload")
        page.locator("input[type=file]").set_input_files(path)
        answers = {"Encoding": "cp1252", "Skip at the end": "1", "Skip after header": "1"}
        while answers:
            expect(alert := page.get_by_role("alert")).to_contain_text(re.compile("|".join(answers)))
            control = next(label for label in answers if f"“{label}”" in alert.inner_text())
            page.get_by_label(control, exact=True).fill(answers.pop(control))
        browser.sees(browser.cell("two↵lines"))
        browser.follow(browser.button("Create table"))
        browser.follow("Compose")
        browser.run("SELECT min(name), sum(price) FROM sales; SELECT nothing FROM sales", "1–1 of 1 row")
        browser.sees(browser.cell("12"))
        browser.sees("Line 1: SELECT min(name)")
        page.goto("about:blank")
    assert browser.errors == []


def create_tables(browser, folder):
    page = browser.page
    browser.follow("Database")
    browser.follow(browser.button("Upload a file"))
    page.get_by_label("Path on the server").fill(str(folder / "geolocation.csv"))
    browser.button("Preview").click()
    browser.sees(browser.cell("Elgin"))
    page.get_by_label("Name 5", exact=True).fill("speed")
    page.get_by_label("Type 4", exact=True).fill("int")
    browser.button("Create table").click()
    browser.sees("Column city cannot be int")
    page.get_by_label("Type 4", exact=True).fill("varchar(20)")
    browser.follow(browser.button("Create table"))
    browser.sees("varchar(20)")
    browser.sees("speed")
    browser.follow(browser.button("Upload a table"))
    page.locator("input[type=file]").set_input_files(folder / "trucks.csv")
    browser.sees(browser.cell("T01"))
    browser.follow(browser.button("Create table"))
    browser.tab("Storage")
    browser.sees("OrcSerde")


def change_a_setting_and_undo_it(browser, folder):
    browser.follow("Settings")
    browser.page.get_by_label("Search", exact=True).fill("vectorized")
    browser.page.get_by_role("switch", name="hive.vectorized.execution.enabled").click()
    browser.button("Save 1 change").click()
    browser.sees("default → false")
    assert "vectorized" in (folder / "config/hive-site.xml").read_text()
    browser.button("Undo").click()
    browser.sees("false → default")


def analyze(browser, trucks):
    page = browser.page
    browser.follow("Compose")
    browser.run("select * from trucks limit 10;", "1–10 of 10 rows")
    browser.run("describe geolocation;", "1–5 of 5 rows")
    browser.run(trucking.CREATE_MILEAGE, "OK, in")
    browser.run("select * from truckmileage;", "1–100 of 320 rows")
    browser.button("Last page").click()
    browser.sees("301–320 of 320 rows")
    browser.button("New worksheet").click()
    browser.sees("Results appear here")
    page.keyboard.type("SE")
    browser.sees(page.get_by_role("option").filter(has_text="SELECT"))
    browser.run("SELECT truckid,\n  avg(mgp) FROM truckmileage", page.get_by_role("alert"))
    expect(page.locator(".error-mark")).to_have_text("mgp")
    browser.write("SELECT truckid, avg(mpg) avgmpg FROM truckmileage GROUP BY truckid;")
    browser.button("Save as").click()
    page.get_by_label("Name", exact=True).fill("average-mpg")
    browser.button("Save").click()
    browser.sees(page.locator(".sidebar").get_by_text("average-mpg"))
    browser.button("Explain").click()
    page.get_by_role("button", name="Map 1").click()
    browser.sees(page.locator(".details").get_by_text("Group By Operator"))
    browser.tab("Results")
    browser.sees("STAGE PLANS")
    browser.button("Run").click()
    browser.sees("of 40 rows")
    first = trucks.row(0, named=True)
    mean = sum(first[f"{month}_miles"] / first[f"{month}_gas"] for month in trucking.MONTHS) / len(trucking.MONTHS)
    assert float(page.locator('[row-index="0"] [col-id="1"]').inner_text()) == pytest.approx(mean)
    browser.tab("Chart")
    browser.sees(page.locator("canvas"))
    browser.tab("Timeline")
    browser.sees("Map 1 -> Reducer 2")
    browser.button("Compare").click()
    page.get_by_text("mr against tez").click()
    browser.sees("Answers: the same 40 rows")


def keep_results(browser, folder, trucks):
    page = browser.page
    browser.run("SELECT driverid, sum(miles) totmiles FROM truckmileage GROUP BY driverid", "of 40 rows")
    browser.button("Save as table").click()
    page.get_by_label("Table name").fill("DriverMileage")
    page.keyboard.press("Enter")
    browser.sees("Saved 40 rows as default.drivermileage")
    browser.run("SELECT * FROM drivermileage WHERE driverid > 'D01';", "of 39 rows")
    browser.button("Save as file").click()
    page.get_by_label("Path on the server").fill(str(folder / "data/drivermileage.csv"))
    page.keyboard.press("Enter")
    browser.sees("data/drivermileage.csv")
    expected = trucks.select("driverid", totmiles=pl.sum_horizontal("^.*_miles$"))[1:]
    for path in (folder / "data/drivermileage.csv", download(browser)):
        assert pl.read_csv(path).equals(expected)


def show_markup_as_text(browser):
    browser.run(
        f"SELECT '{MARKUP}' AS `<b>x`, '=1+1' AS f FROM trucks t JOIN geolocation g ON t.truckid = g.truckid",
        browser.cell(MARKUP),
    )
    browser.sees(browser.page.get_by_role("columnheader", name="<b>x"))
    with open(download(browser), encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[:2] == [["<b>x", "f"], [MARKUP, "'=1+1"]]
    browser.tab("DAG")
    browser.sees(browser.page.locator(".vertex text").filter(has_text="<img"))


def look_back(browser, folder):
    page = browser.page
    with Session({"hive.metastore.warehouse.dir": str(folder / "warehouse"), "hive.execution.engine": "mr"}) as session:
        session.execute("SELECT truckid, avg(mpg) FROM truckmileage GROUP BY truckid").frame()
    browser.follow("Queries")
    browser.follow(page.get_by_role("link").filter(has_text=MARKUP))
    browser.sees("default.geolocation")
    browser.sees("dag_")
    browser.follow("Queries")
    page.get_by_label("Search", exact=True).fill("avg(mpg) select")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(2)
    for row in rows.all():
        row.get_by_role("checkbox").click()
    browser.follow(browser.button("Set side by side"))
    browser.tab("DAG")
    browser.sees("A, tez: one DAG of 2 vertices")
    browser.sees("B, mr: 1 job")
    browser.follow("Reports")
    browser.sees(page.get_by_role("cell", name="default.truckmileage"))
    browser.tab("Joins")
    browser.sees(page.get_by_role("cell", name="geolocation.truckid"))
    assert page.locator("img").count() == 0


def make_a_database_and_log_out(browser, folder):
    page, accounts = browser.page, Accounts(folder / "config")
    browser.follow("Database")
    browser.button("New database").click()
    page.get_by_label("Name", exact=True).fill("depot")
    browser.follow(browser.button("Create"))
    browser.button("New table").click()
    page.get_by_label("Name", exact=True).fill("trips")
    page.get_by_label("Column", exact=True).fill("order")
    browser.follow(browser.button("Create"))
    browser.sees(page.get_by_role("heading", name="depot.trips"))
    browser.button(accounts.owner).click()
    page.get_by_text("Log out").click()
    page.get_by_label("User", exact=True).fill(accounts.owner)
    page.get_by_label("Password").fill(accounts.owner_password())
    browser.follow(browser.button("Log in"))
    browser.sees(page.locator(".cm-content").filter(has_text=MARKUP))


def download(browser):
    with browser.page.expect_download() as started:
        browser.page.get_by_text("Download CSV").click()
    return started.value.path()
