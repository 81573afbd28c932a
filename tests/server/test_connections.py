import datetime
import re
import signal
import socket
import stat
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from impala import dbapi

from dagengine.access import Logins, tls_context
from dagengine.interfaces.server.client import Client, Url
from dagengine.interfaces.server.failures import Failure
from dagengine.interfaces.server.protocol import idl
from dagengine.interfaces.server.transport import encode
from formats.errors import HiveError
from tests.server.running import ENDLESS, PASSWORD, eventually, rows, running, start

SASL = b"\x01\0\0\0\x05PLAIN\x02\0\0\0\x04\0a\0b"
CALL = b"\x80\x01\0\x01\0\0\0\x0bOpenSession\0\0\0\0"


def is_dropped(port, data):
    with socket.create_connection(("127.0.0.1", port), timeout=30) as connection, suppress(ConnectionError):
        connection.sendall(data)
        while connection.recv(4096):
            pass
    return True


@pytest.mark.parametrize(
    "data",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        b"\x01\x7f\xff\xff\xff",
        b"\x01\0\0\0\x06GSSAPI",
        SASL + b"\x7f\xff\xff\xff",
        SASL + b"\xff\xff\xff\xff",
        SASL + b"\0\0\0\x08nonsense",
        b"\x80\x01\0\x01\x7f\xff\xff\xff",
        CALL + b"\0",
        CALL + b"\x0c\0\x01\x0b\0\x02\xff\xff\xff\xfe",
        CALL + b"\x0f\0\x09\x00\x7f\xff\xff\xff",
        CALL + b"\x0c\0\x09" * 5000,
    ],
    ids=range(11),
)
def test_a_bad_or_oversized_frame_ends_only_its_own_connection(open_server, data, capfd):
    with open_server.client() as bystander:
        assert is_dropped(open_server.port, data)
        assert rows(bystander, "SELECT 1") == [(1,)]
    assert capfd.readouterr().err == ""


def test_a_silent_or_cut_off_client_is_dropped(tmp_path):
    with running(tmp_path, Logins(None), login_seconds=0.3, transfer_seconds=0.3, idle_seconds=0.3) as server:
        for data in (b"", SASL[:7], SASL, SASL + b"\0\0\0\x40" + CALL):
            assert is_dropped(server.port, data)
        assert is_dropped(server.http_port, b"GET /templeton/v1/sta")


def test_an_idle_session_is_closed(tmp_path):
    with running(tmp_path, Logins(None), idle_seconds=1) as server, server.client() as client:
        eventually(lambda: not server.service.sessions)
        with pytest.raises(Failure, match="Could not talk"):
            rows(client, "SELECT 1")


@pytest.mark.parametrize("waiting", [False, True])
def test_a_client_that_vanishes_frees_its_query_locks_and_files(server, tmp_path, waiting):
    with server.client() as admin, server.client() as doomed:
        rows(admin, "CREATE TABLE t AS SELECT 1 AS a")
        rows(doomed, "CREATE TEMPORARY TABLE own AS SELECT 1 AS a")
        sql = f"{ENDLESS} CROSS JOIN t"
        if waiting:  # for the reply to a call that takes as long as its query
            arguments = idl.HiveServer2.ExecuteStatement_args(idl.ExecuteRequest(doomed.session, sql))
            doomed._transport.send("ExecuteStatement", 1, 0, encode(arguments))
            eventually(lambda: any(session.operations for session in list(server.service.sessions.values())))
        else:
            start(doomed, sql)
        doomed._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", not waiting, 0))
        doomed._socket.close()
        rows(admin, "DROP TABLE t PURGE", {"dagengine.lock.timeout": "30"})
        eventually(lambda: len(server.service.sessions) == 1 and not list(tmp_path.rglob("000000_0")))


def test_concurrent_inserts_are_all_kept(server):
    def insert(number):
        with server.client() as client:
            for step in range(3):
                rows(client, f"INSERT INTO t VALUES ({number * 3 + step})")
                assert rows(client, f"SELECT count(*) FROM t WHERE n DIV 3 = {number}") == [(step + 1,)]

    with server.client() as client, ThreadPoolExecutor(8) as pool:
        rows(client, "CREATE TABLE t (n int)")
        list(pool.map(insert, range(8)))
        assert rows(client, "SELECT n FROM t ORDER BY n") == [(n,) for n in range(24)]


