import io

import pytest

from dagengine.access import AccountError, Accounts, LoginError, Logins, UserSession, logins
from dagengine.interfaces.cli.subcommands import run


@pytest.fixture
def accounts(tmp_path):
    accounts = Accounts(tmp_path)
    accounts.add("ann", "first password")
    return accounts


def test_guessing_is_cut_off_for_a_while(accounts, monkeypatch):
    monkeypatch.setattr(logins, "MAX_FAILURES", 2)
    gate = Logins(accounts)
    assert not gate.log_in("ann", "first password", "here").administrator
    for _ in range(2):
        with pytest.raises(LoginError, match="is wrong"):
            gate.log_in("ann", "guess", "here")
    with pytest.raises(LoginError, match="Too many"):
        gate.log_in("ann", "first password", "here")
    assert gate.log_in("ann", "first password", "elsewhere").name == "ann"
    monkeypatch.setattr(logins, "FAILURE_SECONDS", 0)
    assert gate.log_in("ann", "first password", "here").name == "ann"


def test_a_new_password_ends_old_logins(accounts, tmp_path):
    gate = Logins(accounts)
    settings = {"hive.metastore.warehouse.dir": str(tmp_path / "warehouse")}
    with UserSession(gate.log_in("ann", "first password", "here"), gate, settings, {}) as session:
        accounts.set_password("ann", "second password")
        with pytest.raises(LoginError, match="Log in again"):
            session.execute("SELECT 1")
    with pytest.raises(LoginError):
        gate.log_in("ann", "first password", "here")


@pytest.mark.parametrize(
    ("name", "password"), [("ann", "long enough"), ("Public", "long enough"), ("a b", "long enough"), ("bo", "short")]
)
def test_bad_accounts_are_refused(accounts, name, password):
    with pytest.raises(AccountError):
        accounts.add(name, password)
    assert list(accounts.users()) == ["ann"]


def test_the_users_command(accounts, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("from a pipe\n"))
    for arguments in (["add", "bo", "--admin"], ["remove", "ann"], ["list"]):
        assert run(["users", *arguments, "--config", str(tmp_path)]) == 0
    assert capsys.readouterr().out == "bo\tadministrator\n"
    assert Logins(accounts).log_in("bo", "from a pipe", "here").administrator
