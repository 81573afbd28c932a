"""Which names a query can see, and what each stands for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from planner.plan.expressions import Column as Column
from planner.plan.expressions import Expr, substitute
from planner.plan.operators import Operator


@dataclass(frozen=True)
class Source:
    """The columns under one table alias."""

    alias: str | None
    starred: Sequence[tuple[str, Expr]]  # what `*` gives
    qualified: Mapping[str, Expr]  # what `alias.name` finds
    bare: Mapping[str, Expr]  # what `name` finds
    repeated: frozenset[str] = frozenset()  # names that a subquery gave to several columns
    only_in_joins: bool = False  # no clause but a later ON sees it

    @staticmethod
    def of(alias: str | None, columns: Iterable[tuple[str, Expr]], hidden: Iterable[tuple[str, Expr]] = ()) -> Source:
        starred = list(columns)
        named = dict(starred)
        repeated: frozenset[str] = frozenset()
        if len(named) < len(starred):
            repeated = frozenset(name for name, count in Counter(name for name, _ in starred).items() if count > 1)
        for name, value in hidden:
            named.setdefault(name, value)
        return Source(alias, starred, named, named, repeated)

    def with_columns(self, columns: Mapping[Column, Expr]) -> Source:
        return Source(
            self.alias,
            [(name, substitute(value, columns)) for name, value in self.starred],
            {name: substitute(value, columns) for name, value in self.qualified.items()},
            {name: substitute(value, columns) for name, value in self.bare.items()},
            self.repeated,
        )


Scope = tuple[Source, ...]


def candidates(scope: Scope, qualifier: str | None, name: str) -> list[tuple[Source, Expr]]:
    if qualifier is None:
        return [(source, source.bare[name]) for source in scope if name in source.bare]
    return [(s, s.qualified[name]) for s in scope if s.alias == qualifier and name in s.qualified]


@dataclass(frozen=True)
class Rows:
    """A FROM clause, or a part of one."""

    plan: Operator
    scope: Scope


@dataclass(frozen=True)
class Relation:
    """A query. `names` and `qualifiers` go with `plan.output` by position; a result's header shows both."""

    plan: Operator
    names: Sequence[str]
    qualifiers: Sequence[str | None]

    @staticmethod
    def of(plan: Operator, qualifier: str | None = None) -> Relation:
        return Relation(plan, [column.name for column in plan.output], [qualifier] * len(plan.output))

    def as_rows(self, alias: str | None) -> Rows:
        return Rows(self.plan, (Source.of(alias, zip(self.names, self.plan.output, strict=True)),))