@pytest.mark.parametrize("options", ["", ";auth=noSasl"])
def test_a_password_is_needed_with_and_without_sasl(server, options):
    with pytest.raises(Failure, match="Error validating the login"):
        Client(Url.parse(server.url + options), "ann", "", {})
    with server.client("ann", options) as client:
        assert rows(client, "SELECT logged_in_user()") == [("ann",)]


@pytest.fixture
def certificate(tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False).sign(
        key, hashes.SHA256()
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "server.pem").write_bytes(signed.public_bytes(pem) + private)
    return str(tmp_path / "server.pem")


def test_tls(tmp_path, logins, certificate):
    with running(tmp_path, logins, tls_context("localhost", True, certificate, None)) as server:
        url = f"jdbc:hive2://localhost:{server.port}/;ssl=true"
        with closing(Client(Url.parse(f"{url};sslTrustStore={certificate}"), "ann", PASSWORD, {})) as client:
            assert rows(client, "SELECT 1") == [(1,)]
        login = {
            "auth_mechanism": "PLAIN",
            "user": "ann",
            "password": PASSWORD,
            "use_ssl": True,
            "ca_cert": certificate,
        }
        with closing(dbapi.connect("localhost", server.port, **login)) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT 2")
            assert cursor.fetchall() == [(2,)]
        with pytest.raises(Failure, match=r"self.signed.*sslTrustStore"):
            Client(Url.parse(url), "ann", PASSWORD, {})
        with pytest.raises(Failure, match="Could not talk"):
            server.client()


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "localhost.example"])
def test_other_addresses_need_passwords_and_tls(host, certificate):
    with pytest.raises(HiveError, match="needs TLS"):
        tls_context(host, True, None, None)
    with pytest.raises(HiveError, match="loopback only"):
        tls_context(host, False, certificate, None)


def test_the_first_start_makes_a_private_password_and_sigterm_ends_it_cleanly(tmp_path):
    warehouse = f"hive.metastore.warehouse.dir={tmp_path / 'warehouse'}"
    command = [
        sys.executable,
        "-m",
        "dagengine",
        "server",
        "--port",
        "0",
        "--config",
        tmp_path,
        "--hiveconf",
        warehouse,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            printed = "".join(process.stdout.readline() for _ in range(4))
            url, user, path = re.search(
                r"dagengine -u (jdbc:hive2://127\.0\.0\.1:\S+) -n (\S+) -w (\S+)", printed
            ).groups()
            password = (tmp_path / path).read_text()
            assert password not in printed + (tmp_path / "accounts.json").read_text()
            assert {stat.S_IMODE((tmp_path / name).stat().st_mode) for name in (path, "accounts.json")} == {0o600}
            with closing(Client(Url.parse(url), user, password, {})) as client:
                rows(client, "CREATE TEMPORARY TABLE own AS SELECT 1 AS a")
                start(client, f"CREATE TABLE never AS {ENDLESS}")
                process.send_signal(signal.SIGTERM)
                assert (process.wait(60), process.stderr.read()) == (0, "")
        finally:
            process.kill()
    assert not [*tmp_path.rglob("never"), *tmp_path.rglob("000000_0")]


def test_sigterm_ends_the_server_even_if_a_statement_is_stuck(tmp_path):
    code = """
import threading
from dagengine.interfaces.cli import main, server
from dagengine.interfaces.server import sessions
server._STOP_SECONDS = 0.2
sessions.for_client = lambda _: print("stuck", flush=True) or threading.Event().wait()
main.main()"""
    options = ["--port", "0", "--auth", "none", "--hiveconf", f"hive.metastore.warehouse.dir={tmp_path}"]
    command = [sys.executable, "-c", code, "server", "--config", tmp_path, *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with closing(Client(Url.parse(process.stdout.readline().split()[1]), "ann", "", {})) as client:
                start(client, "SELECT 1")
                assert "stuck\n" in process.stdout
                process.send_signal(signal.SIGTERM)
                assert process.wait(60) == 1
            assert "did not stop" in process.stderr.read()
        finally:
            process.kill()
