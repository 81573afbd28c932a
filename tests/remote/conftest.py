import os
from dataclasses import dataclass
from typing import Any

import pytest

from dagengine.session import Session
from tests.remote import servers


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch, tmp_path):
    """Keep the user's AWS set-up out, and every client away from a cloud's metadata address."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "machine"))


@pytest.fixture(scope="session")
def minio():
    with servers.minio() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with servers.mariadb() as server:
        yield server


@dataclass
class Bucket:
    """A new bucket, seen through a client that is not dagengine's."""

    client: Any
    endpoint: str
    name: str

    @property
    def url(self):
        return f"s3a://{self.name}"

    @property
    def settings(self):
        return {"fs.s3a.endpoint": self.endpoint, "fs.s3a.access.key": servers.KEY, "fs.s3a.secret.key": servers.SECRET}

    def put(self, key, data=b""):
        self.client.put_object(Bucket=self.name, Key=key, Body=data)

    def get(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()

    def listing(self, prefix=""):
        return [
            each["Key"] for each in self.client.list_objects_v2(Bucket=self.name, Prefix=prefix).get("Contents", ())
        ]


@pytest.fixture
def new_bucket(minio):
    def create():
        bucket = Bucket(*minio, f"b{os.urandom(6).hex()}")
        bucket.client.create_bucket(Bucket=bucket.name)
        return bucket

    return create


@pytest.fixture
def bucket(new_bucket):
    return new_bucket()


@dataclass
class Metastore:
    """A new database, and an administrator's connection to its server."""

    kind: str
    admin: Any
    url: str

    def run(self, statement):
        cursor = self.admin.cursor()
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []

    def connections(self):
        """Return the ids of the database's connections, oldest first."""
        name = self.url.rpartition("/")[2]
        if self.kind == "postgresql":
            clients = f"datname = '{name}' AND backend_type = 'client backend'"
            return [
                pid for (pid,) in self.run(f"SELECT pid FROM pg_stat_activity WHERE {clients} ORDER BY backend_start")
            ]
        return sorted(id for (id,) in self.run(f"SELECT id FROM information_schema.processlist WHERE db = '{name}'"))

    def cut(self, *connections):
        for each in connections:
            self.run(f"SELECT pg_terminate_backend({each}, 10000)" if self.kind == "postgresql" else f"KILL {each}")


@pytest.fixture(params=["postgresql", "mariadb"])
def metastore(request):
    admin, url = request.getfixturevalue(request.param)
    created = Metastore(request.param, admin, f"{url}/{(name := 'm' + os.urandom(6).hex())}")
    created.run(f"CREATE DATABASE {name}")
    return created


@pytest.fixture
def shared_settings(bucket, metastore):
    """A warehouse that nothing ties to one machine."""
    places = {"hive.metastore.warehouse.dir": f"{bucket.url}/warehouse", "dagengine.metastore.url": metastore.url}
    return {**bucket.settings, **places, "hive.local.time.zone": "UTC"}


@pytest.fixture
def session(bucket, tmp_path):
    """A local warehouse whose session can reach the bucket."""
    local = {"hive.metastore.warehouse.dir": str(tmp_path / "warehouse"), "hive.local.time.zone": "UTC"}
    with Session(bucket.settings | local) as opened:
        yield opened
