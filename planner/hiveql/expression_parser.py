"""Expressions, with Hive's precedence. Every operator becomes an `Invocation` of the function of that name."""

from sqlglot import Token, TokenType, exp

from formats.types import DATE, TIMESTAMP, LocalTimestampType
from formats.values import charsets
from planner.hiveql.parser import NAME_TOKENS, BaseParser
from planner.hiveql.syntax import AllColumns, Invocation, TypedLiteral, at

# Weakest first. IS NULL and the signs bind tighter than all of these.
_OR, _AND, _NOT, _EQUALITY, _COMPARISON, _BIT_OR, _BIT_AND, _CONCAT, _SUM, _PRODUCT, _BIT_XOR = range(11)
_OPERATORS = {
    "OR": _OR,
    "AND": _AND,
    **dict.fromkeys(("=", "==", "<>", "!=", "<=>", "IS"), _EQUALITY),
    **dict.fromkeys(("<", "<=", ">", ">=", "LIKE", "RLIKE", "REGEXP", "IN", "BETWEEN", "NOT", "!"), _COMPARISON),
    "|": _BIT_OR,
    "&": _BIT_AND,
    "||": _CONCAT,
    **dict.fromkeys(("+", "-"), _SUM),
    **dict.fromkeys(("*", "/", "%", "DIV"), _PRODUCT),
    "^": _BIT_XOR,
}
_FUNCTION_OF = {"==": "=", "!=": "<>", "REGEXP": "rlike", "||": "concat"}
_SIGNS = {"-": "negative", "+": "positive", "~": "~"}
_NEGATABLE = ("LIKE", "RLIKE", "REGEXP", "IN", "BETWEEN")
_RESERVED_FUNCTIONS = frozenset(
    {"IF", "ARRAY", "MAP", "GROUPING", "CURRENT_DATE", "CURRENT_TIMESTAMP", "FLOOR", "DATE", "TIMESTAMP"}
    | {"BIGINT", "BINARY", "BOOLEAN", "DOUBLE", "FLOAT", "INT", "SMALLINT"}
)
_KEYWORD_ATOMS = frozenset(
    {"NULL", "TRUE", "FALSE", "CASE", "CAST", "EXISTS", "EXTRACT", "INTERVAL", "CURRENT_DATE", "CURRENT_TIMESTAMP"}
)
_LITERAL_TYPES = {"DATE": DATE, "TIMESTAMP": TIMESTAMP, "TIMESTAMPLOCALTZ": LocalTimestampType()}
_INTERVAL_UNITS = {
    unit.upper() + plural: unit for unit in ("year", "month", "day", "hour", "minute", "second") for plural in ("", "S")
}
_FLOOR_UNITS = _INTERVAL_UNITS | {"QUARTER": "quarter", "WEEK": "week", "WEEKS": "week"}
_EXTRACT_FUNCTIONS = _FLOOR_UNITS | {"WEEK": "weekofyear", "WEEKS": "weekofyear", "DAYOFWEEK": "dayofweek"}
VIRTUAL_COLUMNS = ("input__file__name", "block__offset__inside__file")


def invoke(name: str, token: Token, *args: exp.Expr) -> Invocation:
    return at(Invocation(this=name, expressions=list(args)), token)


