"""Every setting, one module per area. Hive's names where Hive has one; ours start with `dagengine.`."""

from planner.settings import (  # noqa: F401 (importing a module declares its settings)
    capacity,
    conversions,
    execution,
    history,
    language,
    optimizer,
    server,
    shell,
    storage,
    tables,
    warehouse,
)
from planner.settings.registry import KNOWN, Setting, Settings

__all__ = ["KNOWN", "Setting", "Settings"]
