"""Settings that decide how values are cast."""

from planner.settings.registry import Setting

INTEGERS_ARE_SECONDS = Setting(
    "hive.int.timestamp.conversion.in.seconds",
    False,
    "Whether an integer cast to TIMESTAMP counts seconds rather than milliseconds.",
)
TYPE_SAFETY = Setting(
    "hive.strict.checks.type.safety",
    True,
    "Refuse to compare a BIGINT with a STRING, which loses digits. Setting hive.mapred.mode overrides it.",
)
