"""Writes random queries with one right answer, in the SQL that Hive and DuckDB share.

A scope is a list of (SQL, kind): the values that an expression may use. Means and quotients are rounded differently
by each engine, so they are of the kind "inexact", which only the outermost SELECT gives and nothing compares.
"""

from dataclasses import dataclass
from itertools import count

from tests.random_queries.choices import part
from tests.random_queries.tables import COLUMNS, LITERALS, TYPES

NUMBERS = ("int", "bigint", "decimal", "double")
KINDS = ("int", "int", "int", "bigint", "string", "decimal", "double", "date")
COMPARISONS = ("=", "<", ">=", "<>", "<=", ">")


@dataclass(frozen=True)
class Query:
    hive: str
    kinds: tuple[str, ...]
    ordered: bool

    @property
    def duckdb(self):
        return self.hive.replace("LEFT SEMI JOIN", "SEMI JOIN").replace("<=>", "IS NOT DISTINCT FROM")


def generate(choices):
    return _Writer(choices).statement()


class _Writer:
    def __init__(self, choices):
        self.draw = choices
        self.names = count()
        self.shared = []  # (name, kinds) of each CTE

    def statement(self):
        prefix = ""
        if self.draw.one_in(6):
            kinds = self.kinds()
            prefix = f"WITH w AS ({self.query(kinds, 1)}) "
            self.shared.append(("w", kinds))
        kinds, depth = self.kinds(), self.draw.of(0, 1, 1, 2, 2)
        if self.draw.one_in(5):
            kinds += ("inexact",)
            return Query(prefix + self.select(kinds, depth), kinds, ordered=False)
        body, ordered = self.query(kinds, depth), self.draw.one_in(3)
        if ordered:
            body = f"SELECT * FROM ({body}) o" if body.count("SELECT") > 1 else body
            body += self.order_by(kinds) + self.draw.of("", " LIMIT 3", " LIMIT 10", "", " LIMIT 4 OFFSET 2")
        return Query(prefix + body, kinds, ordered)

    @part
    def kinds(self):
        return tuple(self.draw.of(*KINDS) for _ in range(1 + self.draw.below(4)))

    def direction(self):
        return self.draw.of("", " DESC", "", " NULLS LAST", " DESC NULLS FIRST")

    @part
    def order_by(self, kinds):
        return " ORDER BY " + ", ".join(f"c{place}{self.direction()}" for place in range(len(kinds)))

    @part
    def query(self, kinds, depth):
        if depth and self.draw.one_in(5):
            operator = self.draw.of("UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
            return f"{self.select(kinds, depth - 1)} {operator} {self.select(kinds, depth - 1)}"
        return self.select(kinds, depth)

    @part
    def select(self, kinds, depth):
        source, scope = self.joined(depth)
        clauses = f"FROM {source}"
        if self.draw.one_in(2):
            conditions = [self.condition(scope, depth) for _ in range(1 + self.draw.one_in(5))]
            clauses += " WHERE " + " AND ".join(conditions)
        shape = self.draw.of("rows", "groups", "windows", "distinct", "rows", "groups", "ranked groups")
        if "groups" in shape:
            grouping, scope = self.grouping(scope, kinds)
            clauses += grouping
        items = [self.item(kind, scope) for kind in kinds]
        if shape in ("windows", "ranked groups"):
            # Equal rows may swap places from one window to the next, so only one window may number them.
            for turn, place in enumerate(self.draw.some(range(len(kinds)), 3)):
                items[place] = self.window(kinds[place], scope, by_rows=turn == 0)
        elif shape == "rows" and depth and kinds[0] != "inexact" and self.draw.one_in(5):
            items[0] = self.scalar_subquery(kinds[0], scope)
        listed = ", ".join(f"{item} AS c{place}" for place, item in enumerate(items))
        return f"SELECT {'DISTINCT ' * (shape == 'distinct' and 'inexact' not in kinds)}{listed} {clauses}"

    @part
    def item(self, kind, scope):
        if kind != "inexact":
            return self.value(kind, scope, self.draw.of(0, 0, 1, 2))
        means = [sql for sql, given in scope if given == kind]
        return means[0] if means else f"{self.value(self.draw.of(*NUMBERS), scope, 1)} / {self.draw.of(2, 3, -7)}"

    @part
    def table(self, depth):
        alias = f"a{next(self.names)}"
        if depth and self.draw.one_in(3):
            kinds = ("int", *self.kinds())
            if self.draw.one_in(5):
                source = f"({self.select(kinds, depth - 1)}{self.order_by(kinds)} LIMIT {self.draw.of(5, 1, 8)})"
            else:
                source = f"({self.query(kinds, depth - 1)})"
        elif self.shared and self.draw.one_in(2):
            source, kinds = self.shared[0]
        else:
            source = self.draw.of(*("t1", "t2", "t3") * 8, "single", "bare")
            return f"{source} {alias}", [(f"{alias}.{name}", kind) for name, kind in COLUMNS.items()]
        return f"{source} {alias}", [(f"{alias}.c{place}", kind) for place, kind in enumerate(kinds)]

    @part
    def joined(self, depth):
        source, scope = self.table(depth)
        for _ in range(self.draw.of(0, 0, 1, 1, 2) if depth else self.draw.one_in(4)):
            kind = self.draw.of("", "LEFT ", "", "LEFT ", "RIGHT ", "FULL ", "LEFT SEMI ", "CROSS ")
            other, added = self.table(depth)
            source += f" {kind}JOIN {other}"
            if kind != "CROSS ":
                conditions = [self.link(scope, added, equal=kind == "LEFT SEMI ")]
                if self.draw.one_in(3):
                    conditions.append(self.predicate(self.draw.of(added, scope, scope + added), 1))
                source += " ON " + " AND ".join(conditions)
            scope = scope if kind == "LEFT SEMI " else scope + added
        return source, scope

    @part
    def link(self, left, right, equal=False):
        kind = self.draw.of(*KINDS)
        other = self.draw.of(*NUMBERS) if kind in NUMBERS and self.draw.one_in(8) else kind
        operator = "=" if equal else self.draw.of("=", "=", "=", "=", "=", "<=>", "<", "<>")
        return f"({self.value(kind, left, self.draw.one_in(5))} {operator} {self.column(other, right)})"

    @part
    def grouping(self, scope, kinds):
        """Return the GROUP BY and HAVING clauses, and the scope that follows them."""
        keys = [] if self.draw.one_in(4) else self.draw.some(scope, 3)
        after = keys + [(self.aggregate(kind, scope, distinct=True), kind) for kind in dict.fromkeys(("int", *kinds))]
        names = [sql for sql, _ in keys]
        listed = ", ".join(names)
        style = self.draw.of("plain", "plain", "plain", "ROLLUP", "CUBE", "sets") if keys else None
        if style in ("ROLLUP", "CUBE"):
            listed = f"{style}({listed})"
        elif style == "sets":
            sets = dict.fromkeys([listed, self.draw.of(*names), self.draw.of("", names[0])])
            listed = f"GROUPING SETS (({'), ('.join(sets)}))"
        if style not in ("plain", None):
            after.append((f"grouping({self.draw.of(*names)})", "int"))
        clauses = f" GROUP BY {listed}" if keys else ""
        if keys and self.draw.one_in(3):
            clauses += f" HAVING {self.predicate(after, 1)}"
        if not keys:  # without an aggregate in its SELECT list, the query would not be grouped
            clauses += " HAVING count(*) >= 0"
        return clauses, after

    @part
    def aggregate(self, kind, scope, distinct):
        if kind == "inexact":
            name, kind = self.draw.of("avg", "stddev_pop", "var_samp"), self.draw.of("int", "decimal", "double")
        elif kind == "int" and not self.draw.below(2):
            if not self.draw.below(2):
                return "count(*)"
            name, kind = "count", self.draw.of(*KINDS)
        else:
            name = self.draw.of("sum", "min", "max", "sum") if kind in NUMBERS else self.draw.of("min", "max")
        return (
            f"{name}({'DISTINCT ' * (distinct and self.draw.one_in(4))}{self.value(kind, scope, self.draw.one_in(3))})"
        )

    @part
    def window(self, kind, scope, by_rows):
        values = [(sql, given) for sql, given in scope if given != "inexact"]
        partition = "" if self.draw.one_in(3) else "PARTITION BY " + ", ".join(v for v, _ in self.draw.some(values, 2))
        some_order = ", ".join(sql + self.direction() for sql, _ in self.draw.some(values, 2))
        function = self.aggregate(kind, values, distinct=False)
        style = self.draw.of("whole", "peers", "range", *("rows", "rows") * by_rows)
        if style == "whole":
            return f"{function} OVER ({partition})"
        if style == "peers":
            rankings = {"int": ("rank()", "dense_rank()"), "inexact": ("percent_rank()", "cume_dist()")}.get(kind, ())
            return f"{self.draw.of(function, *rankings)} OVER ({partition} ORDER BY {some_order})"
        start = self.draw.of("UNBOUNDED PRECEDING", "1 PRECEDING", "3 PRECEDING", "CURRENT ROW")
        frame = f"BETWEEN {start} AND {self.draw.of('CURRENT ROW', '2 FOLLOWING', 'UNBOUNDED FOLLOWING')}"
        if style == "range" and any(given == "int" for _, given in values):
            key = self.column("int", values) + self.draw.of("", " DESC")
            return f"{function} OVER ({partition} ORDER BY {key} RANGE {frame})"
        if style == "range":
            return f"{function} OVER ({partition})"
        over = f"{partition} ORDER BY {some_order}, {', '.join(sql for sql, _ in values)}"
        if kind == "inexact" or self.draw.below(2) == 0:
            return f"{function} OVER ({over} ROWS {frame})"
        value = self.column(kind, values)
        if self.draw.one_in(3):
            return f"{self.draw.of('first_value', 'last_value')}({value}) OVER ({over} ROWS {frame})"
        numberings = ("row_number()", "ntile(3)") * (kind == "int")
        return f"{self.draw.of(*numberings, f'lag({value})', f'lead({value}, 2)')} OVER ({over})"

    @part
    def subquery_source(self, outer, equal=False):
        source, scope = self.table(self.draw.one_in(4))
        conditions = [self.link(outer, scope, equal) for _ in range(self.draw.of(0, 1, 1, 2))]
        if self.draw.one_in(3):
            conditions.append(self.predicate(scope, 1))
        return f"FROM {source}" + (" WHERE " + " AND ".join(conditions) if conditions else ""), scope

    @part
    def scalar_subquery(self, kind, outer):
        clauses, scope = self.subquery_source(outer, equal=True)
        if not any(given == kind for _, given in scope):
            return self.column(kind, outer)
        return f"(SELECT {self.aggregate(kind, scope, distinct=False)} {clauses})"

    @part
    def condition(self, scope, depth):
        if not (depth and self.draw.one_in(2)):
            return self.predicate(scope, 2)
        kind, negation, style = self.draw.of(*KINDS), self.draw.of("", "NOT "), self.draw.of("exists", "in", "scalar")
        if style == "scalar":
            test = f"{self.column(kind, scope)} {self.draw.of(*COMPARISONS)} {self.scalar_subquery(kind, scope)}"
        else:
            clauses, inner = self.subquery_source(scope)
            subquery = f"(SELECT {self.column(kind, inner)} {clauses})"
            test = (
                f"{negation}EXISTS {subquery}"
                if style == "exists"
                else f"{self.column(kind, scope)} {negation}IN {subquery}"
            )
        return f"({test} OR {self.predicate(scope, 0)})" if self.draw.one_in(5) else test

    @part
    def predicate(self, scope, depth):
        if depth and self.draw.one_in(2):
            left = self.predicate(scope, depth - 1)
            operator = self.draw.of("OR", "AND", "OR", "NOT", "OR")
            return f"(NOT {left})" if operator == "NOT" else f"({left} {operator} {self.predicate(scope, depth - 1)})"
        kind = self.draw.of(*KINDS)
        value, negation = self.value(kind, scope, self.draw.one_in(4)), self.draw.of("", "NOT ")
        match self.draw.of("literal", "null", "value", "in", "between", "literal", "null safe"):
            case "null":
                return f"({value} IS {negation}NULL)"
            case "value":
                return f"({value} {self.draw.of(*COMPARISONS)} {self.column(kind, scope)})"
            case "in":
                return f"({value} {negation}IN ({', '.join(self.literal(kind) for _ in range(3))}))"
            case "between":
                return f"({value} {negation}BETWEEN {self.literal(kind)} AND {self.column(kind, scope)})"
            case "null safe":
                return f"({value} <=> {self.column(kind, scope)})"
        return f"({value} {self.draw.of(*COMPARISONS)} {self.literal(kind)})"

    def literal(self, kind):
        return f"CAST(NULL AS {TYPES[kind]})" if self.draw.one_in(20) else self.draw.of(*LITERALS[kind])

    def column(self, kind, scope):
        options = [sql for sql, given in scope if given == kind]
        return self.draw.of(*options) if options else self.literal(kind)

    @part
    def value(self, kind, scope, depth):
        if not depth:
            return self.column(kind, scope)
        left = self.value(kind, scope, depth - 1)
        right = self.literal(kind) if self.draw.one_in(2) else self.column(kind, scope)
        match self.draw.of("coalesce", "case", "own", "own", "own", "literal"):
            case "coalesce":
                return f"coalesce({left}, {right})"
            case "case":
                return f"CASE WHEN {self.predicate(scope, 0)} THEN {left}{self.draw.of('', f' ELSE {right}')} END"
            case "literal":
                return self.literal(kind)
        if kind == "string":
            return self.draw.of(f"({left} || {right})", f"upper({left})", f"substr({left}, 1, 1)")
        if kind == "date":
            return f"nullif({left}, {right})"
        factor = self.column("int", scope)
        options = [f"({left} + {right})", f"({left} - {right})", f"({left} * {factor})", f"abs({left})"]
        if kind == "double":
            options.pop(2)  # a product can be -0.0, which Hive groups apart from 0.0
        if kind == "decimal":  # one scale throughout, since DuckDB rounds where it unites wide decimals of two
            options.append(f"CAST({left} * {self.draw.of('0.5', '1.5')} AS DECIMAL(20,2))")
        if kind == "int":
            options += [
                f"({left} % 3)",
                f"CAST(length({self.column('string', scope)}) AS INT)",
                f"CAST(year({self.column('date', scope)}) AS INT)",
            ]
        return self.draw.of(*options)
