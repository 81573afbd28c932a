"""What SQL files cannot show: messages, column names and types, and the text that a view keeps."""

import pytest

from formats.errors import HiveError
from planner.binder import bind_view
from planner.errors import SemanticError


@pytest.fixture(autouse=True)
def tables(hive):
    hive("CREATE TABLE pet (id BIGINT, name STRING); CREATE TABLE visit (id BIGINT) PARTITIONED BY (day STRING)")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT nmae\nFROM pet", "Line 1:7 Invalid table alias or column .*Did you mean 'name'.*10004"),
        ("SELECT p.nmae FROM pet p", "Line 1:9 Invalid column reference .*Did you mean 'name'.*10002"),
        ("SELECT 1\nFROM pets", "Line 2:5 Table not found .*Did you mean 'pet'.*10001"),
        ("SELECT 1 FROM defualt.pet", "Did you mean 'default'.*10001"),
        ("SELECT uper(name) FROM pet", "Line 1:7 Invalid function .*Did you mean 'upper'.*10011"),
        ("SELECT id FROM pet, visit", r"Write pet\.id or visit\.id"),
        ("SELECT id FROM (SELECT * FROM pet, visit) x", "Ambiguous column reference 'id'.*10007"),
        ("SELECT 1, name, max(id) FROM pet", "Line 1:10 Expression not in GROUP BY key 'name'.*10025"),
        ("SELECT 1,\n  1 + array(id) FROM pet", "Line 2:4 "),
        ("SELECT 1 FROM pet WHERE array(id)", "must be BOOLEAN"),
        ("SELECT 128Y", "too large for tinyint"),
        ("SELECT DATE 'soon'", "Unable to convert 'soon'"),
        ("SELECT DISTINCT name FROM pet ORDER BY id", "only by what the list selects"),
        ("SELECT rank() OVER a FROM pet WINDOW a AS (b), b AS (a)", "Cycle in Window references"),
        (
            "SELECT 1 FROM pet a LEFT JOIN pet b ON a.id IN (SELECT id FROM pet c WHERE c.id = b.id)",
            "only one of the two",
        ),
        ("WITH a AS (SELECT * FROM b), b AS (SELECT * FROM a) SELECT * FROM a", "Table not found 'a'"),
        ("INSERT INTO visit VALUES (1, 'a')", "strict mode.*10096"),
        ("INSERT INTO pet VALUES (1, 'a'), (2)", "Line 1:33 This row of VALUES has 1 values"),
        ("FROM pet INSERT OVERWRITE TABLE pet SELECT * INSERT OVERWRITE TABLE pet SELECT *", "10087"),
        ("CREATE VIEW v AS SELECT * FROM pet; DROP TABLE pet; SELECT * FROM v", "definition of view default.v: Table"),
    ],
)
def test_an_error_says_what_and_where(hive, sql, message):
    with pytest.raises(SemanticError, match=message):
        hive(sql)


@pytest.mark.parametrize(
    ("refused", "allowed"),
    [
        ("SELECT id FROM pet ORDER BY id", "SELECT id FROM pet ORDER BY id LIMIT 1"),
        ("SELECT 1 FROM pet a, pet b WHERE a.id = 1", "SELECT 1 FROM pet a, pet b WHERE a.id = b.id"),
        ("SELECT 1 FROM visit WHERE id = 1", "SELECT 1 FROM (SELECT upper(day) AS d FROM visit) x WHERE d = 'A'"),
        ("SELECT 1 FROM pet WHERE id = name", "SELECT 1 FROM pet WHERE id = '1'"),
    ],
)
def test_strict_mode(hive, refused, allowed):
    assert hive(f"SET hive.mapred.mode=nonstrict; {refused}; SET hive.mapred.mode=strict; {allowed}") == []
    with pytest.raises(SemanticError, match=r"hive\.strict\.checks"):
        hive(refused)


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("SELECT *, 1, Name, p.id, id AS X FROM pet p", "p.id p.name _c2 name p.id x"),
        ("SELECT id, 1 FROM pet UNION ALL SELECT 1, 2", "_u1.id _u1._c1"),
        ("SELECT * FROM pet JOIN visit USING (id)", "pet.id pet.name visit.day"),
        ("SELECT posexplode(array(1))", "pos val"),
        ("SELECT TRANSFORM (id) USING 'cat' FROM pet", "key value"),
    ],
)
def test_result_names(session, sql, names):
    result = session.execute(sql)
    list(result.batches)
    assert [column.name for column in result.columns] == names.split()


