"""Settings of the warehouse: its place, locks and trash."""

from planner.settings.registry import Setting

DIRECTORY = Setting(
    "hive.metastore.warehouse.dir", "", "The warehouse, metastore included. Empty means one in the user's data folder."
)
