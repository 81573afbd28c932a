"""Functions of the session rather than of a row, and those that only a JVM could serve."""

import os
from collections.abc import Callable

from formats.types import STRING
from planner.errors import UnsupportedError
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Expr, Literal

HIVE_VERSION = "3.1.3"


def _user(context: FunctionContext) -> str:
    from getpass import getuser

    return context.user or getuser()


def _fact(name: str, value: Callable[[FunctionContext], str | None], doc: str) -> None:
    generic(name, 0, doc=doc)(lambda args, context: Literal(value(context), STRING))


_fact(
    "current_database",
    lambda context: context.database,
    "current_database() - The database that USE last chose.\n> current_database()\ndefault",
)
_fact("current_user", _user, "current_user() - The name of the session's user.\n> current_user()")
_fact(
    "logged_in_user",
    lambda context: context.user,
    "logged_in_user() - The name that the client logged in with; NULL outside a server.\n> logged_in_user()",
)
_fact(
    "version",
    lambda context: f"{HIVE_VERSION} rdagengine",
    "version() - The version of Hive whose answers are given, and the build.\n> version()\n3.1.3 rdagengine",
)


@generic("current_groups", 0)
def current_groups(args: Args, context: FunctionContext) -> Expr:
    """current_groups() - The operating system's groups that the session's user belongs to.

    > current_groups()
    """
    import grp
    import pwd

    user = _user(context)
    ids = {gid for one in pwd.getpwall() if one.pw_name == user for gid in os.getgrouplist(user, one.pw_gid)}
    return call("array", *[Literal(group.gr_name, STRING) for group in grp.getgrall() if group.gr_gid in ids])


def _refuse(name: str, reason: str) -> None:
    @generic(name, (0, None), doc="")
    def resolve(args: Args, context: FunctionContext) -> Expr:
        raise UnsupportedError(f"{name} is not supported: {reason}")


for _name in ("reflect", "reflect2", "java_method"):
    _refuse(_name, "it calls into Java. Use a built-in function, a macro, or TRANSFORM with a script.")
for _name in (
    "bloom_filter",
    "in_bloom_filter",
    "compute_stats",
    "get_splits",
    "internal_interval",
    "assert_true_oom",
    "cardinality_violation",
    "restrict_information_schema",
    "current_authorizer",
):
    _refuse(_name, "it is part of Hive's own machinery, which works differently here. Leave it out of the query.")
