from datetime import datetime

import polars as pl
import pytest

import dagengine
from dagengine.interfaces.cli.subcommands import run


def fill(db):
    sales = [(n % 4, n, f"d{n % 3}") for n in range(24)]
    db.create_table("sales", "shop INT, amount BIGINT", sales, partitioned_by="day STRING", stored_as="textfile")
    db.create_table("shops", "id BIGINT, name STRING", [(0, "n"), (1, "e"), (2, "s"), (3, "w"), (4, "idle")])
    return db


def doubled(sales):
    return sales.with_columns(pl.col("amount") * 2)


def named(shops, sales):
    return sales.join(shops, left_on="shop", right_on="id").lazy().select("name", "amount", "day")


def totals(sales):
    return sales.group_by("name").agg(total=pl.col("amount").sum())


def check_every_edge(db):
    fill(db).create_table("totals", "total INT, name STRING, note STRING DEFAULT 'none'")
    db.execute(
        "CREATE TABLE copy (name STRING, amount INT) PARTITIONED BY (day STRING) CLUSTERED BY (name) INTO 2 BUCKETS"
    )
    program = db.program()
    sales = program.vertex(doubled, program.read("sales", where="day <> ?", parameters=["d0"]))
    joined = program.vertex(named, program.read("shops").broadcast(), sales.one_to_one())
    program.write(program.vertex(totals, joined.shuffle("name")), "totals")
    program.write(joined, "copy")
    assert program.run().rowcount == 4 + 16
    source = "FROM sales JOIN shops ON shop = id WHERE day <> 'd0'"
    assert sorted(db.rows("SELECT * FROM totals")) == sorted(
        db.rows(f"SELECT sum(amount * 2), name, 'none' {source} GROUP BY name")
    )
    assert sorted(db.rows("SELECT * FROM copy")) == sorted(db.rows(f"SELECT name, amount * 2, day {source}"))


def test_every_edge_and_two_writes(in_each_mode):
    check_every_edge(in_each_mode)


def test_shuffles_meet_by_key_and_come_sorted(in_each_mode):
    def latest(shops, sales):
        for shop, name in shops.iter_rows():
            amounts = sales.filter(pl.col("shop") == shop)["amount"].head(2)
            yield pl.DataFrame({"NAME": [name], "amounts": [amounts]})

    program = fill(in_each_mode).program()
    sales = program.read("sales").shuffle("shop", sort_by="amount", descending=True)
    result = program.vertex(
        latest, program.read("shops").shuffle("id"), sales, returns="name string, amounts array<int>"
    )
    assert dict(program.run(result)) == {"n": [20, 16], "e": [21, 17], "s": [22, 18], "w": [23, 19], "idle": []}


def test_a_shuffle_without_keys_is_one_call_even_without_rows(in_each_mode):
    program = fill(in_each_mode).program()
    for where, expected in (("amount < 0", 0), ("amount >= 4", 20)):
        counted = program.vertex(lambda rows: rows.select(pl.len()), program.read("sales", where=where).shuffle())
        assert program.run(counted).fetchall() == [(expected,)]


def test_the_schema_comes_from_the_metastore_in_natural_types(db):
    db.create_table("t", "at TIMESTAMP, m MAP<STRING, INT>", [("2024-01-02 03:04:05", {"a": 1})])
    program = db.program()
    source = program.read("t")
    assert source.schema == {"at": "timestamp", "m": "map<string,int>"}
    result = program.vertex(lambda rows: rows.with_columns(pl.col("at").dt.truncate("1d")), source)
    assert result.schema == source.schema
    assert program.run(result).fetchall() == [(datetime(2024, 1, 2), {"a": 1})]


def test_a_program_has_a_querys_counters_and_diagram(db):
    program = fill(db).program()
    source = program.read("sales", where="day = 'd1'")
    result = program.map_reduce(source, doubled, lambda rows: rows.group_by("shop").len(), by="shop")
    assert "partitions read: 1" in repr(program.plan(result))
    plan = program.run(result).plan
    assert (list(plan.graph.edges()), plan.record.edges[0].rows) == ([("Map 1", "Reducer 2")], 8)
    assert "doubled" in plan._repr_svg_()


def test_a_failure_names_the_vertex_and_commits_nothing(db):
    def fail(rows):
        raise KeyError("lost")

    program = fill(db).program()
    shops = program.read("shops")
    with pytest.raises(dagengine.UserCodeError, match="give `returns`"):
        program.vertex(fail, shops)
    program.write(shops, "shops")
    program.write(program.vertex(fail, shops.shuffle("id"), returns="shop int"), "sales", {"day": "d0"}, overwrite=True)
    with pytest.raises(
        dagengine.UserCodeError, match=r"vertex fail failed \(.*test_programs.py, line \d+: raise KeyError"
    ):
        program.run()
    assert db.rows("SELECT count(*) FROM sales") + db.rows("SELECT count(*) FROM shops") == [(24,), (5,)]


def test_mistakes_are_refused(db):
    program = fill(db).program()
    sales, shops = program.read("sales"), program.read("shops")

    def paired(*inputs):
        return program.run(program.vertex(lambda a, b: a, *inputs))

    mistakes = {
        "Did you mean 'sales'": lambda: program.read("sale"),
        "Did you mean 'shop'": lambda: paired(sales.shuffle("shp"), shops.shuffle("id")),
        "same number of keys": lambda: paired(sales.shuffle("shop"), shops.shuffle()),
        "never meet": lambda: paired(sales.shuffle("shop"), shops.shuffle("name")),
        "cannot pair": lambda: paired(sales, shops),
        "either writes": program.run,
        r"gave the columns \(shop, amount, day\), not \(a\)": lambda: program.run(
            program.vertex(doubled, sales, returns="a int")
        ),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(dagengine.Error, match=message):
            mistake()


@pytest.mark.parametrize(
    "refused", ["SELECT 1", "CREATE TABLE u AS SELECT 1", "${verb} INTO t VALUES (1)", "TRUNCATE TABLE t", "!true"]
)
def test_hcat_runs_only_metadata_statements(tmp_path, capfd, refused):
    options = [
        "hcat",
        "-S",
        "--config",
        str(tmp_path),
        f"-Dhive.metastore.warehouse.dir={tmp_path}",
        "-d",
        "verb=INSERT",
    ]
    assert run([*options, "-e", f"CREATE TABLE t (a INT); SHOW TABLES; {refused}; DROP TABLE t"]) == 1
    out, err = capfd.readouterr()
    assert out == "t\n"
    assert "hcat runs only metadata statements" in err
