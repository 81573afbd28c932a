"""The FROM clause, as a tree: a join or lateral view holds what it follows, so their order is kept."""

from sqlglot import TokenType, exp

from planner.errors import UnsupportedError
from planner.hiveql.parser import NAME_TOKENS
from planner.hiveql.syntax import PartitionedFunction, UniqueJoin, at
from planner.hiveql.window_parser import WindowParser

_PASSING_FUNCTIONS = ("noop", "noopwithmap", "noopstreaming", "noopwithmapstreaming")


class SourceParser(WindowParser):
    def _from(self) -> exp.Expr:
        if self._word() == "UNIQUEJOIN":
            return self._unique_join()
        self._descend()
        source = self._with_lateral_views(self._source())
        while True:
            token, kind = self._curr, self._join_kind()
            if kind is None:
                break
            right = self._with_lateral_views(self._source())
            on = self.scalar() if token.text != "," and self._accept("ON") else None
            using = self._parse_wrapped_csv(self._name) if on is None and self._accept("USING") else None
            source = at(exp.Join(this=source, expression=right, kind=kind, on=on, using=using), token)
            source = self._with_lateral_views(source)
        self._depth -= 1
        return source

    def _join_kind(self) -> str | None:
        word = self._word()
        if word in (",", "JOIN"):
            self._advance()
            return "INNER"
        if word not in ("INNER", "CROSS", "LEFT", "RIGHT", "FULL"):
            return None
        self._advance()
        if word in ("INNER", "CROSS"):
            word = "INNER"
        elif word == "LEFT" and self._accept("SEMI"):
            word = "SEMI"
        else:
            self._accept("OUTER")
        self._expect("JOIN")
        return word

    def _source(self) -> exp.Expr:
        token = self._curr
        if self._word() == "TABLE" or (self._word() == "(" and self._word(1) == "VALUES"):
            self._accept("TABLE")
            return self._derived(self._parse_wrapped(self._values))
        if self._opens_query() or (self._word() == "(" and self._word(1) in ("MAP", "REDUCE")):
            return at(self._derived(self._parse_wrapped(self.query)), token)
        if self._word() == "(":
            return self._parse_wrapped(self._from)
        if self._word(1) == "(" and self._word(2) == "ON":
            return self._partitioned_function()
        return self._table()

    def _derived(self, query: exp.Expr) -> exp.Subquery:
        token = self._curr
        if (alias := self._optional_alias()) is None:
            raise self._expected("an alias for the subquery")
        return at(exp.Subquery(this=query, alias=alias, columns=self._optional_names()), token)

    def _optional_names(self) -> list[str]:
        return self._parse_wrapped_csv(self._name) if self._word() == "(" else []

    def _values(self) -> exp.Values:
        token = self._curr
        self._expect("VALUES")
        return at(exp.Values(expressions=self._parse_csv(self._values_row)), token)

    def _values_row(self) -> exp.Tuple:
        token = self._curr
        return at(exp.Tuple(expressions=self._parse_wrapped_csv(self.scalar)), token)

    def _table_name(self) -> exp.Table:
        token, database, name = self._curr, None, self._name()
        if self._accept("."):
            database, name = name, self._name()
        elif name.count(".") == 1:
            database, name = name.split(".")  # Hive reads `db.table` as two names
        return at(exp.Table(this=name, db=database), token)

    def _table(self) -> exp.Table:
        table = self._table_name()
        if self._word() == "(" and self._next.token_type is TokenType.STRING and self._word(2) == "=":
            table.args["properties"] = dict(self._parse_wrapped_csv(self._property))
        if self._accept("TABLESAMPLE"):
            table.args["sample"] = self._parse_wrapped(self._sample)
        table.args["alias"] = self._optional_alias()
        return table

    def _property(self) -> tuple[str, str]:
        name = self._take(TokenType.STRING, "a string").text
        self._expect("=")
        return name, self._take(TokenType.STRING, "a string").text

    def _sample(self) -> exp.TableSample:
        token, word = self._curr, self._word()
        if self._accept("BUCKET"):
            bucket = self._whole_number()
            self._expect("OUT", "OF")
            count = self._whole_number()
            keys = self._parse_csv(self.scalar) if self._accept("ON") else []
            return at(exp.TableSample(bucket_numerator=bucket, bucket_denominator=count, expressions=keys), token)
        if word[:-1].isdigit() and word[-1] in "BKMG" and len(word) < 18:
            self._advance()
            return at(exp.TableSample(size=int(word[:-1]) * 1024 ** "BKMG".index(word[-1])), token)
        if self._word(1) == "PERCENT" and word.replace(".", "", 1).isdigit():
            self._advance(2)
            return at(exp.TableSample(percent=float(word)), token)
        rows = self._whole_number()
        self._expect("ROWS")
        return at(exp.TableSample(rows=rows), token)

    def _with_lateral_views(self, source: exp.Expr | None) -> exp.Expr:
        while self._accept("LATERAL") or self._accept(",", "LATERAL"):
            token = self._prev
            if self._accept("TABLE"):
                function: exp.Expr = self._parse_wrapped(self._values)
                outer, alias, columns = False, self._optional_alias(), self._optional_names()
            else:
                self._expect("VIEW")
                outer = self._accept("OUTER")
                if self._curr.token_type not in NAME_TOKENS:
                    raise self._expected("a table function")
                function, alias, columns = self._call(), self._name(), self._lateral_columns()
            source = at(exp.Lateral(this=function, source=source, outer=outer, alias=alias, columns=columns), token)
        return source  # type: ignore[return-value]

    def _lateral_columns(self) -> list[str]:
        columns: list[str] = []
        while self._word(1) != "LATERAL" and self._accept("," if columns else "AS"):
            columns.append(self._name())
        return columns

    def _unique_join(self) -> UniqueJoin:
        token = self._curr
        self._advance()
        tables: list[exp.Table] = []
        keys, preserved = [], []
        while not tables or self._accept(","):
            preserved.append(self._accept("PRESERVE"))
            tables.append(self._table())
            keys.append(self._parse_wrapped_csv(self.scalar))
        return at(UniqueJoin(expressions=tables, keys=keys, preserved=preserved), token)

    def _partitioned_function(self) -> PartitionedFunction:
        token, name = self._curr, self._curr.text.lower()
        if name not in _PASSING_FUNCTIONS:
            message = f"The partitioned table function {name} is not supported. Use window functions, such as lead."
            raise UnsupportedError(message, token.line, token.col)
        self._advance(3)
        self._descend()
        source = self._source()
        self._depth -= 1
        keys, order = self._partitioning()
        self._expect(")")
        alias = self._optional_alias()
        return at(PartitionedFunction(this=name, source=source, partition_by=keys, order=order, alias=alias), token)
