"""A metastore, with its locks and journal, on a PostgreSQL or MySQL server that several machines share."""

from urllib.parse import parse_qsl, unquote, urlsplit

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.metastore.servers.mysql import MySql
from dagengine.warehouse.metastore.servers.postgres import Postgres
from dagengine.warehouse.metastore.servers.server import Address, Server
from dagengine.warehouse.metastore.servers.state import ServerState
from planner.settings import Settings
from planner.settings.warehouse import METASTORE_PASSWORD, METASTORE_URL

__all__ = ["ServerState", "server_for"]

_SERVERS: dict[str, type[Server]] = {"postgresql": Postgres, "postgres": Postgres, "mysql": MySql, "mariadb": MySql}


def server_for(settings: Settings, root: str) -> Server:
    """Return a new connection, which opens at its first use. No message quotes the URL, for its password's sake."""
    try:
        url = urlsplit(settings[METASTORE_URL].removeprefix("jdbc:"))
        kind, port = _SERVERS[url.scheme.partition("+")[0]], url.port
        options = dict(parse_qsl(url.query, keep_blank_values=True))
        if not url.path.strip("/") or "@" in url.path + url.fragment:
            raise ValueError
    except (KeyError, ValueError):
        raise WarehouseError(
            f"{METASTORE_URL.name} must be postgresql://user@host:port/database or mysql://user@host:port/database. "
            "Percent-encode any of / ? # @ in a password."
        ) from None
    user = options.pop("user", "") or unquote(url.username or "")
    password = options.pop("password", "") or unquote(url.password or "")
    password = settings[METASTORE_PASSWORD] or password
    return kind(Address(unquote(url.hostname or ""), port, unquote(url.path[1:]), user, password, options), root)
