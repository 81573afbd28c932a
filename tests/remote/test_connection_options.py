"""The options of a metastore's URL, and the limits that its server sets."""

import ssl
import time
from contextlib import closing

import pymysql
import pytest

from dagengine.session import Session
from dagengine.warehouse.metastore.servers import server_for
from dagengine.warehouse.metastore.servers.mysql_options import connect_arguments
from formats.errors import HiveError
from planner.settings import Settings
from tests.support import printed

only_mysql = pytest.mark.parametrize("metastore", ["mariadb"], indirect=True)


def ask(metastore, options):
    with closing(server_for(Settings({"dagengine.metastore.url": f"{metastore.url}?{options}"}), "")) as server:
        return server.run("SELECT ?", "é😀")[0][0]


@only_mysql
@pytest.mark.parametrize("name", ["ssl_verify_cert", "ssl_verify_identity"])
def test_every_spelling_of_true_refuses_a_server_without_a_trusted_certificate(metastore, name):
    for value in ("true", "True", "1", "YES", "required"):
        with pytest.raises(HiveError, match="SSL"):
            ask(metastore, f"{name}={value}")
    assert ask(metastore, f"{name}=False") == ask(metastore, f"{name}=0") == "é😀"


def test_the_host_is_checked_without_a_ca_file_and_a_ca_file_is_used():
    context = pymysql.connect(defer_connect=True, **connect_arguments({"ssl_verify_identity": "1"})).ctx
    assert (context.check_hostname, context.verify_mode) == (True, ssl.CERT_REQUIRED)
    assert connect_arguments({"ssl_ca": "ca.pem"})["ssl_verify_cert"] is True
    assert connect_arguments({"ssl_ca": "ca.pem", "ssl_verify_cert": "no"})["ssl_verify_cert"] is False


def test_usual_options_work(metastore):
    mysql = "read_timeout=30&write_timeout=2.5&connect_timeout=5&charset=latin1&max_allowed_packet=65536"
    assert ask(metastore, mysql if metastore.kind == "mariadb" else "connect_timeout=5&client_encoding=latin1") == "é😀"


@only_mysql
def test_a_bad_option_is_named(metastore):
    for options, message in [
        ("sslmode=require", "unknown option 'sslmode'. The options are .*ssl_ca"),
        ("ssl_verify_cert=ture", "ssl_verify_cert in its URL is 'ture', but it takes true or false"),
        ("ssl_verify_cert", "takes true or false"),
        ("read_timeout=long", "takes a number"),
        ("ssl_disabled=1&ssl_verify_cert=1", "Remove one"),
    ]:
        with pytest.raises(HiveError, match=message):
            ask(metastore, options)


def test_the_servers_limits_end_no_statement(metastore, tmp_path):
    url = metastore.url
    if metastore.kind == "mariadb":
        url += "?init_command=SET wait_timeout=1, idle_transaction_timeout=1, sql_select_limit=1, sql_safe_updates=1"
    else:
        for name in ("idle_session_timeout", "idle_in_transaction_session_timeout", "statement_timeout"):
            metastore.run(f"ALTER DATABASE {url.rpartition('/')[2]} SET {name} = 1000")
    with Session({"dagengine.metastore.url": url, "hive.metastore.warehouse.dir": str(tmp_path)}) as session:
        printed(session, "CREATE TABLE t (n INT); CREATE TABLE a (n INT)")
        with session.warehouse.change(("default", "t")) as change:
            time.sleep(1.3)
            change.rename_table(change.table("default", "t"), "default", "u")
        assert printed(session, "SHOW TABLES") == ["a", "u"]