class ExpressionParser(BaseParser):
    def query(self) -> exp.Expr:
        raise NotImplementedError

    def _window(self) -> exp.Window:
        raise NotImplementedError

    def _parse_disjunction(self) -> exp.Expr:
        """Serve the clauses that are inherited from sqlglot."""
        return self.scalar()

    def scalar(self, weakest: int = _OR) -> exp.Expr:
        """Parse an expression, up to the first operator that is weaker than `weakest`."""
        self._descend()
        left = self._operand()
        while (strength := _OPERATORS.get(word := self._words[self._index], -1)) >= weakest:
            token = self._curr
            if strength <= _AND:
                operands = [left]
                while self._accept(word):
                    operands.append(self.scalar(strength + 1))
                left = invoke(word.lower(), token, *operands)
            elif word == "IS":
                left = self._distinct_from(left)
            elif word in ("NOT", "!"):
                self._advance()
                if self._word() not in _NEGATABLE:
                    raise self._expected("IN, BETWEEN, LIKE or RLIKE")
                left = invoke("not", token, self._binary(left, strength))
            else:
                left = self._binary(left, strength)
        self._depth -= 1
        return left

    def _binary(self, left: exp.Expr, strength: int) -> exp.Expr:
        token, word = self._curr, self._word()
        self._advance()
        if word == "IN":
            if self._opens_query():
                return at(exp.In(this=left, query=self._parse_wrapped(self.query)), token)
            return invoke("in", token, left, *self._parse_wrapped_csv(self.scalar))
        if word == "LIKE" and self._match_texts(("ANY", "ALL")):
            return invoke("like" + self._prev.text.lower(), token, left, *self._parse_wrapped_csv(self.scalar))
        right = self.scalar(strength + 1)
        if word == "BETWEEN":
            self._expect("AND")
            return invoke("between", token, left, right, self.scalar(strength + 1))
        return invoke(_FUNCTION_OF.get(word) or word.lower(), token, left, right)

    def _distinct_from(self, left: exp.Expr) -> exp.Expr:
        token = self._curr
        self._advance()
        same = self._accept("NOT")
        if not self._accept("DISTINCT", "FROM"):
            raise self._expected("NULL, TRUE, FALSE or DISTINCT FROM")
        test = invoke("<=>", token, left, self.scalar(_COMPARISON))
        return test if same else invoke("not", token, test)

    def _operand(self) -> exp.Expr:
        token = self._curr
        if token.token_type is TokenType.NOT:
            self._advance()
            return invoke("not", token, self.scalar(_NOT))
        signs = []
        while self._words[self._index] in _SIGNS:
            signs.append(self._curr)
            self._advance()
        node = self._atom()
        while (word := self._words[self._index]) == "." or word == "[":
            self._advance()
            if word == "[":
                node = invoke("index", self._prev, node, self.scalar())
                self._expect("]")
            else:
                node = at(exp.Dot(this=node, expression=self._identifier()), token)
        for sign in reversed(signs):
            if sign.text == "-" and type(node) is exp.Literal and not node.is_string and node.this[0] != "-":
                node = at(exp.Literal(this="-" + node.this, is_string=False), sign)
            else:
                node = invoke(_SIGNS[sign.text], sign, node)
        if word == "IS":
            negated = self._word(1) in ("NOT", "!")
            if (tested := self._word(1 + negated)) in ("NULL", "TRUE", "FALSE"):
                node = invoke(("isnot" if negated else "is") + tested.lower(), self._curr, node)
                self._advance(2 + negated)
        return node

    def _atom(self) -> exp.Expr:
        token, word = self._curr, self._words[self._index]
        kind = token.token_type
        if kind in NAME_TOKENS:
            after = self._words[self._index + 1]
            return self._call() if after == "(" or (after == "." and self._word(3) == "(") else self._identifier()
        if kind is TokenType.NUMBER or kind is TokenType.STRING:
            literal = self._literal()
            return self._interval(literal, token) if self._words[self._index] in _INTERVAL_UNITS else literal
        if word == "(":
            return self._parenthesized()
        if word in _RESERVED_FUNCTIONS and self._word(1) == "(":
            return self._call()
        if word in _LITERAL_TYPES and self._next.token_type is TokenType.STRING:
            self._advance(2)
            return at(TypedLiteral(this=self._prev.text, to=_LITERAL_TYPES[word]), token)
        if kind is TokenType.INTRODUCER and (self._next.token_type is TokenType.STRING or self._word(1)[:2] == "0X"):
            return self._encoded_string()
        return self._keyword_atom(token, word)

    def _keyword_atom(self, token: Token, word: str) -> exp.Expr:
        if word not in _KEYWORD_ATOMS:
            raise self._expected("an expression")
        self._advance()
        match word:
            case "NULL":
                return at(exp.Null(), token)
            case "TRUE" | "FALSE":
                return at(exp.Boolean(this=word == "TRUE"), token)
            case "CASE":
                return self._case(token)
            case "CAST":
                return at(self._parse_wrapped(self._cast), token)
            case "EXISTS":
                return at(exp.Exists(this=self._parse_wrapped(self.query)), token)
            case "EXTRACT":
                self._expect("(")
                name = self._unit(_EXTRACT_FUNCTIONS)
                self._expect("FROM")
                node = invoke(name, token, self.scalar())
                self._expect(")")
                return node
            case "INTERVAL":
                value = self._parse_wrapped(self.scalar) if self._word() == "(" else self._literal()
                return self._interval(value, token)
        return invoke(word.lower(), token)  # the current date or time

    def _identifier(self) -> exp.Identifier:
        token, name = self._curr, self._name()
        if name in VIRTUAL_COLUMNS:
            self.features.virtual_columns.add(name)
        return at(exp.Identifier(this=name, quoted=token.token_type is TokenType.IDENTIFIER), token)

    def _literal(self) -> exp.Literal:
        token = self._curr
        if token.token_type is TokenType.NUMBER:
            self._advance()
            return at(exp.Literal(this=token.text, is_string=False), token)
        text = self._take(TokenType.STRING, "a number or a string").text
        while self._match(TokenType.STRING):
            text += self._prev.text
        return at(exp.Literal(this=text, is_string=True), token)

    def _encoded_string(self) -> exp.Literal:
        """Parse `_UTF-8 0xE982B5`."""
        charset, value = self._curr, self._next
        self._advance(2)
        try:
            data = value.text.encode() if value.token_type is TokenType.STRING else bytes.fromhex(value.text[2:])
            text = charsets.decode(data, charsets.codec_of(charset.text[1:]) or "unknown", "replace")
            return at(exp.Literal(this=text, is_string=True), charset)
        except (LookupError, ValueError):
            self.raise_error(f"cannot read {value.text} in the character set {charset.text[1:]}.", charset)

    def _parenthesized(self) -> exp.Expr:
        token = self._curr
        if self._opens_query():
            return at(exp.Subquery(this=self._parse_wrapped(self.query)), token)
        items = self._parse_wrapped_csv(self.scalar)
        if len(items) > 1:
            return at(exp.Tuple(expressions=items), token)
        if isinstance(items[0], exp.Literal) and self._word() in _INTERVAL_UNITS:
            return self._interval(items[0], token)
        return items[0]

    def _unit(self, units: dict[str, str]) -> str:
        if (unit := units.get(self._word())) is None:
            raise self._expected("a unit of time, such as DAY")
        self._advance()
        return unit

    def _interval(self, value: exp.Expr, token: Token) -> exp.Expr:
        unit = self._unit(_INTERVAL_UNITS)
        if self._word() == "(" and self._word(1).isdigit() and self._word(2) == ")":
            self._advance(3)  # standard SQL's precision, as in DAY (3), changes no value
        if unit in ("year", "day") and self._accept("TO"):
            unit += " to " + self._unit(_INTERVAL_UNITS)
            if unit not in ("year to month", "day to second"):
                self.raise_error("an interval's range is YEAR TO MONTH or DAY TO SECOND.", self._prev)
        return invoke("interval", token, value, exp.Literal(this=unit, is_string=True))

    def _cast(self) -> exp.Cast:
        value = self.scalar()
        self._expect("AS")
        return exp.Cast(this=value, to=self._type())

    def _case(self, token: Token) -> exp.Expr:
        name, args = ("when", []) if self._word() == "WHEN" else ("case", [self.scalar()])
        self._expect("WHEN")
        while True:
            args.append(self.scalar())
            self._expect("THEN")
            args.append(self.scalar())
            if not self._accept("WHEN"):
                break
        if self._accept("ELSE"):
            args.append(self.scalar())
        self._expect("END")
        return invoke(name, token, *args)

    def _call(self) -> Invocation:
        token, name = self._curr, self._curr.text.lower()
        self._advance()
        if self._accept("."):  # a permanent function, with its database
            name += "." + self._name()
        self._expect("(")
        distinct = self._accept("DISTINCT")
        if not distinct:
            self._accept("ALL")
        args = [] if self._word() == ")" else self._parse_csv(self._scalar_or_star)
        if name == "floor" and self._accept("TO"):
            name = "floor_" + self._unit(_FLOOR_UNITS)
        elif name == "substring" and len(args) == 1 and self._accept("FROM"):
            args.append(self.scalar())
            if self._accept("FOR"):
                args.append(self.scalar())
        self._expect(")")
        over = self._window() if self._accept("OVER") else None
        return at(Invocation(this=name, expressions=args, distinct=distinct, over=over), token)

    def _scalar_or_star(self) -> exp.Expr:
        token, table = self._curr, None
        if self._word(1) == "." and self._word(2) == "*":
            table = self._name()
            self._advance()
        if self._accept("*"):
            return at(AllColumns(table=table, last=self._prev), token)
        return self.scalar()
