"""One SELECT: its list or script, and the clauses that follow it."""

from typing import Any

from sqlglot import TokenType, exp

from planner.errors import UnsupportedError
from planner.hiveql.source_parser import SourceParser
from planner.hiveql.syntax import at
from planner.hiveql.window_parser import ascending

SELECT_WORDS = ("SELECT", "MAP", "REDUCE")
_TYPE_WORDS = frozenset(
    {"TINYINT", "SMALLINT", "INT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DEC", "NUMERIC", "BOOLEAN"}
    | {"STRING", "CHAR", "VARCHAR", "BINARY", "DATE", "TIMESTAMP", "ARRAY", "MAP", "STRUCT", "UNIONTYPE"}
)
_STORAGE_WORDS = frozenset(
    {"ROW", "FORMAT", "DELIMITED", "FIELDS", "TERMINATED", "BY", "ESCAPED", "COLLECTION", "ITEMS", "LINES", "NULL"}
    | {"SERDE", "OUTPUTFORMAT"}
)
_EXCLUSIVE_CLAUSES = (
    ("CLUSTER", "DISTRIBUTE"),
    ("CLUSTER", "SORT"),
    ("CLUSTER", "ORDER"),
    ("ORDER", "DISTRIBUTE"),
    ("ORDER", "SORT"),
)


class SelectParser(SourceParser):
    def _select(self, from_first: bool = False) -> exp.Select:
        """Parse up to the WINDOW clause. After FROM, a SELECT has no FROM of its own but may have lateral views."""
        token = self._curr
        clauses: dict[str, Any] = {}
        if self._match_texts(("MAP", "REDUCE")):
            clauses["script"] = self._script(self._parse_csv(self._scalar_or_star))
        else:
            self._expect("SELECT")
            if self._accept("TRANSFORM"):
                clauses["script"] = self._script(self._parse_wrapped_csv(self._scalar_or_star))
            else:
                clauses["distinct"] = not self._accept("ALL") and self._accept("DISTINCT")
                clauses["expressions"] = self._parse_csv(self._select_item)
        if from_first:
            clauses["laterals"] = self._with_lateral_views(None)
        elif self._accept("FROM"):
            clauses["from_"] = self._from()
        clauses["where"] = self._parse_where()
        if self._accept("GROUP"):
            self._expect("BY")
            clauses["group"] = self._group()
        clauses["having"] = self._parse_having()
        clauses["windows"] = self._named_windows()
        return at(exp.Select(**clauses), token)

    def _select_item(self) -> exp.Expr:
        token, item = self._curr, self._scalar_or_star()
        if self._words[self._index] in (",", "FROM"):
            return item
        if self._word() == "AS" and self._word(1) == "(":
            self._advance()
            return at(exp.Aliases(this=item, names=self._optional_names()), token)
        alias = self._optional_alias()
        return item if alias is None else at(exp.Aliases(this=item, names=[alias]), token)

    def _group(self) -> exp.Group:
        """`kind` is ROLLUP, CUBE or None; `grouping_sets` holds lists of expressions."""
        token, kind = self._curr, None
        keys: list[exp.Expr] = []
        if self._match_texts(("ROLLUP", "CUBE")):
            kind, keys = token.text.upper(), self._parse_wrapped_csv(self.scalar)
        elif not self._accept("(", ")") and (self._word(), self._word(1)) != ("GROUPING", "SETS"):
            keys = self._keys()
            if self._accept("WITH", "ROLLUP") or self._accept("WITH", "CUBE"):
                kind = self._prev.text.upper()
        sets = self._parse_wrapped_csv(self._grouping_set) if self._accept("GROUPING", "SETS") else None
        return at(exp.Group(expressions=keys, kind=kind, grouping_sets=sets), token)

    def _grouping_set(self) -> list[exp.Expr]:
        if self._accept("(", ")"):
            return []
        keys = self.scalar()
        return keys.expressions if isinstance(keys, exp.Tuple) else [keys]

    def _last_clauses(self) -> dict[str, Any]:
        """Parse ORDER BY to LIMIT. CLUSTER BY becomes DISTRIBUTE BY and SORT BY."""
        token = self._curr
        found: dict[str, Any] = {}
        for word in ("ORDER", "CLUSTER", "DISTRIBUTE", "SORT"):
            if self._accept(word):
                self._expect("BY")
                found[word] = self._sort_keys() if word in ("ORDER", "SORT") else self._keys()
        if len(found) > 1:
            for first, second in _EXCLUSIVE_CLAUSES:
                if first in found and second in found:
                    self.raise_error(f"Cannot have both {first} BY and {second} BY clauses.", token)
        clauses = {word.lower(): keys for word, keys in found.items()}
        if keys := clauses.pop("cluster", None):
            clauses = {"distribute": keys, "sort": ascending(keys)}
        if self._accept("LIMIT"):
            clauses["limit"] = self._whole_number()
            if self._accept(","):
                clauses["offset"], clauses["limit"] = clauses["limit"], self._whole_number()
            elif self._accept("OFFSET"):
                clauses["offset"] = self._whole_number()
        return clauses

    def _script(self, inputs: list[exp.Expr]) -> exp.QueryTransform:
        """`schema` holds pairs of a name and a `HiveType` or None; the row formats are left as text."""
        before = self._storage()
        self._record_class("RECORDWRITER", "TextRecordWriter")
        self._expect("USING")
        token = self._take(TokenType.STRING, "the command, as a string")
        schema = []
        if self._accept("AS"):
            schema = self._parse_wrapped(lambda: self._parse_csv(self._script_column), optional=True)
        after = self._storage()
        self._record_class("RECORDREADER", "TextRecordReader")
        command = self._text(token, token)[1:-1]  # Hive leaves a command's escapes alone
        script = exp.QueryTransform(
            expressions=inputs, command_script=command, schema=schema, row_format_before=before, row_format_after=after
        )
        return at(script, token)

    def _script_column(self) -> tuple[str, object]:
        return self._name(), self._type() if self._word() in _TYPE_WORDS else None

    def _record_class(self, clause: str, supported: str) -> None:
        if self._accept(clause):
            token = self._take(TokenType.STRING, "a class name, as a string")
            if not token.text.endswith("." + supported):
                message = f"{clause} '{token.text}' is not supported. Have the script read and write lines of text."
                raise UnsupportedError(message, token.line, token.col)

    def _storage(self) -> str | None:
        """Return the text of `ROW FORMAT ... STORED AS ...`, which the parser of DDL reads."""
        first = self._curr
        if self._word() not in ("ROW", "STORED"):
            return None
        while self._curr:
            if self._accept("WITH", "SERDEPROPERTIES"):
                self._skip_brackets()
            elif self._accept("STORED", "AS"):
                self._take(TokenType.VAR, "a file format")
            elif self._word() in _STORAGE_WORDS:
                self._advance()
            elif not (self._match(TokenType.STRING) or self._accept("MAP", "KEYS") or self._accept("DEFINED", "AS")):
                break
        return self._text(first, self._prev)
