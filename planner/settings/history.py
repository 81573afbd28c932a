"""Settings of the query history."""

from planner.settings.registry import Setting

HISTORY_DAYS = Setting(
    "dagengine.history.days", 30, "Days that a statement stays in the history. 0 records none.", minimum=0
)
