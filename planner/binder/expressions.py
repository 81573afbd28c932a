"""Turns an expression's syntax into a typed expression over the rows of a FROM clause."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from sqlglot import exp

from formats.types import BOOLEAN, PRIMITIVES, STRING, TIMESTAMP, VOID, is_numeric, is_text
from planner.binder.context import Environment, Macro
from planner.binder.errors import error, placed
from planner.binder.literals import bind_literal
from planner.binder.scopes import Scope, Source, candidates
from planner.binder.subqueries import bind_subquery
from planner.errors import StatementError, did_you_mean
from planner.functions import call, cast, names
from planner.functions.comparison import join_keys
from planner.hiveql.names import quote_name
from planner.hiveql.syntax import AllColumns, Invocation, TypedLiteral
from planner.patterns import NamePattern
from planner.plan.expressions import FALSE, TRUE, Column, Expr, Literal
from planner.plan.operators import Operator
from planner.settings import language

NULL = Literal(None, VOID)
_NAMES_SHOWN = 30

Starred = tuple[str | None, str, Expr]  # table alias, name, value


class ExpressionBinder:
    def __init__(self, scope: Scope, env: Environment) -> None:
        self.scope = scope
        self.env = env
        self._join_keys: set[int] = set()  # the ids of the equalities that may pair a join's keys
        self._one_side: frozenset[Column] = frozenset()

    def bind(self, node: exp.Expr) -> Expr:
        if type(node) is exp.Literal:
            return bind_literal(node)
        state = self.env.state
        state.descend(node)
        try:
            return self._bind(node)
        except StatementError as problem:
            placed(problem, node)
            raise
        finally:
            state.depth -= 1

    def joining(self, condition: exp.Expr, side: Operator) -> Self:
        """Say that the condition joins these rows to others: it is an ON clause, or a subquery's WHERE."""
        self._join_keys, self._one_side = set(map(id, _equalities(condition))), side.produces
        return self

    def condition(self, node: exp.Expr, converts: bool = False) -> Expr:
        """With `converts`, as in WHERE and HAVING, a string, number or timestamp is cast to BOOLEAN."""
        value = self.bind(node)
        is_converted = converts and (is_text(value.type) or is_numeric(value.type) or value.type == TIMESTAMP)
        if value.type not in (BOOLEAN, VOID) and not is_converted:
            raise error(node, f"A condition must be BOOLEAN, but this one is {value.type}. Compare it with a value.")
        return cast(value, BOOLEAN)

    def arguments(self, nodes: Iterable[exp.Expr]) -> list[Expr]:
        values: list[Expr] = []
        for node in nodes:
            if type(node) is AllColumns:
                values += [value for _, _, value in self.star(node)]
            else:
                values.append(self.bind(node))
        return values

    def _bind(self, node: exp.Expr) -> Expr:
        match node:
            case exp.Identifier():
                return self.find(node, None, node.this) or self._unknown(node, node.this)
            case Invocation():
                return self._invocation(node)
            case exp.Dot():
                return self._dot(node)
            case exp.Null():
                return NULL
            case exp.Boolean():
                return TRUE if node.this else FALSE
            case exp.Cast() if node.args["to"] == TIMESTAMP:  # a setting decides what an integer counts
                return call("timestamp", self.bind(node.this), context=self.env.state.functions)
            case exp.Cast():
                return cast(self.bind(node.this), self.env.in_session_zone(node.args["to"]))
            case TypedLiteral():
                value = cast(Literal(node.this, STRING), self.env.in_session_zone(node.args["to"]))
                # A cast would drop a zone, or whatever else follows the time.
                has_more = value.type == TIMESTAMP and not re.fullmatch(r"\s*[-0-9]+([ Tt][0-9:.]+)?\s*", node.this)
                if has_more or (isinstance(value, Literal) and value.value is None):
                    raise error(node, f"Unable to convert '{node.this}' to a {value.type} value.")
                return value
            case exp.Tuple():
                return call("struct", *self.arguments(node.expressions))
            case exp.Subquery() | exp.Exists() | exp.In():
                query = node.args.get("query") or node.this
                relation = self.env.bind_inner(query, outer=self)
                operand = self.bind(node.this) if isinstance(node, exp.In) else None
                return bind_subquery(node, relation.plan, operand, self.env)
        raise error(node, "* can stand only in a SELECT list or among a function's arguments.")

    def find(self, node: exp.Expr, qualifier: str | None, name: str) -> Expr | None:
        """Resolve a column of this query, or else of the nearest one around it."""
        found = candidates(self.scope, qualifier, name)
        if not found:
            return self.env.outer.find(node, qualifier, name) if self.env.outer else None
        source, value = found[0] if len(found) == 1 else self._choose(node, name, found)
        if name in source.repeated:
            raise error(node, f"Ambiguous column reference '{name}': {source.alias} has two. Give one an alias.", 10007)
        if self.env.expansion and qualifier is None and source.qualified.get(name) is value:
            self.env.expansion.replace(node, quote_name(source.alias, name))
        return self._read(node, name, value)

    def _choose(self, node: exp.Expr, name: str, found: list[tuple[Source, Expr]]) -> tuple[Source, Expr]:
        choices = " or ".join(f"{source.alias}.{name}" for source, _ in found[:_NAMES_SHOWN])
        raise error(node, f"Column {name} Found in more than One Tables/Subqueries. Write {choices}.", 10007)

    def _read(self, node: exp.Expr, name: str, value: Expr) -> Expr:
        """Return what a column of the FROM clause is at this point of the query."""
        return value

    def _unknown(self, node: exp.Expr, name: str) -> Expr:
        names = list(dict.fromkeys(name for source in self.scope for name, _ in source.starred))
        shown = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
        hint = did_you_mean(name, [*names, *(source.alias for source in self.scope if source.alias)])
        message = f"Invalid table alias or column reference '{name}' (possible column names are: {shown}).{hint}"
        raise error(node, message, 10004)

    def _dot(self, node: exp.Dot) -> Expr:
        base, name = node.this, node.expression.this
        if isinstance(base, exp.Identifier):
            is_column = candidates(self.scope, None, base.this)
            if (not is_column or candidates(self.scope, base.this, name)) and (v := self.find(node, base.this, name)):
                return v
            known = [column for source in self.scope if source.alias == base.this for column in source.qualified]
            if known and not is_column:
                message = f"Invalid column reference '{name}': {base.this} has none.{did_you_mean(name, known)}"
                raise error(node.expression, message, 10002)
        return call(".", self.bind(base), Literal(name, STRING))

    def star(self, node: exp.Expr, pattern: NamePattern | None = None, table: str | None = None) -> list[Starred]:
        table = table or node.args.get("table")
        sources = [source for source in self.scope if table is None or source.alias == table]
        if table is not None and not sources:
            hint = did_you_mean(table, [source.alias for source in self.scope if source.alias])
            raise error(node, f"Invalid table alias '{table}'.{hint}", 10009)
        columns = [
            (source.alias, name, self._read(node, name, value))
            for source in sources
            for name, value in source.starred
            if pattern is None or pattern.matches(name)
        ]
        if not columns:
            raise error(node, f"Invalid column reference '{pattern.text if pattern else '*'}': none match.", 10002)
        if self.env.expansion and not any(source.repeated for source in sources):
            self.env.expansion.replace(node, ", ".join(quote_name(alias, name) for alias, name, _ in columns))
        return columns

    def matching_columns(self, node: exp.Expr) -> list[Starred] | None:
        """Expand `*` or a pattern such as `(ds|hr)?+.+`; return None for any other item of a SELECT list."""
        if type(node) is AllColumns:
            return self.star(node)
        if self.env.settings[language.QUOTED_NAMES] != "none":
            return None
        qualified = isinstance(node, exp.Dot) and isinstance(node.this, exp.Identifier)
        name = node.expression if qualified else node
        if not isinstance(name, exp.Identifier) or re.fullmatch(r"\w+", name.this):
            return None
        try:
            pattern = NamePattern(name.meta["token"].text)
        except ValueError as problem:
            raise error(node, f"Invalid column reference `{name.this}`: {problem}.", 10002) from None
        return self.star(node, pattern, node.this.this if qualified else None)

    def _invocation(self, node: Invocation) -> Expr:
        name, context = node.args["this"], self.env.context
        if node.args.get("over"):
            return self._window(node)
        if name == "in_file":  # even as a macro, since a view or a constraint keeps the name and outlives the macro
            context.rights.check_outside("read a file with in_file")
        if macro := context.macros.get(name):
            return self._macro(node, macro, self.arguments(node.expressions))
        if name == "grouping":
            return self._grouping(node)
        entry = self.env.function(node)
        if entry is None and name in PRIMITIVES and len(node.expressions) == 1:
            return cast(self.bind(node.expressions[0]), PRIMITIVES[name])
        if entry and entry.kind == "aggregate":
            return self.aggregate(node)
        if entry and entry.kind == "window":
            return self._window(node)
        if entry and entry.kind == "table":
            message = f"UDTF's are not supported outside the SELECT clause, nor nested in expressions: give {name} a "
            raise error(node, message + "SELECT list to itself, or a LATERAL VIEW.", 10081)
        if entry is None:
            raise error(node, f"Invalid function '{name}'.{did_you_mean(name, [*names(), *context.macros])}", 10011)
        if node.args.get("distinct"):
            raise error(node, f"DISTINCT is for aggregate functions, and {name} is not one.")
        args: Sequence[Expr] = self.arguments(node.expressions)
        if id(node) in self._join_keys and self._are_on_both_sides(args):
            args = join_keys(*args)
        return call(entry, *args, context=self.env.state.functions)

    def _are_on_both_sides(self, args: Sequence[Expr]) -> bool:
        sides = {frozenset(column in self._one_side for column in arg.columns) for arg in args}
        return len(args) == 2 and sides == {frozenset([True]), frozenset([False])}

    def _macro(self, node: Invocation, macro: Macro, args: Sequence[Expr]) -> Expr:
        if len(args) != len(macro.parameters):
            message = f"The macro {macro.name} takes {len(macro.parameters)} arguments, not {len(args)}."
            raise error(node, message, 10015)
        self.env.state.count_expansion(node)
        values = [(field.name, cast(arg, field.type)) for field, arg in zip(macro.parameters, args, strict=True)]
        context = replace(self.env.context, macros=macro.macros)
        env = replace(self.env, context=context, outer=None, expansion=None)
        try:
            return ExpressionBinder((Source.of(None, values),), env).bind(macro.body)
        except StatementError as problem:
            problem.line = None  # a place in the macro's own text would mislead
            raise

    def aggregate(self, node: Invocation) -> Expr:
        # In a subquery of HAVING, it is an aggregate of the outer query.
        if self.env.outer and self.env.outer.takes_aggregates:
            return self.env.outer.aggregate(node)
        message = f"Not yet supported place for UDAF '{node.this}'. An aggregate goes in SELECT, HAVING or ORDER BY, "
        raise error(node, message + "and not inside another.", 10128)

    @property
    def takes_aggregates(self) -> bool:
        return False

    def _window(self, node: Invocation) -> Expr:
        if not node.args.get("over"):
            raise error(node, f"Missing over clause for function {node.this}.", 10247)
        raise error(node, "A window function goes in SELECT or ORDER BY. To filter on one, put it in a subquery.")

    def _grouping(self, node: Invocation) -> Expr:
        return call("grouping", *self.arguments(node.expressions))  # which says that it needs a GROUP BY


def _equalities(condition: exp.Expr) -> list[exp.Expr]:
    name = condition.this if isinstance(condition, Invocation) else None
    if name == "and":
        return [equality for part in condition.expressions for equality in _equalities(part)]
    return [condition] if name in ("=", "<=>") else []