def test_literal_types(session):
    literals = {
        "2147483647": "int",
        "2147483648": "bigint",
        "9223372036854775808": "decimal(19,0)",
        "1.50": "decimal(2,1)",
        "100.0": "decimal(3,0)",
        "0.005": "decimal(3,3)",
        "0.0": "decimal(1,0)",
        "1e2BD": "decimal(3,0)",
        "1e2": "double",
        "0." + "1" * 50: "decimal(38,38)",
        "1" * 39: "double",
        "1S": "smallint",
    }
    result = session.execute("SELECT " + ", ".join(literals))
    list(result.batches)
    assert [str(column.type) for column in result.columns] == list(literals.values())


def test_a_view_keeps_its_names_qualified(session):
    sql = "WITH q AS (SELECT * FROM pet) SELECT upper(name) AS n, count(*) FROM q GROUP BY upper(name) ORDER BY n"
    with session.snapshot() as snapshot:
        _, text = bind_view(sql, session.query_context(snapshot))
    assert text == (
        "WITH `q` AS (SELECT `pet`.`id`, `pet`.`name` FROM `default`.`pet`) "
        "SELECT upper(`q`.`name`) AS `n`, count(*) FROM `q` GROUP BY upper(`q`.`name`) ORDER BY `n`"
    )


def test_constraints_fill_in_and_check_an_insert(hive):
    hive("CREATE TABLE c (a INT NOT NULL ENABLE, b STRING DEFAULT 'none' ENABLE, n INT CHECK (n > 0) ENABLE)")
    hive("INSERT INTO c (a) VALUES (1); INSERT INTO c VALUES (2, DEFAULT, 5), (3, NULL, DEFAULT)")
    for rows, broken in (("(4, 'x', 1), (NULL, 'x', 1)", "NOT NULL constraint on a"), ("(4, 'x', 0)", "CHECK")):
        with pytest.raises(HiveError, match=broken):
            hive(f"INSERT INTO c VALUES {rows}")
    assert hive("SELECT * FROM c ORDER BY a") == ["1\tnone\tNULL", "2\tnone\t5", "3\tNULL\tNULL"]


def test_a_scalar_subquery_fails_only_where_it_has_two_rows(hive):
    hive("INSERT INTO pet VALUES (1, 'a'), (2, 'b'), (2, 'c')")
    query = "SELECT (SELECT name FROM pet i WHERE i.id = o.id) FROM pet o"
    assert hive(query + " WHERE id = 1") == ["a"]
    for sql in (query, "SELECT (SELECT name FROM pet)"):
        with pytest.raises(HiveError, match="more than one row"):
            hive(sql)


def test_order_without_limit_is_dropped_from_the_outermost_subquery(hive):
    hive("INSERT INTO pet VALUES (1, 'a'), (2, 'b')")
    query = "SELECT * FROM (SELECT id FROM pet ORDER BY id DESC) x"
    assert hive(query) == ["1", "2"]
    assert hive(f"SET hive.remove.orderby.in.subquery=false; {query}") == ["2", "1"]


def test_a_dynamic_partition_column_left_out_of_the_list_is_null(hive):
    hive("SET hive.exec.dynamic.partition.mode=nonstrict; INSERT INTO visit (id) VALUES (1)")
    assert hive("SHOW PARTITIONS visit") == ["day=__HIVE_DEFAULT_PARTITION__"]
