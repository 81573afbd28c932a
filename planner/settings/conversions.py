"""Settings that decide how values are cast."""

from planner.settings.registry import Setting

INTEGERS_ARE_SECONDS = Setting(
    "hive.int.timestamp.conversion.in.seconds",
    False,
    "Whether an integer cast to TIMESTAMP counts seconds rather than milliseconds.",
)
