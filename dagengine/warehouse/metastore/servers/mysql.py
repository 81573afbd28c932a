"""MySQL and MariaDB, through PyMySQL."""

import random
from typing import Any

from dagengine.warehouse.errors import WarehouseError
from dagengine.warehouse.metastore.servers.mysql_options import connect_arguments
from dagengine.warehouse.metastore.servers.server import CONNECT_SECONDS, Server

_READ_SLOTS = 128  # readers of one table at one time
# Limits that a server may set for all its clients. MySQL and MariaDB each know only some of them.
_UNLIMITED = {
    # The connection that holds a statement's locks is idle while the statement runs, and so is a commit's transaction.
    "wait_timeout": 2_147_483,  # the most that every platform allows: 24 days
    "idle_transaction_timeout": 0,
    "idle_readonly_transaction_timeout": 0,
    "idle_write_transaction_timeout": 0,
    "max_statement_time": 0,
    "max_execution_time": 0,
    "sql_safe_updates": 0,
}


class MySql(Server):
    # Text types would ignore case or trailing spaces, each server in its own way.
    key_type = "VARBINARY({})"
    text_type = "LONGBLOB"
    _SCHEMA = "DATABASE()"

    def _connect(self) -> Any:
        try:
            import pymysql
        except ImportError:
            raise WarehouseError("MySQL needs a driver. Install it: pip install 'dagengine[mysql]'") from None
        address = self._address
        named = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
        options: dict[str, Any] = {name: value for name, value in named.items() if value}
        options |= {"connect_timeout": CONNECT_SECONDS, **connect_arguments(address.options)}
        connection = pymysql.connect(database=address.database, autocommit=True, **options)
        with connection.cursor() as cursor:
            cursor.execute(f"SET sql_select_limit = {2**64 - 1}")  # a lower one would hide tables and partitions
            cursor.execute("SHOW VARIABLES WHERE Variable_name IN %s", [tuple(_UNLIMITED)])
            cursor.execute("SET " + ", ".join(f"{name} = {_UNLIMITED[name]}" for name, _ in cursor.fetchall()))
            cursor.execute("SET sql_mode = 'STRICT_ALL_TABLES', default_storage_engine = 'InnoDB'")
            cursor.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
        return connection

    def _is_lost(self) -> bool:
        return not self._connection.open

    def _fetch(self, statement: str, parameters: tuple[object, ...]) -> list[Any]:
        rows = super()._fetch(statement, parameters)
        return [tuple([value.decode() if isinstance(value, bytes) else value for value in row]) for row in rows]

    def _take(self, key: int, shared: bool) -> str | None:
        """Named locks are only exclusive. So a reader takes one of many read slots, and a writer the write lock.

        Each takes its own before it looks for the other's, so at least one of them sees the other and gives way.
        """
        write_lock = f"'dagengine-{key}'"
        slots = [
            f"'dagengine-{key}-{slot}'" for slot in ([random.randrange(_READ_SLOTS)] if shared else range(_READ_SLOTS))
        ]
        own, others = (slots[0], [write_lock]) if shared else (write_lock, slots)
        all_free = " AND ".join(f"IS_FREE_LOCK({name})" for name in others)
        release = f"SELECT RELEASE_LOCK({own})"
        # One statement, so that a new connection cannot look on behalf of a lost one.
        query = (
            f"SELECT CASE WHEN NOT COALESCE(GET_LOCK({own}, 0), 0) THEN 0 "
            f"WHEN {all_free} THEN 1 ELSE 0 * RELEASE_LOCK({own}) END"
        )
        return release if self.run(query)[0][0] else None
