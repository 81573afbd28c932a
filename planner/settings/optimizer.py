"""Settings that choose a plan. None of them changes an answer."""

from planner.settings.registry import Setting

MAP_JOIN = Setting("hive.auto.convert.join", True, "Broadcast a join's smaller side instead of shuffling both.")
MAP_JOIN_BYTES = Setting(
    "hive.auto.convert.join.noconditionaltask.size", 512 << 20, "The most bytes, estimated in memory, to broadcast."
)
JOINS_IN_KEY_ORDER = Setting(
    "dagengine.join.key.order", False, "Give a small join's rows in key order, as a shuffle would. Pig turns it on."
)
MAP_AGGREGATION = Setting("hive.map.aggr", True, "Aggregate in each map task before the shuffle.")
DISABLED_RULES = Setting(
    "dagengine.optimizer.disabled.rules", "", "Rules to skip, by name with commas between, or all."
)
CHECK_PLANS = Setting("dagengine.optimizer.check", False, "Check the plan's columns after each rule.")
