"""Settings that choose a plan. None of them changes an answer."""

from planner.settings.registry import Setting

MAP_JOIN = Setting("hive.auto.convert.join", True, "Broadcast a join's smaller side instead of shuffling both.")
MAP_JOIN_BYTES = Setting(
    "hive.auto.convert.join.noconditionaltask.size", 512 << 20, "The most bytes, estimated in memory, to broadcast."
)
