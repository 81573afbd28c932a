"""PostgreSQL, through psycopg. Its advisory locks are shared or exclusive already."""

from typing import Any

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.servers.server import CONNECT_SECONDS, Server

# Without keepalives the server would hold the locks of a machine that lost power for two hours.
_SESSION = (
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3; "
    "SET default_transaction_isolation = 'read committed'; SET synchronous_commit = on"
)


class Postgres(Server):
    key_type = text_type = 'TEXT COLLATE "C"'
    _SCHEMA = "current_schema()"

    def _connect(self) -> Any:
        try:
            import psycopg
        except ImportError:
            raise WarehouseError("PostgreSQL needs a driver. Install it: pip install 'dagengine[postgres]'") from None
        address = self._address
        named = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
        options: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "keepalives_idle": 30, **address.options}
        options |= {name: value for name, value in named.items() if value}
        connection = psycopg.connect(dbname=address.database, autocommit=True, client_encoding="utf8", **options)
        connection.execute(_SESSION)
        return connection

    def _is_lost(self) -> bool:
        return bool(self._connection.closed)

    def _take(self, key: int, shared: bool) -> str | None:
        call = f"{'_shared' * shared}({key})"
        return f"SELECT pg_advisory_unlock{call}" if self.run(f"SELECT pg_try_advisory_lock{call}")[0][0] else None
