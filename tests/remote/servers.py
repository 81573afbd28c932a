"""Real servers on loopback, each in a directory of its own. `.ci/install-servers` installs them."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from glob import glob

import pytest

KEY, SECRET, PASSWORD = "test-access-key", "test-secret-key", "test-db-password"
_USER = "nobody" if os.getuid() == 0 else None  # the databases refuse to run as root


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def program(name):
    folders = [*sorted(glob("/usr/lib/postgresql/*/bin"))[-1:], os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(folders)) or _missing(name)


def _missing(name):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: see .ci/install-servers")


@contextmanager
def _directory(user=None):
    with tempfile.TemporaryDirectory(prefix="dagengine-server-") as directory:
        if user:
            shutil.chown(directory, user)
        yield directory


@contextmanager
def _running(command, directory, connect, **options):
    """Start a server, and give what `connect` returns once it stops failing."""
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, cwd=directory, stdout=log, stderr=log, **options) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while True:
                try:
                    client = connect()
                    break
                except Exception:
                    if server.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        pytest.fail(f"{command[0]} did not start:\n{log.read().decode()}")
                    time.sleep(0.1)
            yield client
        finally:
            server.terminate()


@contextmanager
def minio():
    """Give a client and the endpoint."""
    import botocore.session

    address = f"127.0.0.1:{free_port()}"
    client = botocore.session.get_session().create_client(
        "s3", "us-east-1", endpoint_url=f"http://{address}", aws_access_key_id=KEY, aws_secret_access_key=SECRET
    )
    quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    with _directory() as directory:
        command = [program("minio"), "server", "--quiet", "--address", address, f"{directory}/data"]
        environment = {"HOME": directory, "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET, **quiet}
        with _running(command, directory, client.list_buckets, env=environment):
            yield client, f"http://{address}"


@contextmanager
def postgresql():
    """Give an administrator's connection, and a URL that lacks the database."""
    import psycopg

    port = free_port()
    with _directory(_USER) as directory:
        with open(f"{directory}/password", "w") as file:
            file.write(PASSWORD)
        create = [program("initdb"), "-D", "data", "-U", "hive", "-A", "scram-sha-256", "--pwfile=password"]
        create += ["--no-sync", "--encoding=UTF8", "--no-locale"]
        subprocess.run(create, cwd=directory, user=_USER, check=True, capture_output=True)
        command = [program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port), "-k", ""]
        url = f"postgresql://hive:{PASSWORD}@127.0.0.1:{port}"
        connect = lambda: psycopg.connect(f"{url}/postgres", autocommit=True)  # noqa: E731
        with _running(command, directory, connect, user=_USER) as connection, connection:
            yield connection, url


@contextmanager
def mariadb():
    import pymysql

    port = free_port()
    with _directory(_USER) as directory:
        options = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=4M", "--skip-name-resolve"]
        create = [program("mariadb-install-db"), *options, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(create, cwd=directory, user=_USER, check=True, capture_output=True)
        command = [program("mariadbd"), *options, "--bind-address=127.0.0.1", f"--port={port}"]
        command += [f"--socket={directory}/socket", "--innodb-flush-log-at-trx-commit=0"]
        connect = lambda: pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True)  # noqa: E731
        with _running(command, directory, connect, user=_USER) as connection, connection:
            connection.cursor().execute(f"GRANT ALL ON *.* TO hive@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
            yield connection, f"mysql://hive:{PASSWORD}@127.0.0.1:{port}"
