"""The names that HiveQL can call. A family is a module of this package that registers its functions on import.

A function's help is its docstring:

    sqrt(x) - The square root of x, or NULL below zero.

    Any further lines are for DESCRIBE FUNCTION EXTENDED.
    > sqrt(16)
    4.0

A line that starts with `> ` is an example, either an expression or a whole SELECT. The lines after it are what it
prints, and the tests hold it to that. An example whose result varies has none.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, Literal, TypeVar

from formats.types import Field
from planner.errors import SemanticError
from planner.functions.index import FAMILIES
from planner.plan.expressions import Expr, Frame
from planner.settings import Settings

Kind = Literal["scalar", "aggregate", "window", "table"]
Args = tuple[Expr, ...]
Arity = int | tuple[int, int | None]  # a count, or the least and the most


@dataclass(frozen=True)
class FunctionContext:
    """What a function may know of its statement. It binds what it needs into Literal arguments."""

    settings: Settings = field(default_factory=Settings)
    database: str = "default"
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    user: str | None = None  # None is the user who owns the process


DEFAULT = FunctionContext()


@dataclass(frozen=True)
class TableRows:
    """A table function's call: an array with one element for each row. See `operators.Generate`."""

    rows: Expr
    fields: tuple[Field, ...]
    unnest: bool


@dataclass(frozen=True)
class Example:
    sql: str
    lines: tuple[str, ...]

    @property
    def query(self) -> str:
        return self.sql if self.sql.startswith("SELECT ") else f"SELECT {self.sql}"


@dataclass(frozen=True, eq=False)
class Entry:
    name: str
    kind: Kind
    resolve: Callable[..., Any]  # its form depends on the kind: see the decorators below
    doc: str  # empty for an internal function, which SHOW FUNCTIONS leaves out
    family: str
    arity: Arity = (0, None)
    aliases: tuple[str, ...] = ()
    java_class: str | None = None
    origin: str = "BUILTIN"  # or a user's: TEMPORARY or PERSISTENT

    @property
    def help(self) -> str:
        """The one line that DESCRIBE FUNCTION prints."""
        return self.doc.partition("\n")[0]

    @property
    def details(self) -> list[str]:
        return self._sections()[0].partition("\n")[2].strip("\n").splitlines()

    @property
    def examples(self) -> list[Example]:
        blocks = [section.rstrip("\n").split("\n") for section in self._sections()[1:]]
        return [Example(sql, tuple(lines)) for sql, *lines in blocks]

    def extended_help(self) -> list[str]:
        """The lines that DESCRIBE FUNCTION EXTENDED prints."""
        lines = [self.help]
        if self.aliases:
            lines.append("Synonyms: " + ", ".join(sorted((self.name, *self.aliases))))
        lines += self.details
        if self.examples:
            lines.append("Example:")
            for example in self.examples:
                lines += [f"  > {example.query};", *[f"  {line}" for line in example.lines]]
        if self.java_class:
            lines.append(f"Function class:{self.java_class}")
        return [*lines, f"Function type:{self.origin}"]

    def check_arity(self, count: int) -> None:
        least, most = (self.arity, self.arity) if isinstance(self.arity, int) else self.arity
        if count < least or (most is not None and count > most):
            wanted = f"at least {least}" if most is None else str(least) if least == most else f"{least} to {most}"
            noun = "argument" if (most or least) == 1 else "arguments"
            raise SemanticError(f"{self.name} takes {wanted} {noun}, not {count}. {self.help}".rstrip())

    def _sections(self) -> list[str]:
        from textwrap import dedent

        first, _, rest = self.doc.partition("\n")
        return f"{first}\n{dedent(rest)}".split("\n> ")


_ENTRIES: dict[str, Entry] = {}
_FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names.split()}


def register(entry: Entry) -> None:
    for name in (entry.name, *entry.aliases):
        if _ENTRIES.setdefault(name, entry) is not entry:
            raise ValueError(f"{name} is defined in both {_ENTRIES[name].family} and {entry.family}")


def lookup(name: str) -> Entry | None:
    """Find a function by its lower-case name, importing no more than its family if the index knows that."""
    if name in _FAMILY_OF:
        _load(_FAMILY_OF[name])
    if name not in _ENTRIES:
        _load_all()
    return _ENTRIES.get(name)


def entries() -> list[Entry]:
    """Every function once, internal ones too."""
    _load_all()
    return sorted(set(_ENTRIES.values()), key=lambda entry: entry.name)


def names() -> list[str]:
    """What SHOW FUNCTIONS lists."""
    return sorted(name for entry in entries() if entry.doc for name in (entry.name, *entry.aliases))


_loaded: set[str] = set()


def _load(family: str) -> None:
    # Importing also waits for another thread that is part of the way through the same family.
    if family not in _loaded:
        import_module(f"planner.functions.{family}")
        _loaded.add(family)


def _load_all() -> None:
    from pkgutil import walk_packages

    prefix = "planner.functions."
    for module in walk_packages(import_module("planner.functions").__path__, prefix):
        _load(module.name.removeprefix(prefix))


def family_of(function: Callable[..., Any]) -> str:
    return function.__module__.removeprefix("planner.functions.")


_Scalar = TypeVar("_Scalar", bound=Callable[[Args, FunctionContext], Expr])
_Aggregate = TypeVar("_Aggregate", bound=Callable[[Args, bool, FunctionContext], Expr])
_Window = TypeVar("_Window", bound=Callable[[Args, Frame], Expr])
_Table = TypeVar("_Table", bound=Callable[[Args, FunctionContext], TableRows])


def _declare(kind: Kind, name: str, arity: Arity, aliases: Sequence[str], doc: str | None) -> Callable[[Any], Any]:
    def decorate(resolve: Any) -> Any:
        text = (resolve.__doc__ or "") if doc is None else doc
        register(Entry(name, kind, resolve, text, family_of(resolve), arity, tuple(aliases)))
        return resolve

    return decorate


def generic(
    name: str, arity: Arity, aliases: Sequence[str] = (), doc: str | None = None
) -> Callable[[_Scalar], _Scalar]:
    """Declare `(args, context) -> Expr`, a scalar function that works out its own types or expands into others."""
    return _declare("scalar", name, arity, aliases, doc)


def aggregate(
    name: str, arity: Arity, aliases: Sequence[str] = (), doc: str | None = None
) -> Callable[[_Aggregate], _Aggregate]:
    """Declare `(args, distinct, context) -> Expr`, an expression over primitive AggregateCalls."""
    return _declare("aggregate", name, arity, aliases, doc)


def window(name: str, arity: Arity, doc: str) -> Callable[[_Window], _Window]:
    """Declare `(args, frame) -> Expr`, an expression over WindowCalls."""
    return _declare("window", name, arity, (), doc)


def table(name: str, arity: Arity, aliases: Sequence[str] = (), doc: str | None = None) -> Callable[[_Table], _Table]:
    """Declare `(args, context) -> TableRows`."""
    return _declare("table", name, arity, aliases, doc)
