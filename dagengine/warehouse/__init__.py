"""Tables as Hive directories, the metastore that names them, and the one way that either changes."""

from dagengine.warehouse.change import Change
from dagengine.warehouse.errors import RestartStatement, WarehouseError
from dagengine.warehouse.metastore import Database
from dagengine.warehouse.pending import PendingWrite
from dagengine.warehouse.snapshot import Snapshot
from dagengine.warehouse.warehouse import Warehouse

__all__ = ["Change", "Database", "PendingWrite", "RestartStatement", "Snapshot", "Warehouse", "WarehouseError"]
