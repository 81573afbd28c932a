"""HiveQL text to sqlglot tokens, by Hive's lexical rules.

Every word is one token. A word that may serve as a name is a VAR, a name between backticks an IDENTIFIER, and a
reserved word has a type of its own. A STRING's text is unescaped, and a NUMBER's keeps its suffix (`1L`, `1.5BD`).
`line` and `col` give a token's first character, as Hive counts; `start` and `end` are inclusive offsets.
"""

import re
from typing import ClassVar

from sqlglot import Token, Tokenizer, TokenType

from planner.errors import ParseError
from planner.hiveql.keywords import KEYWORDS, RESERVED

__all__ = ["KEYWORDS", "RESERVED", "HiveTokenizer", "tokenize"]

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_TOKEN = re.compile(
    rf"""[ \t\r\f]*+(?:
      (?P<number>(?:\d+\.\d*|(?<![\w`)\]])\.\d+)(?:[eE][+-]?\d+)?(?i:b?d)?|\d+(?i:(?:e[+-]?\d+)?(?:b?d)?|[lsy])(?!\w))
    | (?P<word>[^\W_]\w*|\$(?i:elem|key|value)\$)
    | (?P<blank>\n\s*|--[^\n\r]*|/\*(?!\+).*?\*/|\Z)
    | (?P<hint>/\*.*?\*/)
    | (?P<symbol><=>|<>|[<>!=]=|\|\||/(?!\*)|[-+*%&|^~!=<>()\[\]{{}},.:;?$])
    | (?P<string>(?:{_QUOTED})+)
    | (?P<name>`(?:[^`]++|``)*+`)
    | (?P<charset>_[\w.:-]+)
    | (?P<stray>.))""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ESCAPES = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_UNCLOSED = {"'": "string", '"': "string", "`": "quoted name", "/": "comment"}


class HiveTokenizer(Tokenizer):
    """Scans with one pattern: sqlglot's own scanner differs from Hive on numbers, escapes and two-word keywords."""

    KEYWORDS: ClassVar[dict[str, TokenType]] = {
        word: Tokenizer.KEYWORDS.get(word, TokenType.UNKNOWN) for word in RESERVED
    } | {"MINUS": TokenType.EXCEPT, "REGEXP": TokenType.RLIKE}
    SYMBOLS: ClassVar[dict[str, TokenType]] = Tokenizer.SINGLE_TOKENS | {
        "!": TokenType.NOT,
        "!=": TokenType.NEQ,
        "$": TokenType.DOLLAR,
        "<=": TokenType.LTE,
        "<=>": TokenType.NULLSAFE_EQ,
        "<>": TokenType.NEQ,
        "==": TokenType.EQ,
        ">=": TokenType.GTE,
        "||": TokenType.DPIPE,
    }

    def tokenize(self, sql: str) -> list[Token]:
        tokens: list[Token] = []
        line, line_start = 1, 0
        for match in _TOKEN.finditer(sql):
            kind = match.lastgroup or ""
            start, end = match.span(kind)
            text = written = sql[start:end]
            token_type: TokenType | None = None
            if kind == "word":
                token_type = self.KEYWORDS.get(text.upper(), TokenType.VAR)
            elif kind == "symbol":
                token_type = self.SYMBOLS[text]
            elif kind == "number":
                token_type = TokenType.NUMBER
            elif kind == "string":
                token_type, text = TokenType.STRING, _unquote(text)
            elif kind == "name":
                token_type, text = TokenType.IDENTIFIER, text[1:-1].replace("``", "`")
            elif kind == "hint":
                token_type = TokenType.HINT
            elif kind == "charset":
                token_type = TokenType.INTRODUCER
            elif kind == "stray":
                problem = f"this {_UNCLOSED[text]} is never closed" if text in _UNCLOSED else None
                raise ParseError(problem or f"character {text!r} not supported here", line, start - line_start)
            if token_type is not None:
                tokens.append(Token(token_type, text, line, start - line_start, start, end - 1))
            if "\n" in written:
                line += written.count("\n")
                line_start = start + written.rindex("\n") + 1
        return tokens


def _unquote(written: str) -> str:
    """Return the value of one or more quoted strings with nothing between them: to Hive, 'it''s' is `its`."""
    body = written[1:-1]
    if written[0] in body or written[0] != written[-1]:
        return "".join([_unescape(part[1:-1]) for part in re.findall(_QUOTED, written, re.DOTALL)])
    return _unescape(body)


def _unescape(body: str) -> str:
    if "\\" not in body:
        return body
    text = re.sub(r"\\(?:u([0-9a-fA-F]{4})|([01][0-7]{2})|(.))", _escaped_character, body, flags=re.DOTALL)
    # Two \u escapes may be the halves of one character.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "\\u" in body else text


def _escaped_character(match: re.Match[str]) -> str:
    if match[3]:
        return _ESCAPES.get(match[3], match[3])
    return chr(int(match[1], 16) if match[1] else int(match[2], 8))


tokenize = HiveTokenizer().tokenize
