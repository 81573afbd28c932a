"""One SELECT over the rows of its FROM clause: WHERE, grouping, windows, the list, then order and limit."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from sqlglot import exp

from planner.algebra.projections import select as keep_columns
from planner.binder.context import Environment
from planner.binder.errors import error
from planner.binder.expressions import ExpressionBinder, Starred
from planner.binder.generators import bind_script, generate, is_table_function
from planner.binder.naming import suggested_names
from planner.binder.ordering import Ordering
from planner.binder.plans import distinct, one_row, projected
from planner.binder.scopes import Relation, Rows, Scope, candidates
from planner.binder.sources import bind_source
from planner.binder.subqueries import filter_rows, join_subqueries
from planner.binder.windows import WindowBinder
from planner.hiveql.syntax import AllColumns
from planner.plan.expressions import Column, Expr, map_args
from planner.plan.operators import Operator, Project
from planner.settings import language
from planner.settings.unsupported import Use, check_settings


class _SelectBinder(WindowBinder):
    """Adds the SELECT list's aliases, which HAVING and ORDER BY may use."""

    def __init__(self, scope: Scope, env: Environment, windows: Mapping[str, exp.Window]) -> None:
        super().__init__(scope, env, windows)
        self._aliases: dict[str, exp.Expr] = {}
        self.outputs: dict[str, Column | None] = {}  # None for an ambiguous name

    def having(self, select: exp.Select) -> Expr:
        items = select.args.get("expressions", ())
        self._aliases = {item.args["names"][0]: item.this for item in items if isinstance(item, exp.Aliases)}
        self.takes_windows = False
        condition = self.condition(select.args["having"].this, converts=True)
        self._aliases, self.takes_windows = {}, True
        return condition

    def find(self, node: exp.Expr, qualifier: str | None, name: str) -> Expr | None:
        if qualifier is None and name in self.outputs and not self.inside_window:
            if (output := self.outputs[name]) is None:
                raise error(node, f"Ambiguous column reference '{name}': the SELECT list has two.", 10007)
            return output
        if qualifier is None and name in self._aliases and not self.is_key(name):
            aliases, self._aliases = self._aliases, {}
            value = self.bind(aliases[name])
            self._aliases = aliases
            return value
        return super().find(node, qualifier, name)


def bind_select(select: exp.Select, env: Environment, rows: Rows | None = None) -> Relation:
    """`rows` stands in for the FROM clause of a multi-insert."""
    clauses = select.args
    if rows is None:
        rows = bind_source(clauses["from_"], env) if clauses.get("from_") else Rows(one_row(), ())
    if laterals := clauses.get("laterals"):
        rows = bind_source(laterals, env, rows)
    plan = rows.plan
    if where := clauses.get("where"):
        tester = ExpressionBinder(rows.scope, env)
        if env.outer:
            tester.joining(where.this, plan)
        plan = filter_rows(plan, tester.condition(where.this, converts=True), env)

    binder = _SelectBinder(rows.scope, env, clauses.get("windows", {}))
    if group := clauses.get("group"):
        binder.group_by(group, [_group_key(key, select, env) for key in group.expressions], plan)
    having = binder.having(select) if clauses.get("having") else None

    def input_of(values: list[Expr]) -> Operator:
        grouped = binder.apply(plan)
        if having is not None:
            grouped = filter_rows(grouped, having, env)
        return join_subqueries(binder.apply_windows(grouped), values, env)

    nodes = select.expressions
    if script := clauses.get("script"):
        values = binder.arguments(script.expressions)
        relation = Relation.of(bind_script(script, input_of(values), values, env))
    elif len(nodes) == 1 and is_table_function(function := _unaliased(nodes[0]), env):
        values = binder.arguments(function.expressions)
        names = nodes[0].args.get("names", ())
        generated = generate(function, input_of(values), values, names, env)
        relation = Relation.of(keep_columns(generated, generated.columns))
    else:
        items = _select_list(nodes, binder, suggested_names(select, rows))
        values = [value for _, _, value in items]
        outputs = [Column(name, value.type) for _, name, value in items]
        binder.outputs = _by_name(outputs, values)
        ordering = Ordering(select, binder, outputs)
        result = _output(select, input_of(values), dict(zip(outputs, values, strict=True)), ordering)
        return Relation(result, [name for _, name, _ in items], [qualifier for qualifier, _, _ in items])

    result = distinct(relation.plan) if clauses.get("distinct") else relation.plan
    ordering = Ordering(select, ExpressionBinder(relation.as_rows(None).scope, env), result.output)
    return replace(relation, plan=keep_columns(ordering.apply(result), result.output))


