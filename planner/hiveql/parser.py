"""The base of the query parser: sqlglot's cursor, with Hive's names, types and error messages.

sqlglot's own Hive dialect changes precedence, literals and calls, so each rule of the grammar that differs is replaced.
"""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NoReturn, TypeVar

from sqlglot import Token, TokenType, exp
from sqlglot.parser import Parser
from sqlglot.tokens import SQLGLOTC_INSTALLED

from formats.errors import HiveError
from formats.types import HiveType
from planner.errors import ParseError, StatementError, did_you_mean
from planner.hiveql.lexer import RESERVED, tokenize
from planner.hiveql.syntax import MAX_DEPTH, TOO_DEEP, Features
from planner.hiveql.types import parse_type

if SQLGLOTC_INSTALLED:
    raise HiveError(
        "dagengine extends sqlglot's parser, which the compiled package sqlglotc does not allow. "
        "Run `pip uninstall sqlglotc`, or install dagengine in an environment of its own."
    )

T = TypeVar("T")

NAME_TOKENS = (TokenType.VAR, TokenType.IDENTIFIER)
SET_OPERATORS = {"UNION": exp.Union, "INTERSECT": exp.Intersect, "EXCEPT": exp.Except, "MINUS": exp.Except}
_QUOTED_TOKENS = (TokenType.STRING, TokenType.IDENTIFIER)
_AFTER_A_QUERY = frozenset({*SET_OPERATORS, "ORDER", "SORT", "CLUSTER", "DISTRIBUTE", "LIMIT", ")"})
_CLAUSE_WORDS = ("select", "from", "where", "group", "having", "order", "limit", "join", "union", "insert", "lateral")
_parse_type = lru_cache(maxsize=256)(parse_type)


class BaseParser(Parser):
    def __init__(self, sql: str) -> None:
        super().__init__()
        self.sql = sql
        self.features = Features()
        # Hints change no answer, and Hive ignores MAPJOIN by default.
        self._tokens = [token for token in tokenize(sql) if token.token_type is not TokenType.HINT]
        self._tokens_size = len(self._tokens)
        # What each token is as a keyword or symbol. The padding lets a rule look ahead freely.
        self._words = ["" if t.token_type in _QUOTED_TOKENS else t.text.upper() for t in self._tokens] + [""] * 4
        self._depth = 0
        self._advance(0)

    def whole(self, rule: Callable[[], exp.Expr]) -> exp.Expr:
        """Parse all of the text by one rule."""
        tree = rule()
        self._accept(";")
        if self._curr:
            raise self._expected("the end of the statement")
        tree.meta["features"] = self.features
        return tree

    def raise_error(self, message: str, token: Token | None = None) -> NoReturn:
        raise self._error(message, token or self._curr)

    def _error(self, message: str, token: Token) -> ParseError:
        if token:
            return ParseError(message, token.line, token.col)
        text = self.sql.rstrip()
        return ParseError(message, text.count("\n") + 1, len(text) - text.rfind("\n") - 1)

    def _expected(self, what: str) -> ParseError:
        found = f"'{self._text(self._curr, self._curr)[:60]}'" if self._curr else "the end of the statement"
        hint = ""
        if what in ("a name", "an expression") and (self._word() in RESERVED or self._word().startswith("_")):
            hint = f" To use it as a name, write `{self._curr.text}`."
        else:
            # A misspelt keyword is taken for an alias, so the error shows one token late.
            for token in (self._curr, self._prev):
                if token.token_type is TokenType.VAR:
                    hint = hint or did_you_mean(token.text, _CLAUSE_WORDS)
        return self._error(f"cannot recognize input: expected {what}, found {found}.{hint}", self._curr)

    def _word(self, ahead: int = 0) -> str:
        return self._words[self._index + ahead]

    def _accept(self, *words: str) -> bool:
        index = self._index
        if self._words[index] != words[0] or tuple(self._words[index : index + len(words)]) != words:
            return False
        self._advance(len(words))
        return True

    def _expect(self, *words: str) -> None:
        for word in words:
            if not self._accept(word):
                raise self._expected(word if word.isalpha() else f"'{word}'")

    def _take(self, token_type: TokenType, what: str) -> Token:
        if not self._match(token_type):
            raise self._expected(what)
        return self._prev

    def _text(self, first: Token, last: Token) -> str:
        return self.sql[first.start : last.end + 1]

    def _descend(self, levels: int = 1) -> None:
        self._depth += levels
        if self._depth > MAX_DEPTH:
            self.raise_error(TOO_DEEP)

    def _parse_wrapped(self, parse_method: Callable[[], T], optional: bool = False) -> T:
        if optional and self._word() != "(":
            return parse_method()
        self._expect("(")
        result = parse_method()
        self._expect(")")
        return result

    def _name(self) -> str:
        token = self._curr
        if token.token_type not in NAME_TOKENS:
            raise self._expected("a name")
        self._advance()
        self.features.names.append(token)
        return token.text.lower()

    def _optional_alias(self) -> str | None:
        if self._accept("AS"):
            return self._name()
        if self._curr.token_type not in NAME_TOKENS:
            return None
        # These words are not reserved, so only what follows tells a clause from an alias.
        word = self._word()
        if word in ("SORT", "CLUSTER", "DISTRIBUTE") and self._word(1) == "BY":
            return None
        if word == "LIMIT" and (self._next.token_type is TokenType.NUMBER or self._word(1) == "-"):
            return None
        return self._name()

    def _whole_number(self) -> int:
        if not self._word().isdigit() or len(self._word()) > 18:
            raise self._expected("a whole number of at most 18 digits")
        self._advance()
        return int(self._prev.text)

    def _type(self) -> HiveType:
        first = self._curr
        if not self._word()[:1].isalpha():
            raise self._expected("a type")
        self._advance()
        if not self._accept("PRECISION") and not self._accept("WITH", "LOCAL", "TIME", "ZONE"):
            self._skip_brackets()
        try:
            return _parse_type(self._text(first, self._prev))
        except StatementError as error:
            raise type(error)(error.message, first.line, first.col) from None

    def _skip_brackets(self) -> None:
        depth = 0
        while self._curr and (depth or self._word() in ("(", "<")):
            depth += (self._word() in ("(", "<")) - (self._word() in (")", ">"))
            self._advance()

    def _opens_query(self) -> bool:
        """Tell whether the parenthesis at hand encloses a query, as opposed to `((SELECT 1) + 2)` or a join."""
        first = inner = self._index
        while self._words[inner] == "(" and inner - first <= MAX_DEPTH:
            inner += 1
        if inner == first or self._words[inner] not in ("SELECT", "WITH", "FROM"):
            return False
        return all(self._after_parentheses.get(index) in _AFTER_A_QUERY for index in range(first + 1, inner))

    @cached_property
    def _after_parentheses(self) -> dict[int, str]:
        """Map the index of each opening parenthesis to the word that follows its partner."""
        following, opened = {}, []
        for index, word in enumerate(self._words):
            if word == "(":
                opened.append(index)
            elif word == ")" and opened:
                following[opened.pop()] = self._words[index + 1]
        return following
