"""Parses queries and INSERTs: WITH, set operations, FROM-first and the INSERT clause."""

from typing import Any

from sqlglot import TokenType, exp

from planner.hiveql.parser import SET_OPERATORS
from planner.hiveql.partition_values import check_partition_value
from planner.hiveql.select_parser import SELECT_WORDS, SelectParser
from planner.hiveql.syntax import QUERY_DEPTH, AllColumns, at

UNION_ALIAS = "_u1"  # Hive's name for the rows of a set operation


def parse_query(sql: str) -> exp.Expr:
    """Parse a query or INSERT. An INSERT of any form gives `exp.MultitableInserts`."""
    parser = QueryParser(sql)
    return parser.whole(parser.statement)


def parse_expression(sql: str) -> exp.Expr:
    parser = QueryParser(sql)
    return parser.whole(parser.scalar)


class QueryParser(SelectParser):
    def statement(self) -> exp.Expr:
        return self.query(may_insert=True)

    def query(self, may_insert: bool = False) -> exp.Expr:
        """A query with CTEs is an `exp.With`, of which `this` is the body."""
        self._descend(QUERY_DEPTH)
        token = self._curr
        ctes = self._parse_csv(self._cte) if self._accept("WITH") else []
        if may_insert and self._word() == "INSERT":
            insert = self._insert_clause()
            insert.set("expression", self._values() if self._word() == "VALUES" else self.query())
            body: exp.Expr = exp.MultitableInserts(expressions=[insert])
        elif may_insert and self._accept("FROM"):
            source = self._from()
            body = self._inserts(source) if self._word() == "INSERT" else self._compound(self._select_from(source))
        else:
            body = self._compound(self._term())
        self._depth -= QUERY_DEPTH
        return at(exp.With(this=body, expressions=ctes), token) if ctes else body

    def _cte(self) -> exp.CTE:
        token, name, columns = self._curr, self._name(), self._optional_names()
        self._expect("AS")
        return at(exp.CTE(this=self._parse_wrapped(self.query), alias=name, columns=columns), token)

    def _term(self) -> exp.Expr:
        if self._word() == "(":
            return self._parse_wrapped(self.query)
        if self._accept("FROM"):
            return self._select_from(self._from())
        return self._select()

    def _select_from(self, source: exp.Expr) -> exp.Select:
        if self._word() == "INSERT":
            self.raise_error("Cannot insert in a subquery.")
        select = self._body()
        select.set("from_", source)
        return select

    def _body(self) -> exp.Select:
        select = self._select(from_first=True)
        select.args.update(self._last_clauses())
        return select

    def _compound(self, query: exp.Expr) -> exp.Expr:
        """Parse what follows a first term. Hive's set operators are all equally strong."""
        while operator := SET_OPERATORS.get(self._word()):
            token = self._curr
            self._advance()
            distinct = self._accept("DISTINCT") or not self._accept("ALL")
            query = at(operator(this=query, expression=self._term(), distinct=distinct), token)
        token = self._curr
        if clauses := self._last_clauses():
            if not isinstance(query, exp.Select) or query.args.keys() & {"order", "distribute", "sort", "limit"}:
                source = exp.Subquery(this=query, alias=UNION_ALIAS, columns=[])
                query = at(exp.Select(expressions=[AllColumns()], from_=source), token)
            query.args.update(clauses)
        return query

    def _inserts(self, source: exp.Expr) -> exp.MultitableInserts:
        inserts = []
        while self._word() == "INSERT":
            inserts.append(self._insert_clause())
            inserts[-1].set("expression", self._body())
        if self._word() in SELECT_WORDS:
            raise self._expected("INSERT before each SELECT")
        return exp.MultitableInserts(expressions=inserts, source=source)

    def _insert_clause(self) -> exp.Insert:
        """`partition` holds pairs of an identifier and its value, which is None for a dynamic column."""
        self._advance()
        overwrite = self._accept("OVERWRITE")
        if overwrite and ((local := self._accept("LOCAL", "DIRECTORY")) or self._accept("DIRECTORY")):
            token = self._take(TokenType.STRING, "the directory, as a string")
            directory = at(exp.Directory(this=token.text, local=local, row_format=self._storage()), token)
            return at(exp.Insert(this=directory, overwrite=True), token)
        if overwrite:
            self._expect("TABLE")
        elif self._accept("INTO"):
            self._accept("TABLE")
        else:
            raise self._expected("INTO or OVERWRITE")
        token, table = self._curr, self._table_name()
        clauses: dict[str, Any] = {"overwrite": overwrite}
        clauses["partition"] = self._parse_wrapped_csv(self._partition_value) if self._accept("PARTITION") else []
        clauses["exists"] = overwrite and self._accept("IF", "NOT", "EXISTS")
        listed = self._word() == "(" and not self._opens_query()
        clauses["columns"] = self._parse_wrapped_csv(self._identifier) if listed else []
        return at(exp.Insert(this=table, **clauses), token)

    def _partition_value(self) -> tuple[exp.Identifier, exp.Expr | None]:
        column = self._identifier()
        if not self._match(TokenType.EQ):
            return column, None
        first, start = self._curr, self._index
        value = self.scalar()
        check_partition_value(self._text(first, self._prev), self._words[start : self._index], first.line, first.col)
        return column, value
