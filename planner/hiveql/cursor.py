"""A reading position in a statement's tokens."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from sqlglot import TokenType

from planner.errors import ParseError, StatementError, did_you_mean
from planner.hiveql.lexer import RESERVED, tokenize
from planner.hiveql.partition_values import check_partition_value

T = TypeVar("T")
E = TypeVar("E", bound=StatementError)


class Kind(Enum):
    WORD = auto()
    QUOTED = auto()
    STRING = auto()
    NUMBER = auto()
    SYNTAX = auto()  # a symbol or a reserved word
    END = auto()


class Token(NamedTuple):
    kind: Kind
    text: str  # without quotes or escapes
    start: int
    end: int

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind in (Kind.WORD, Kind.SYNTAX) else ""


class TableName(NamedTuple):
    """A table or view as a statement names it, in lower case, with its position for errors."""

    database: str | None
    name: str
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return f"{self.database}.{self.name}" if self.database else self.name


_KINDS = {
    TokenType.VAR: Kind.WORD,
    TokenType.IDENTIFIER: Kind.QUOTED,
    TokenType.STRING: Kind.STRING,
    TokenType.NUMBER: Kind.NUMBER,
}


def _tokens(sql: str) -> list[Token]:
    tokens = [
        Token(_KINDS.get(token.token_type, Kind.SYNTAX), token.text, token.start, token.end + 1)
        for token in tokenize(sql)
    ]
    if tokens and tokens[-1].keyword == ";":
        tokens.pop()
    end = tokens[-1].end if tokens else 0
    return [*tokens, Token(Kind.END, "", end, end)]


class Cursor:
    """Phrases are upper-case words and symbols with spaces between. An error lists those tried at its token."""

    def __init__(self, sql: str) -> None:
        self.sql = sql
        self._tokens = _tokens(sql)
        self._index = 0
        self._furthest = 0
        self._tried: list[str] = []

    @property
    def token(self) -> Token:
        return self._tokens[self._index]

    @property
    def at_end(self) -> bool:
        return self.token.kind is Kind.END

    def peek(self, ahead: int = 1) -> Token:
        return self._tokens[min(self._index + ahead, len(self._tokens) - 1)]

    def advance(self) -> Token:
        token = self.token
        self._index += not self.at_end
        return token

    def at(self, phrase: str) -> bool:
        return all(self.peek(ahead).keyword == word for ahead, word in enumerate(phrase.split()))

    def accept(self, phrase: str) -> bool:
        words = phrase.split()
        for ahead, word in enumerate(words):
            if self.peek(ahead).keyword != word:
                self._note(" ".join(words[ahead:]), ahead)
                return False
        self._index += len(words)
        return True

    def accept_one(self, *phrases: str) -> str | None:
        return next((phrase for phrase in phrases if self.accept(phrase)), None)

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept_one(*phrases):
            return phrase
        raise self.unexpected()

    def end(self) -> None:
        if not self.at_end:
            raise self.unexpected("the end of the statement")

    def name(self, what: str = "a name") -> str:
        token = self.token
        if token.keyword in RESERVED:
            raise self.error(
                f"Expected {what}, but '{token.text}' is a reserved word. Write `{token.text}` for a name."
            )
        if token.kind not in (Kind.WORD, Kind.QUOTED):
            raise self.unexpected(what)
        return self.advance().text.lower()

    def table_name(self) -> TableName:
        line, column = self.position()
        name = self.name("a table name")
        if self.accept("."):
            return TableName(name, self.name("a table name"), line, column)
        database, _, name = name.rpartition(".")  # SHOW CREATE TABLE quotes `db.table` as one name
        return TableName(database or None, name, line, column)

    def string(self, what: str = "a quoted string") -> str:
        if self.token.kind is not Kind.STRING:
            raise self.unexpected(what)
        return self.advance().text

    def string_after(self, phrase: str) -> str | None:
        return self.string() if self.accept(phrase) else None

    def integer(self) -> int:
        text = self.token.text
        if self.token.kind is not Kind.NUMBER or not text.isdigit() or len(text) > 10:
            raise self.unexpected("a whole number")
        return int(self.advance().text)

    def separated(self, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return tuple(items)

    def bracketed(self, item: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.separated(item)
        self.expect(")")
        return items

    def expression(self, *stops: str) -> str:
        """Return the text up to a comma, a closing bracket or one of the phrases, for the query parser to read."""
        first, depth = self._index, 0
        while not self.at_end and (depth or not any(map(self.at, (",", ")", *stops)))):
            keyword = self.advance().keyword
            depth += (keyword in ("(", "[")) - (keyword in (")", "]"))
        if self._index == first:
            raise self.unexpected("a value")
        return self.sql[self._tokens[first].start : self._tokens[self._index - 1].end]

    def partition_value(self) -> str:
        start = self._index
        text = self.expression()
        tokens = self._tokens[start : self._index]
        words = [token.text if token.kind is Kind.NUMBER else token.keyword for token in tokens]
        if len(words) > 1:  # finding the position takes a pass over the statement
            check_partition_value(text, words, *self.position(tokens[0]))
        return text

    def rest(self, what: str = "a query") -> str:
        """Return what is left, after blanks that keep its lines and columns."""
        if self.at_end:
            raise self.unexpected(what)
        line, column = self.position()
        start, self._index = self.token.start, len(self._tokens) - 1
        return "\n" * (line - 1) + " " * column + self.sql[start : self.token.end]

    def position(self, token: Token | None = None) -> tuple[int, int]:
        start = (token or self.token).start
        return self.sql.count("\n", 0, start) + 1, start - self.sql.rfind("\n", 0, start) - 1

    def error(self, message: str, token: Token | None = None) -> ParseError:
        return self.located(ParseError, message, token)

    def located(self, error: type[E], message: str, token: Token | None = None) -> E:
        return error(message, *self.position(token))

    def unexpected(self, what: str | None = None) -> ParseError:
        """Blame the furthest token that any phrase reached."""
        if what:
            self._note(what, 0)
        token = self._tokens[self._furthest]
        *others, last = [tried if tried[0].isalpha() else f"'{tried}'" for tried in dict.fromkeys(self._tried)]
        expected = f"{', '.join(others)} or {last}" if others else last
        found = "the end" if token.kind is Kind.END else f"'{self.sql[token.start : token.end][:40]}'"
        keywords = [tried.split()[0].lower() for tried in self._tried if tried.isupper()]
        hint = did_you_mean(token.text, keywords) if token.keyword.isalpha() else ""
        return self.error(f"Expected {expected}, but found {found}.{hint}", token)

    def _note(self, expected: str, ahead: int) -> None:
        index = self._index + ahead
        if index > self._furthest:
            self._furthest, self._tried = index, []
        if index == self._furthest:
            self._tried.append(expected)


def parse_all(sql: str, read: Callable[[Cursor], T]) -> T:
    """Refuse any text that `read` leaves over."""
    cursor = Cursor(sql)
    result = read(cursor)
    cursor.end()
    return result
