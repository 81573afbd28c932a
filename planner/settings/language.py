"""Settings that decide what a query means."""

from planner.errors import SemanticError
from planner.settings.registry import Setting, Settings

TIME_ZONE = Setting("hive.local.time.zone", "LOCAL", "The session's time zone. LOCAL is the machine's.")
FIXED_CLOCK = "hive.test.currenttimestamp"  # stops the clock at a time, in the session's zone unless it names one

GROUP_BY_POSITION = Setting("hive.groupby.position.alias", False, "A number in GROUP BY is a place in the SELECT list.")
ORDER_BY_POSITION = Setting("hive.orderby.position.alias", True, "A number in ORDER BY is a place in the SELECT list.")
BOTH_BY_POSITION = Setting("hive.groupby.orderby.position.alias", False, "Turns both kinds of position on.")
REMOVE_INNER_ORDER = Setting(
    "hive.remove.orderby.in.subquery", True, "Ignore ORDER BY without LIMIT in a subquery or view."
)
QUOTED_NAMES = Setting(
    "hive.support.quoted.identifiers",
    "column",
    "With none, a backticked name in a SELECT list is a pattern for column names.",
    choices=("column", "none"),
)
FETCH_CONVERSION = Setting(
    "hive.fetch.task.conversion",
    "more",
    "With none, a plain read is a job on mr, and prints decimals and structs as any other query does.",
)
QUALIFIED_HEADERS = Setting(
    "hive.resultset.use.unique.column.names", True, "Result columns from * or t.a are named with their table."
)
UNNAMED_PREFIX = Setting("hive.autogen.columnalias.prefix.label", "_c", "Starts the name of a column with no alias.")

ESCAPE_SCRIPT_INPUT = Setting("hive.transform.escape.input", False, "Escape tabs and line ends for a TRANSFORM script.")
ALLOW_UNREAD_INPUT = Setting(
    "hive.exec.script.allow.partial.consumption", False, "A TRANSFORM script may leave some input unread."
)

DYNAMIC_PARTITIONS = Setting("hive.exec.dynamic.partition", True, "An INSERT may take partition values from its rows.")
DYNAMIC_PARTITION_MODE = Setting(
    "hive.exec.dynamic.partition.mode", "strict", "With strict, an INSERT must give its first partition value."
)
CHECK_PARTITION_VALUES = Setting(
    "hive.typecheck.on.insert", True, "Convert a static partition value to its column's type."
)
ENFORCE_NOT_NULL = Setting("hive.constraint.notnull.enforce", True, "An INSERT checks enabled NOT NULL constraints.")

STRICT_MODE = Setting("hive.mapred.mode", "", "strict turns every strict check on, and any other value turns all off.")
STRICT_ORDER = Setting("hive.strict.checks.orderby.no.limit", False, "Refuse ORDER BY without LIMIT.")
STRICT_PARTITIONS = Setting(
    "hive.strict.checks.no.partition.filter", False, "Refuse to read a partitioned table with no partition filter."
)
STRICT_CARTESIAN = Setting("hive.strict.checks.cartesian.product", False, "Refuse a join with no condition.")


def is_strict(check: Setting[bool], settings: Settings) -> bool:
    mode = settings[STRICT_MODE]
    return mode == "strict" if mode else settings[check]


def session_zone(settings: Settings) -> str:
    """Return the session's time zone: a name from the tz database, or an offset such as GMT+08:00."""
    from zoneinfo import ZoneInfo

    from formats.values.zones import fixed_offset

    zone = settings[TIME_ZONE]
    if zone.upper() in ("LOCAL", ""):
        from tzlocal import get_localzone_name

        return get_localzone_name() or "UTC"
    try:
        return zone if fixed_offset(zone) is not None else ZoneInfo(zone).key
    except (KeyError, ValueError, OSError):
        message = f"{TIME_ZONE.name} is '{zone}', which is no time zone. Set it to one such as Europe/Paris or GMT+8."
        raise SemanticError(message) from None
