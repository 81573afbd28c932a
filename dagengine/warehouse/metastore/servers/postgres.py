"""PostgreSQL, through psycopg. Its advisory locks are shared or exclusive already."""

from typing import Any

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.metastore.servers.server import CONNECT_SECONDS, Server

# Without keepalives the server would hold the locks of a machine that lost power for two hours.
_SESSION = (
    "SET statement_timeout = 0; SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; "
    "SET tcp_keepalives_count = 3; SET default_transaction_isolation = 'read committed'; SET synchronous_commit = on"
)
# The connection that holds a statement's locks is idle while the statement runs, and so is a commit's transaction.
# Older servers lack some of these settings.
_NO_TIMEOUTS = """SELECT set_config(name, '0', false) FROM pg_settings WHERE name IN ('idle_session_timeout',
    'idle_in_transaction_session_timeout', 'transaction_timeout', 'lock_timeout')"""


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
        options |= {"dbname": address.database, "client_encoding": "utf8"}
        # As one string, so that libpq checks every option and psycopg takes none for an argument of its own.
        connection = psycopg.connect(psycopg.conninfo.make_conninfo(**options), autocommit=True)
        connection.execute(_SESSION)
        connection.execute(_NO_TIMEOUTS)
        return connection

    def _is_lost(self) -> bool:
        return bool(self._connection.closed)

    def _take(self, key: int, shared: bool) -> str | None:
        call = f"{'_shared' * shared}({key})"
        return f"SELECT pg_advisory_unlock{call}" if self.run(f"SELECT pg_try_advisory_lock{call}")[0][0] else None
