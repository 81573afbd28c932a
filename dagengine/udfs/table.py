"""A session's functions: its temporary ones, and its way to those in the metastore.

Every session has one, so what only a function's first use needs is imported then.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from threading import Event
from typing import TYPE_CHECKING, Any

from planner.errors import SemanticError, UnsupportedError
from planner.functions import Entry

if TYPE_CHECKING:
    from dagengine.udfs.declarations import Udf
    from dagengine.udfs.modules import Modules, Sources
    from dagengine.udfs.signature import Signature
    from dagengine.warehouse import Warehouse
    from planner.settings import Settings

CLASS_SETTING = "dagengine.udf.class."  # followed by a Java class, it names the Python function that stands in for it


@dataclass(frozen=True)
class Definition:
    udf: Udf[..., Any]
    signature: Signature
    class_name: str


class FunctionTable:
    def __init__(self, warehouse: Warehouse, settings: Settings) -> None:
        self.temporary: dict[str, Definition] = {}
        self.classes: dict[str, Callable[..., Any]] = {}  # by the name of the Java class that each stands in for
        self._warehouse, self._settings = warehouse, settings
        self._modules: dict[Sources, Modules] = {}

    @property
    def replaces_java(self) -> bool:
        return bool(self.classes) or any(name.startswith(CLASS_SETTING) for name, _ in self._settings)

    def register(self, name: str, function: Callable[..., Any]) -> None:
        """Define a temporary function, in place of any other of that name."""
        self.temporary[name.lower()] = _define(name.lower(), function, getattr(function, "__qualname__", name))

    def define(self, name: str, class_name: str, files: Sequence[str]) -> Definition:
        """Find what CREATE FUNCTION's class name stands for."""
        return _define(name, self._find(class_name, files), class_name)

    def names(self) -> list[str]:
        databases = filter(None, map(self._warehouse.database, self._warehouse.databases()))
        return [*self.temporary, *(f"{each.name}.{name}" for each in databases for name in each.functions)]

    def for_statement(self, stop: Event | None) -> Callable[[str], Entry | None]:
        """Return a `QueryContext.functions`. Once `stop` is set, its functions give up between two rows."""
        return cache(partial(self._entry, stop))

    def _entry(self, stop: Event | None, name: str) -> Entry | None:
        """Find a temporary function by its name, or a permanent one by `database.name`."""
        if not (found := self.temporary.get(name) or self._permanent(name)):
            return None
        from dagengine.udfs.entries import make_entry

        return make_entry(found.udf, found.signature, found.class_name, stop)

    def close(self) -> None:
        for modules in self._modules.values():
            modules.close()

    def _permanent(self, name: str) -> Definition | None:
        database_name, _, function = name.rpartition(".")
        database = self._warehouse.database(database_name) if database_name else None
        stored = database.functions.get(function) if database else None
        return self.define(name, stored.class_name, stored.files) if stored else None

    def _find(self, class_name: str, files: Sequence[str]) -> Callable[..., Any]:
        from dagengine.udfs.failures import blaming
        from dagengine.udfs.modules import Modules, function_in, read_sources

        if class_name in self.classes:
            return self.classes[class_name]
        path = self._settings.text(CLASS_SETTING + class_name) or class_name
        module, _, name = path.rpartition(".")
        sources = read_sources(files)
        found: Any
        if module in (modules := self._modules.setdefault(sources, Modules(sources))):
            found = function_in(modules, path)
        elif _is_installed(module):
            with blaming(f"Loading {module}", import_module):
                found = getattr(import_module(module), name, None)
        else:
            raise UnsupportedError(
                f"Cannot find '{path}': Java classes do not run here, and no added file or installed package has the "
                f"Python module '{module or name}'. ADD FILE udfs.py, then write AS 'udfs.function' or "
                f"SET {CLASS_SETTING}{class_name}=udfs.function."
            )
        if not callable(found):
            raise SemanticError(f"Cannot find '{path}': the module {module} has no function {name}.")
        return found  # type: ignore[no-any-return]


def _is_installed(module: str) -> bool:
    from importlib.util import find_spec

    from dagengine.udfs.failures import blaming

    with blaming(f"Loading {module}", find_spec):  # this runs the packages that hold it
        try:
            return all(map(str.isidentifier, module.split("."))) and find_spec(module) is not None
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise
            return False


def _define(name: str, function: Callable[..., Any], class_name: str) -> Definition:
    from dagengine.udfs.declarations import Udf
    from dagengine.udfs.signature import read_signature

    udf = function if isinstance(function, Udf) else Udf(function)
    return Definition(udf, read_signature(name, udf), class_name)
