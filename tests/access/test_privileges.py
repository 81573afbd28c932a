from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace

import pytest

from dagengine.access import AccessError, Accounts, Logins, UserSession
from dagengine.access.safe import SETTINGS
from formats.errors import HiveError
from planner.hiveql.commands import Command
from planner.settings import KNOWN
from tests.support import printed

SETUP = """
    CREATE DATABASE hr; CREATE DATABASE lab; GRANT CREATE ON DATABASE lab TO USER ann, USER bo;
    CREATE TABLE hr.salary (name string, pay int); INSERT INTO hr.salary VALUES ('ann', 1), ('cy', 20);
    CREATE TABLE open (a int) PARTITIONED BY (p int); GRANT SELECT ON open TO ROLE public"""


@pytest.fixture(scope="module")
def logins(tmp_path_factory):
    accounts = Accounts(tmp_path_factory.mktemp("accounts"))
    for name in ("admin", "ann", "bo"):
        accounts.add(name, "long enough", administrator=name == "admin")
    return Logins(accounts)


@pytest.fixture
def users(logins, tmp_path):
    """Each member runs a script as that user."""
    settings = {"hive.metastore.warehouse.dir": str(tmp_path / "warehouse"), "my.plain": "k3y", "plain": "k3y"}
    with ExitStack() as held:
        sessions = {
            n: held.enter_context(UserSession(u, logins, settings, {})) for n, u in logins.accounts.users().items()
        }
        printed(sessions["admin"], SETUP)
        yield SimpleNamespace(**{name: partial(printed, each) for name, each in sessions.items()}, sessions=sessions)


def allowed(run, statements):
    """Return the statements that were not refused for want of permission."""
    passed = []
    for statement in filter(str.strip, statements.splitlines()):
        try:
            run(statement)
        except AccessError:
            continue
        passed.append(statement.strip())
    return passed


def test_only_an_administrator_names_a_path_runs_code_or_reads_the_environment(users, tmp_path):
    (tmp_path / "file").write_text("SELECT 1")
    users.ann("CREATE TABLE lab.own (a string) PARTITIONED BY (p int); CREATE TEMPORARY MACRO m(x string) x")
    statements = f"""
        CREATE TABLE lab.t (a int) LOCATION '{tmp_path}'
        CREATE TEMPORARY EXTERNAL TABLE t LIKE lab.own LOCATION '{tmp_path}'
        CREATE TABLE lab.t STORED AS AVRO TBLPROPERTIES ('avro.schema.url'='{tmp_path}/file')
        CREATE TABLE lab.t (a int) ROW FORMAT SERDE 'x' WITH SERDEPROPERTIES ('avro.schema.url'='{tmp_path}/file')
        CREATE TABLE lab.t (a string CHECK (in_file(a, '{tmp_path}/file')))
        CREATE DATABASE d
        ALTER TABLE lab.own SET LOCATION '{tmp_path}'
        ALTER TABLE lab.own ADD PARTITION (p=1) PARTITION (p=2) LOCATION '../../hr.db/salary'
        ALTER TABLE lab.own ADD PARTITION (p=in_file('a', '{tmp_path}/file'))
        ALTER TABLE lab.own SET TBLPROPERTIES ('avro.schema.url'='{tmp_path}/file')
        ALTER TABLE lab.own SET SERDEPROPERTIES ('avro.schema.url'='{tmp_path}/file')
        ALTER TABLE lab.own SET OWNER USER admin
        SELECT * FROM lab.own('avro.schema.url'='{tmp_path}/file')
        LOAD DATA LOCAL INPATH '{tmp_path}/file' INTO TABLE lab.own PARTITION (p=1)
        LOAD DATA INPATH '{tmp_path}/file' INTO TABLE lab.own PARTITION (p=1)
        INSERT OVERWRITE DIRECTORY '{tmp_path}/out' SELECT 1
        FROM lab.own INSERT OVERWRITE LOCAL DIRECTORY '{tmp_path}/out' SELECT a
        SELECT TRANSFORM (1) USING 'cat'
        EXPLAIN ANALYZE SELECT * FROM (SELECT TRANSFORM (1) USING 'cat') t
        CREATE VIEW lab.v AS SELECT TRANSFORM (1) USING 'cat'
        SELECT m(in_file('a', '{tmp_path}/file'))
        CREATE TEMPORARY MACRO f() in_file('a', '{tmp_path}/file')
        CREATE TEMPORARY FUNCTION f AS 'math.sqrt'
        ADD FILE {tmp_path}/file
        dfs -cat {tmp_path}/file
        source {tmp_path}/file
        !true
        SELECT '${{env:HOME}}'
        SELECT '${{system:user.home}}'
        SELECT '${{hiveconf:my.plain}}'
        SELECT '${{hiveconf:plain}}'
        SET hivevar:e=env; SELECT '${{${{e}}:HOME}}'
        SET env:HOME
        SET my.plain
        SET hive.metastore.warehouse.dir
        SET hiveconf:dagengine.hdfs.root=/
        SET metaconf:dagengine.hdfs.root=/
        SET system:x=1
        SET some.future.setting=1
        SET hive.table.parameters.default=avro.schema.url={tmp_path}/file
        SET hive.vectorized.execution.enabled=false
        RESET -d
        RESET -d my.plain"""
    assert allowed(users.ann, statements) == []
    listed = "\n".join(users.ann("SET hive.exec.dynamic.partition.mode=nonstrict; SET x=1; SET -v"))
    assert "mode=nonstrict" in listed and "x=1" in listed
    assert not any(text in listed for text in ("k3y", "env:", "system:", str(tmp_path)))


