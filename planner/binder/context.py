"""What the binder knows of the session, of the statement, and of the place in the statement."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from sqlglot import exp

from formats.types import Field, HiveType, LocalTimestampType
from planner.binder.errors import error
from planner.binder.expansion import Expansion
from planner.binder.scopes import Relation
from planner.catalog import Catalog
from planner.functions import Entry, FunctionContext, lookup
from planner.hiveql.names import quote_name
from planner.hiveql.syntax import MAX_DEPTH, TOO_DEEP, Features, Invocation
from planner.plan.expressions import Column, Expr
from planner.plan.operators import Join, Operator
from planner.rights import UNRESTRICTED, Rights
from planner.settings import Settings
from planner.settings.language import session_zone

MAX_EXPANSIONS = 10_000


@dataclass(frozen=True)
class Macro:
    name: str
    parameters: tuple[Field, ...]
    body: exp.Expr
    macros: Mapping[str, Macro]  # those that the body calls, as they were when it was defined


@dataclass(frozen=True)
class QueryContext:
    catalog: Catalog
    database: str
    settings: Settings
    macros: Mapping[str, Macro] = field(default_factory=dict)
    files: tuple[str, ...] = ()  # from ADD FILE
    functions: Callable[[str], Entry | None] = lambda name: None  # the user's: temporary `f`, or permanent `db.f`
    rights: Rights = UNRESTRICTED

    def function(self, name: str) -> Entry | None:
        """As in Hive, a temporary function hides a built-in one, which hides one of the current database."""
        return self.functions(name) or lookup(name) or self.functions(f"{self.database}.{name}")


@dataclass(frozen=True)
class Subquery:
    plan: Operator  # may read columns of the queries around it
    exists: bool = False
    operand: Expr | None = None  # what IN looks for


class OuterQuery(Protocol):
    """Resolves the names of the query around a subquery."""

    @property
    def takes_aggregates(self) -> bool: ...

    def find(self, node: exp.Expr, qualifier: str | None, name: str) -> Expr | None: ...

    def aggregate(self, node: Invocation) -> Expr: ...


@dataclass
class StatementState:
    """All that changes while one statement is bound."""

    functions: FunctionContext  # holds the statement's one current time
    subqueries: dict[Column, Subquery] = field(default_factory=dict)  # bound, but not yet joined into the plan
    joins: list[tuple[exp.Expr, Join]] = field(default_factory=list)  # those that the user wrote
    depth: int = 0
    expansions: int = 0

    def descend(self, node: exp.Expr, levels: int = 1) -> None:
        """The parser checks depth too, but it sees neither views and CTEs nor how deep `a + b + c` is."""
        self.depth += levels
        if self.depth > MAX_DEPTH:
            raise error(node, TOO_DEEP)

    def count_expansion(self, node: exp.Expr) -> None:
        """Each of a few definitions that use the one before twice doubles the plan."""
        self.expansions += 1
        if self.expansions > MAX_EXPANSIONS:
            message = f"The statement uses CTEs, views and macros more than {MAX_EXPANSIONS} times once they are "
            raise error(node, message + "written out. Store a much-used one in a temporary table.")


@dataclass(frozen=True, eq=False)
class Cte:
    node: exp.CTE
    env: Environment
    shadowed: Cte | None  # one of the same name in an enclosing query


@dataclass(frozen=True)
class Environment:
    context: QueryContext
    features: Features
    query_binder: Callable[[exp.Expr, Environment], Relation]  # queries and their parts hold one another
    state: StatementState
    ctes: Mapping[str, Cte] = field(default_factory=dict)
    open_ctes: frozenset[Cte] = frozenset()  # those being expanded
    outer: OuterQuery | None = None
    views: tuple[str, ...] = ()  # those being expanded, outermost first
    expansion: Expansion | None = None  # set while a view is being defined
    level: int = 0  # how many queries enclose this one

    @property
    def settings(self) -> Settings:
        return self.context.settings

    def in_session_zone(self, hive_type: HiveType) -> HiveType:
        return (
            LocalTimestampType(session_zone(self.settings)) if isinstance(hive_type, LocalTimestampType) else hive_type
        )

    def function(self, node: exp.Expr) -> Entry | None:
        """Find the function that a call names. A view's text keeps a permanent one's database."""
        entry = self.context.function(node.this)
        if self.expansion and entry and "." in entry.name and "." not in node.this:
            self.expansion.replace(node, quote_name(*entry.name.split(".")))
        return entry

    def cte(self, name: str) -> Cte | None:
        """Within a CTE's own definition, its name means what it did before."""
        found = self.ctes.get(name)
        while found in self.open_ctes and found:
            found = found.shadowed
        return found

    def bind_query(self, query: exp.Expr) -> Relation:
        return self.query_binder(query, self)

    def bind_inner(self, query: exp.Expr, **changes: Any) -> Relation:
        """Bind a query whose rows go to this one."""
        return replace(self, level=self.level + 1, **changes).bind_query(query)
