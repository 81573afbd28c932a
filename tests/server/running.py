"""A server on threads of the test's own process, on loopback."""

import os
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pytest
from impala import dbapi

from dagengine.access.limits import Limits
from dagengine.interfaces.server import serve_thrift, serve_webhcat
from dagengine.interfaces.server.client import Client, Url
from dagengine.interfaces.server.listener import listening
from dagengine.interfaces.server.protocol import idl
from dagengine.interfaces.server.sessions import Service

PASSWORD = "correct-horse"


def numbers(count):
    return f"(SELECT posexplode(split(space({count - 1}), ' ')) AS (n, blank))"


ENDLESS = f"SELECT max(hash(a.n, b.n)) FROM {numbers(300_000)} a CROSS JOIN {numbers(300_000)} b"


@dataclass
class Server:
    service: Service
    port: int
    http_port: int

    @property
    def url(self):
        return f"jdbc:hive2://127.0.0.1:{self.port}/default"

    @contextmanager
    def impyla(self, user="admin"):
        options = {"auth_mechanism": "PLAIN", "user": user, "password": PASSWORD, "retries": 1}
        with closing(dbapi.connect("127.0.0.1", self.port, **options)) as opened, opened.cursor() as cursor:
            yield cursor

    def client(self, user="admin", options=""):
        return closing(Client(Url.parse(self.url + options), user, PASSWORD, {}))


@contextmanager
def running(directory, logins, tls=None, **limits):
    settings = {"hive.metastore.warehouse.dir": str(directory / "warehouse"), "hive.local.time.zone": "UTC"}
    service = Service(logins, settings, limits=Limits(**limits))
    with (
        listening(serve_thrift, service, "127.0.0.1", 0, tls) as port,
        listening(serve_webhcat, service, "127.0.0.1", 0, tls) as http_port,
    ):
        yield Server(service, port, http_port)
    assert not service.sessions


def rows(client, sql, settings=None):
    with client.operation("ExecuteStatement", idl.ExecuteRequest(client.session, sql, settings, True)) as (_, pages):
        return [row for page in pages for row in page.rows()]


def start(client, sql, timeout=0):
    """Return a request about the statement, which is left running."""
    handle = client.call("ExecuteStatement", idl.ExecuteRequest(client.session, sql, None, True, timeout)).operation
    return idl.OperationRequest(handle, True)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