def test_what_is_unknown_needs_an_administrator(users):
    users.sessions["admin"].authorize(Command())
    with pytest.raises(AccessError):
        users.sessions["ann"].authorize(Command())
    with pytest.raises(AccessError):
        users.sessions["ann"].execute_plan(print)
    assert KNOWN.keys() >= SETTINGS


def test_a_table_is_closed_without_a_grant(users):
    users.ann("CREATE TABLE lab.own (a int) PARTITIONED BY (p int)")
    statements = """
        SELECT count(*) FROM hr.salary
        SELECT 1 FROM open WHERE EXISTS (SELECT 1 FROM hr.salary WHERE false)
        WITH c AS (SELECT nope FROM hr.salary) SELECT * FROM c
        EXPLAIN SELECT * FROM hr.salary
        EXPLAIN DROP TABLE hr.salary
        CREATE TEMPORARY TABLE t AS SELECT * FROM hr.salary
        CREATE TEMPORARY TABLE t LIKE hr.salary
        CREATE VIEW lab.v AS SELECT * FROM hr.salary
        CREATE TABLE lab.t (a int, FOREIGN KEY (a) REFERENCES hr.salary (pa) DISABLE)
        DESCRIBE hr.salary
        DESCRIBE DATABASE hr
        SHOW CREATE TABLE hr.salary
        SHOW TBLPROPERTIES hr.salary
        SHOW COLUMNS IN hr.salary
        SHOW GRANT
        SHOW GRANT USER bo ON open
        USE hr
        CREATE TABLE t (a int)
        INSERT INTO open PARTITION (p=1) VALUES (1)
        TRUNCATE TABLE open
        ANALYZE TABLE open COMPUTE STATISTICS
        MSCK REPAIR TABLE open
        ALTER TABLE open ADD COLUMNS (b int)
        ALTER TABLE open DROP PARTITION (p=1)
        ALTER TABLE open RENAME TO lab.taken
        ALTER TABLE lab.own RENAME TO hr.planted
        ALTER TABLE lab.own EXCHANGE PARTITION (p=1) WITH TABLE open
        ALTER DATABASE lab SET OWNER USER ann
        DROP TABLE IF EXISTS open
        DROP DATABASE lab CASCADE
        GRANT SELECT ON open TO USER bo
        REVOKE SELECT ON open FROM ROLE public"""
    assert allowed(users.ann, statements) == []


def test_lists_and_suggestions_leave_out_what_is_hidden(users):
    assert users.ann("SHOW DATABASES; SHOW TABLES IN hr; SHOW TABLE EXTENDED IN hr LIKE '*'") == ["default", "lab"]
    users.admin("CREATE TABLE lab.layoffs (a int)")
    for statement in ("SELECT * FROM lab.layoff", "DESCRIBE lab.layoff", "USE hrr", "SELECT * FROM hrr.t"):
        with pytest.raises(HiveError) as error:
            users.ann(statement)
        assert "Did you mean" not in str(error.value)