def _unaliased(item: exp.Expr) -> exp.Expr:
    return item.this if isinstance(item, exp.Aliases) else item


def _group_key(key: exp.Expr, select: exp.Select, env: Environment) -> exp.Expr:
    by_position = env.settings[language.GROUP_BY_POSITION] or env.settings[language.BOTH_BY_POSITION]
    if not by_position or (position := Ordering.position(key)) is None:
        return key
    items = select.expressions
    if not 1 <= position <= len(items) or any(isinstance(item, AllColumns) for item in items[:position]):
        raise error(key, f"Invalid position alias in Group By: the SELECT list has no expression {position}.", 10220)
    return _unaliased(items[position - 1])


def _select_list(nodes: list[exp.Expr], binder: ExpressionBinder, suggestions: list[str | None]) -> list[Starred]:
    items: list[Starred] = []
    suggested: dict[str, int] = {}
    for node, suggestion in zip(nodes, suggestions, strict=True):
        if isinstance(node, exp.Aliases):
            name, *others = node.args["names"]
            value = binder.bind(node.this)
            if others:
                raise error(
                    node, "AS clause has an invalid number of aliases: only a table function has several.", 10088
                )
            items.append((None, name, value))
        elif (matching := binder.matching_columns(node)) is not None:
            items += matching
        elif isinstance(node, exp.Identifier):
            items.append((None, node.this, binder.bind(node)))
        elif isinstance(node, exp.Dot):
            base, name = node.this, node.expression.this
            is_column = isinstance(base, exp.Identifier) and candidates(binder.scope, base.this, name)
            items.append((base.this if is_column else None, name, binder.bind(node)))
        else:
            if not isinstance(node, exp.Literal):
                check_settings(binder.env.settings, Use.UNNAMED_COLUMN)
            if suggestion:
                suggested.setdefault(suggestion, len(items))
            items.append((None, f"{binder.env.settings[language.UNNAMED_PREFIX]}{len(items)}", binder.bind(node)))
    for name in suggested.keys() - {name for _, name, _ in items}:
        items[suggested[name]] = (None, name, items[suggested[name]][2])
    return items


def _by_name(outputs: list[Column], values: list[Expr]) -> dict[str, Column | None]:
    named: dict[str, Column | None] = {}
    first: dict[str, Expr] = {}
    for output, value in zip(outputs, values, strict=True):
        named.setdefault(output.name, output)
        if first.setdefault(output.name, value) != value:
            named[output.name] = None
    return named


def _output(select: exp.Select, plan: Operator, items: dict[Column, Expr], ordering: Ordering) -> Operator:
    """Compute the list, then apply DISTINCT, order and limit."""
    if not ordering.values:
        result: Operator = projected(plan, [(column.name, value) for column, value in items.items()])
        return ordering.apply(distinct(result) if select.args.get("distinct") else result)

    column_of = {value: column for column, value in reversed(items.items()) if value.deterministic and value.columns}

    @cache
    def from_outputs(value: Expr) -> Expr:
        return column_of.get(value) or map_args(value, from_outputs)

    ordering.values = [from_outputs(value) for value in ordering.values]
    unselected = any(not value.columns <= items.keys() for value in ordering.values)
    if not select.args.get("distinct"):
        result = Project(plan, {**items, **{column: column for column in plan.output}} if unselected else items)
    elif unselected:
        raise error(select, "With SELECT DISTINCT, the rows can be ordered only by what the list selects.", 10004)
    else:
        result = distinct(Project(plan, items))
    return keep_columns(ordering.apply(result), list(items))
