import pytest

from dagengine.interfaces.cli.runner import Runner
from dagengine.interfaces.cli.shell import _history
from formats.errors import HiveError
from planner.settings.secrets import redact


@pytest.fixture(autouse=True)
def secrets(session, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "hunter2")
    monkeypatch.setenv("DATABASE", "postgresql://me:hunter3@localhost/db")
    monkeypatch.setenv("MY_TOKEN", "for the script")
    for name in ("fs.s3a.secret.key", "fs.s3a.bucket.b.session.token", "fs.cosn.userinfo.secretId"):
        session.settings.set(name, "hunter4")


def test_set_and_explain_show_none(hive):
    lines = hive("""SET; SET -v; SET fs.s3a.secret.key; SET hiveconf:fs.s3a.secret.key; SET env:AWS_ACCESS_KEY_ID;
        EXPLAIN EXTENDED SELECT TRANSFORM(1) USING 'cat'; EXPLAIN FORMATTED SELECT TRANSFORM(1) USING 'cat'""")
    assert "env:DATABASE=postgresql://me:***@localhost/db" in lines
    assert not [line for line in lines if "hunter" in line]


def test_a_script_gets_its_own_variables_and_no_credentials(hive, monkeypatch):
    monkeypatch.delenv("DATABASE")
    lines = hive("SET my.password=mine; SELECT TRANSFORM(1) USING 'env' AS line")
    assert {"MY_TOKEN=for the script", "my_password=mine"} <= set(lines)
    assert not [line for line in lines if "hunter" in line]


def test_a_credential_can_only_be_substituted_into_another(session, hive):
    hive("SET fs.s3a.secret.key=${env:AWS_SECRET_ACCESS_KEY}")
    assert session.settings.text("fs.s3a.secret.key") == "hunter1"
    for statement in ("SELECT '${hiveconf:fs.s3a.secret.key}'", "SET hivevar:secret=${env:AWS_SECRET_ACCESS_KEY}"):
        with pytest.raises(HiveError, match="is a secret"):
            hive(statement)


def test_the_echo_and_the_history_hold_none(session, capfd, monkeypatch, tmp_path):
    Runner(session, verbose=True).run_script("SET fs.s3a.secret.key=hunter5;")
    assert capfd.readouterr().out == "SET fs.s3a.secret.key=***\n"
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    _history().append_string("set fs.s3a.secret.key = hunter5;")
    assert list(_history().load_history_strings()) == ["set fs.s3a.secret.key = ***;"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("SET a=1;SET fs.s3a.secret.key=x/y+z; SELECT 1", "SET a=1;SET fs.s3a.secret.key=***; SELECT 1"),
        ("SET fs.s3a.secret.key=${env:KEY};", "SET fs.s3a.secret.key=${env:KEY};"),
        ("dfs -ls s3a://key:a/b@bucket/t", "dfs -ls s3a://key:***@bucket/t"),
        ("mysql://host:3306/db?user=me&password=x&a=b", "mysql://host:3306/db?user=me&password=***&a=b"),
        ("SELECT 'http://host:80/a@b'", "SELECT 'http://host:80/a@b'"),
    ],
)
def test_redaction(text, shown):
    assert redact(text) == shown
