"""An account gets nothing that was meant for an earlier user of its name."""

import json
import sqlite3
from contextlib import closing

import pytest

from dagengine.access import AccessError, Accounts, Logins, UserSession
from dagengine.interfaces.studio.pages import reports
from dagengine.interfaces.studio.saved_settings import SavedSettings
from dagengine.interfaces.studio.state import Studio
from dagengine.session import Session
from tests.support import printed

PASSWORD = "long enough"
HELD = [
    "SELECT * FROM granted",
    "SELECT * FROM lab.made",
    "SELECT * FROM given",
    "CREATE TABLE IF NOT EXISTS own.t (a int)",
]


class Site:
    def __init__(self, folder):
        self.folder, self.accounts = folder, Accounts(folder)
        self.settings = {"hive.metastore.warehouse.dir": str(folder / "warehouse")}

    def run(self, name, script):
        """Without a name, as the command line does."""
        user = self.accounts.users().get(name)
        with UserSession(user, Logins(self.accounts), self.settings, {}) if name else Session(self.settings) as session:
            return printed(session, script)

    def allowed(self, name, statements):
        passed = []
        for statement in statements:
            try:
                self.run(name, statement)
                passed.append(statement)
            except AccessError:
                pass
        return passed

    def replace_bo(self, **options):
        self.accounts.remove("bo")
        self.accounts.add("bo", PASSWORD, **options)

    def as_version_1(self, without=None):
        """Take out every field that format version 1 did not have."""

        def old(record):
            return {k: v for k, v in record.items() if k not in ("since", "owned_since", "renewed", "option_renewed")}

        path = self.folder / "accounts.json"
        path.write_text(json.dumps([old(user) for user in json.loads(path.read_text()) if user["name"] != without]))
        with closing(sqlite3.connect(next(self.folder.rglob("metastore.db")))) as store, store:
            store.create_function("old", 1, lambda text: json.dumps(json.loads(text, object_hook=old)))
            for table in ("dbs", "tables"):
                store.execute(f"UPDATE {table} SET definition = old(definition)")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.accounts.add("bo", PASSWORD)
    site.run(
        None,
        """CREATE DATABASE lab; GRANT CREATE ON DATABASE lab TO USER bo;
        CREATE DATABASE own; ALTER DATABASE own SET OWNER USER bo;
        CREATE TABLE granted (a int); GRANT SELECT ON granted TO USER bo WITH GRANT OPTION;
        CREATE TABLE given (a int); ALTER TABLE given SET OWNER USER bo""",
    )
    site.run("bo", "CREATE TABLE lab.made AS SELECT 1 AS a; CREATE VIEW lab.v AS SELECT * FROM default.granted")
    return site


def test_grants_and_ownership_do_not_pass_to_the_next_user(site):
    site.accounts.set_password("bo", "another password")
    assert site.allowed("bo", HELD) == HELD
    site.replace_bo()
    assert site.allowed("bo", [*HELD, "DROP TABLE lab.made", "CREATE OR REPLACE VIEW lab.v AS SELECT 1"]) == []
    assert site.run("bo", "SHOW DATABASES; SHOW TABLES") == ["default"]
    site.run(None, "ALTER TABLE given SET OWNER USER bo; ALTER DATABASE own SET OWNER USER bo")
    assert site.allowed("bo", HELD) == HELD[2:]


def test_the_same_person_can_have_it_all_back(site):
    site.replace_bo(inherit=True)
    assert site.allowed("bo", HELD) == HELD


def test_a_new_grant_does_not_revive_the_old_grant_option(site):
    site.replace_bo()
    site.run(None, "GRANT SELECT ON granted TO USER bo")
    assert site.allowed("bo", [HELD[0], "GRANT SELECT ON granted TO ROLE public"]) == HELD[:1]
    assert site.run("bo", "SHOW GRANT USER bo ON granted")[0].split("\t")[6:8] == ["SELECT", "false"]


def test_the_earlier_users_grants_are_not_the_next_ones_to_revoke(site):
    site.run("bo", "GRANT SELECT ON granted TO ROLE public")
    site.replace_bo()
    site.run(None, "GRANT SELECT ON granted TO USER bo WITH GRANT OPTION")
    assert site.allowed("bo", ["REVOKE SELECT ON granted FROM ROLE public"]) == []


def test_a_view_does_not_borrow_the_next_users_rights(site):
    site.accounts.add("ann", PASSWORD)
    site.run("bo", "GRANT SELECT ON lab.v TO USER ann")
    assert site.allowed("ann", read := ["SELECT * FROM lab.v"]) == read
    site.replace_bo(administrator=True)
    assert site.allowed("ann", read) == []
    site.run("bo", "DROP VIEW lab.v; CREATE VIEW lab.v AS SELECT * FROM granted; GRANT SELECT ON lab.v TO USER ann")
    assert site.allowed("ann", read) == read


def test_a_grant_to_a_name_without_an_account_says_so_and_gives_nothing(site):
    with UserSession(site.accounts.users()["bo"], Logins(site.accounts), site.settings, {}) as session:
        assert "no user cy" in session.execute("GRANT SELECT ON granted TO USER cy").notices[0]
    site.accounts.add("cy", PASSWORD)
    assert site.allowed("cy", HELD) == []


def test_version_1_accounts_keep_what_they_have(site):
    site.as_version_1()
    assert site.allowed("bo", HELD) == HELD


@pytest.mark.parametrize("inherit", [False, True])
def test_a_name_that_version_1_removed(site, inherit):
    site.as_version_1(without="bo")
    site.accounts.add("bo", PASSWORD, inherit=inherit)
    assert site.allowed("bo", HELD) == HELD * inherit


@pytest.mark.parametrize("inherit", [False, True])
def test_worksheets_saved_queries_and_history(site, inherit):
    with closing(Studio(Logins(site.accounts), SavedSettings(site.folder, site.settings), {}, "default")) as studio:
        workspace = studio.workspace(site.accounts.users()["bo"])
        workspace.add_worksheet("Mine", "SELECT 'private'")
        workspace.saved_queries.put("mine", "SELECT 'private'")
        history = reports.usage(workspace, 1)
        site.replace_bo(inherit=inherit)
        workspace = studio.workspace(site.accounts.users()["bo"])
        kept = [
            workspace.current.sql != "",
            workspace.saved_queries.all() != {},
            reports.usage(workspace, 1) == history,
        ]
        assert kept == [inherit] * 3
