"""Apache Hive on Tez as a Python package, and a PEP 249 module. Start with `connect`.

Each name loads at its first use, so that importing the package costs nothing.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dagengine.interfaces.api.connection import Connection as Connection
    from dagengine.interfaces.api.connection import connect as connect
    from dagengine.interfaces.api.cursor import Cursor as Cursor
    from dagengine.interfaces.api.dbtypes import *  # noqa: F403
    from dagengine.interfaces.api.exceptions import *  # noqa: F403
    from dagengine.interfaces.api.magic import load_ipython_extension as load_ipython_extension
    from dagengine.interfaces.api.plans import Plan as Plan
    from dagengine.interfaces.api.program import Program as Program
    from dagengine.interfaces.api.testing import Hive as Hive
    from dagengine.udfs.declarations import udaf as udaf
    from dagengine.udfs.declarations import udf as udf
    from dagengine.udfs.declarations import udtf as udtf

apilevel = "2.0"
paramstyle = "qmark"
threadsafety = 1  # threads share the module, and each has its own connection

_EXPORTS = {
    "interfaces.api.connection": "Connection connect",
    "interfaces.api.cursor": "Cursor",
    "interfaces.api.dbtypes": "BINARY DATETIME NUMBER ROWID STRING Binary Date DateFromTicks Time TimeFromTicks "
    "Timestamp TimestampFromTicks",
    "interfaces.api.exceptions": "CancelledError DataError DatabaseError Error IntegrityError InterfaceError "
    "InternalError NotSupportedError OperationalError ParseError ProgrammingError SemanticError UserCodeError Warning",
    "interfaces.api.magic": "load_ipython_extension",
    "interfaces.api.plans": "Plan",
    "interfaces.api.program": "Program",
    "interfaces.api.testing": "Hive",
    "udfs.declarations": "udaf udf udtf",
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names.split()}


def _check_packages() -> None:
    """Name a user's file that hides one of our other packages. Not done at import: every run of pytest imports us."""
    for name in ("formats", "planner"):
        ours = os.path.realpath(os.path.join(os.path.dirname(os.path.dirname(__file__)), name, "__init__.py"))
        if (spec := find_spec(name)) and spec.origin and os.path.realpath(spec.origin) != ours:
            raise ImportError(f"{spec.origin} hides the package '{name}', which is part of dagengine. Rename yours.")


def __dir__() -> list[str]:
    return sorted(["apilevel", "paramstyle", "threadsafety", *_MODULE_OF])


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'dagengine' has no attribute '{name}'")
        _check_packages()
        return getattr(import_module(f"dagengine.{_MODULE_OF[name]}"), name)