def test_grants_add_up_follow_a_rename_and_go_with_a_drop(users):
    insert, overwrite = "INSERT INTO hr.salary VALUES ('x', 0)", "INSERT OVERWRITE TABLE hr.salary VALUES ('y', 5)"
    users.admin("GRANT INSERT ON hr.salary TO USER ann")
    assert allowed(users.ann, f"{insert}\n{overwrite}\nSELECT * FROM hr.salary\nDESCRIBE FORMATTED hr.salary pay") == [
        insert
    ]
    users.admin("GRANT SELECT, DELETE ON DATABASE hr TO USER ann")
    assert users.ann(f"{overwrite}; SELECT * FROM hr.salary") == ["y\t5"]
    users.admin("REVOKE ALL ON DATABASE hr FROM USER ann; ALTER TABLE hr.salary RENAME TO hr.pay")
    (line,) = users.ann("SHOW GRANT USER ann ON TABLE hr.pay")
    assert line.startswith("hr\tpay\t\t\tann\tUSER\tINSERT\tfalse\t") and line.endswith("000\tadmin")
    users.admin("DROP TABLE hr.pay; CREATE TABLE hr.pay (a int)")
    assert users.ann("SHOW TABLES IN hr") == []


def test_owners_manage_their_own_tables(users):
    script = """
        CREATE DATABASE IF NOT EXISTS lab; USE lab;
        CREATE TABLE t STORED AS ORC TBLPROPERTIES ('orc.compress'='ZLIB') AS SELECT 1 AS a;
        INSERT INTO t VALUES (2); ALTER TABLE t CONCATENATE; ANALYZE TABLE t COMPUTE STATISTICS FOR COLUMNS;
        ALTER TABLE t RENAME TO u; CREATE TEMPORARY TABLE t AS SELECT * FROM u; GRANT SELECT ON u TO USER bo;
        SELECT sum(a) FROM t"""
    assert users.ann(script) == users.bo("SELECT sum(a) FROM lab.u") == ["3"]
    assert allowed(users.bo, "DROP TABLE lab.u\nGRANT SELECT ON lab.u TO ROLE public") == []


def test_a_new_table_cannot_adopt_files(users):
    users.admin("CREATE EXTERNAL TABLE lab.old (a int); INSERT INTO lab.old VALUES (1); DROP TABLE lab.old")
    users.ann("CREATE EXTERNAL TABLE lab.t (a int)")
    assert allowed(users.ann, "CREATE TABLE lab.old (a int)\nALTER TABLE lab.t RENAME TO lab.old") == []


def test_a_view_shows_its_own_rows_and_nothing_behind_them(users):
    users.admin("""CREATE VIEW mine AS SELECT mask(name) AS name, pay FROM hr.salary WHERE name = current_user();
        GRANT SELECT ON mine TO USER ann""")
    assert users.ann("CREATE TEMPORARY MACRO mask(x string) x; SELECT * FROM mine") == ["xxx\t1"]
    for _ in range(3):  # also once the columns are cached
        assert users.ann("SELECT pay FROM mine WHERE assert_true(pay < 10) IS NULL") == ["1"]
    assert allowed(users.ann, "EXPLAIN SELECT * FROM mine\nCREATE OR REPLACE VIEW mine AS SELECT 1") == []
    with pytest.raises(AccessError):
        users.sessions["ann"].plan("SELECT * FROM mine")
    users.admin(
        "CREATE OR REPLACE VIEW mine AS SELECT a FROM open UNION ALL (SELECT pay FROM hr.salary ORDER BY pay LIMIT 1)"
    )
    assert users.ann("SELECT * FROM mine") == ["1"]
    assert allowed(users.ann, "CREATE TEMPORARY TABLE open (a int); SELECT * FROM mine") == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name FROM hr.big WHERE n % 3 = 0",
        "SELECT b.name FROM hr.big b JOIN hr.salary s ON b.n % 3 + 1 = s.pay",
        "SELECT name FROM hr.big GROUP BY name HAVING min(n) = 0",
        "SELECT name FROM hr.big WHERE n % 3 = 0 ORDER BY n LIMIT 5",
    ],
)
def test_a_readers_expression_never_meets_a_hidden_row(users, query):
    users.admin(f"""CREATE TABLE hr.big STORED AS PARQUET AS SELECT n, if(n % 3 = 0, 'shown', '(hidden') AS name
        FROM (SELECT posexplode(split(space(5000), ' ')) AS (n, blank)) t;
        CREATE VIEW v AS {query};
        GRANT SELECT ON v TO USER ann""")
    for _ in range(3):  # also once the column is cached, as a dictionary
        assert users.ann("SELECT DISTINCT name FROM v WHERE 'shown' RLIKE name") == ["shown"]
        assert users.ann("SELECT DISTINCT assert_true(name = 'shown'), regexp_replace('shown', name, '') FROM v") == [
            "NULL\t"
        ]


def test_a_view_lends_only_what_its_owner_may_grant(users):
    users.admin("GRANT SELECT ON hr.salary TO USER ann")
    users.ann("CREATE VIEW lab.v AS SELECT pay FROM hr.salary; GRANT SELECT ON lab.v TO USER bo")
    query = "SELECT max(pay) FROM lab.v"
    assert (allowed(users.ann, query), allowed(users.bo, query)) == ([query], [])
    users.admin("GRANT SELECT ON hr.salary TO USER ann WITH GRANT OPTION")
    assert users.bo(query) == ["20"]
    users.admin("REVOKE SELECT ON hr.salary FROM USER ann")
    assert allowed(users.ann, query) == allowed(users.bo, query) == []


def test_a_view_runs_no_script_for_a_user(users):
    users.admin("CREATE VIEW v AS SELECT TRANSFORM (1) USING 'cat'; GRANT SELECT ON v TO USER ann")
    assert allowed(users.ann, "SELECT * FROM v") == []


def test_a_macro_cannot_stand_in_for_a_function_in_a_constraint(users):
    users.admin("""CREATE TABLE notes (a string CHECK (length(a) < 4), who string DEFAULT current_user());
        GRANT INSERT ON notes TO USER ann""")
    users.ann("CREATE TEMPORARY MACRO length(x string) 0; CREATE TEMPORARY MACRO current_user() 'bo'")
    with pytest.raises(HiveError, match="breaks the CHECK"):
        users.ann("INSERT INTO notes (a) VALUES ('too long')")
    users.ann("INSERT INTO notes (a) SELECT length('abc')")
    assert users.admin("SELECT * FROM notes") == ["0\tann"]


def test_a_macro_cannot_hide_a_path_in_what_an_administrator_runs_later(users, tmp_path):
    users.ann("CREATE TEMPORARY MACRO in_file(a string, b string) true")
    statements = f"""
        CREATE VIEW lab.v AS SELECT In_File('a', '{tmp_path}/file')
        CREATE TABLE lab.t (a string CHECK (in_file(a, '{tmp_path}/file')))"""
    assert allowed(users.ann, statements) == []


@pytest.mark.parametrize(
    "statement", ["SHOW COLUMNS IN t LIKE '{}'", "SET hive.support.quoted.identifiers=none; SELECT `{}` FROM t"]
)
def test_a_pattern_that_would_stall_every_session_is_given_up(hive, monkeypatch, statement):
    monkeypatch.setattr("planner.patterns._SECONDS", 0.01)
    hive(f"CREATE TABLE t ({'a' * 100} int)")
    with pytest.raises(HiveError, match="takes too long"):
        hive(statement.format("(a|aa)+[0-9]"))


def test_a_databases_owner_cannot_rewrite_an_administrators_view(users):
    users.admin("ALTER DATABASE lab SET OWNER USER ann; CREATE VIEW lab.v AS SELECT 1 AS a")
    assert allowed(users.ann, "ALTER VIEW lab.v AS SELECT 2 AS a\nDROP VIEW lab.v") == ["DROP VIEW lab.v"]


@pytest.mark.parametrize(
    "statement",
    ["GRANT r TO USER ann", "GRANT SELECT (a) ON open TO USER ann", "GRANT ALL ON open TO GROUP g", "CREATE ROLE r"],
)
def test_roles_groups_and_columns_are_refused_by_name(hive, statement):
    with pytest.raises(HiveError, match="is not supported"):
        hive(statement)
