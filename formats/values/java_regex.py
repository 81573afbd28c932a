"""Java's regular expressions, rewritten for Polars and for the `regex` package.

Polars' engine is fast but cannot backtrack, and it reads some of the same syntax differently (`\\d`, `.`, `$`, `(?i)`).
So every construct is spelt out in terms that mean one thing to both engines.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, NoReturn

import polars as pl

from formats.cancellation import current_check
from formats.errors import HiveError
from formats.values.regex_matching import QUICK_SECONDS, ChildMatch, find, find_in_child

if TYPE_CHECKING:
    import regex

_MAX_NESTING = 60
_BREAKS = r"\n\r\u0085\u2028\u2029"
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_SHORTHANDS = {
    "d": "0-9",
    "w": "0-9A-Za-z_",
    "s": r"\t-\r\u0020",
    "h": r"\t\u0020\u00a0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": r"\n-\r\u0085\u2028\u2029",
}
_NAMED_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "A-Za-z",
    "Digit": "0-9",
    "Alnum": "0-9A-Za-z",
    "XDigit": "0-9A-Fa-f",
    "Space": _SHORTHANDS["s"],
    "Blank": r"\t\u0020",
    "ASCII": r"\u0000-\u007f",
    "L1": r"\u0000-\u00ff",
    "Cntrl": r"\u0000-\u001f\u007f",
    "Graph": r"\u0021-\u007e",
    "Print": r"\u0020-\u007e",
    "Punct": r"\u0021-\u002f\u003a-\u0040\u005b-\u0060\u007b-\u007e",
    "LD": r"\p{L}\p{Nd}",
    "javaLowerCase": r"\p{Lowercase}",
    "javaUpperCase": r"\p{Uppercase}",
    "javaLetter": r"\p{L}",
    "javaDigit": r"\p{Nd}",
    "javaLetterOrDigit": r"\p{L}\p{Nd}",
    "javaAlphabetic": r"\p{Alphabetic}",
    "javaSpaceChar": r"\p{Z}",
    "javaWhitespace": r"\t-\r\u001c-\u0020\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000",
}


class RegexError(HiveError):
    label = "PatternSyntaxException"


@dataclass(frozen=True)
class JavaRegex:
    """Groups keep Java's numbers in both translations."""

    source: str
    polars: str | None  # None if it takes backtracking
    python: str
    groups: int
    names: dict[str, int]
    matches_empty: bool
    literal: str | None  # the one text that it matches, if it is that simple
    doubtful: str | None  # a Polars pattern for the values on which `polars` may differ from Java
    repeats_empty: bool  # Java keeps a repeat's last, empty round, so `polars` tells only whether there is a match

    @cached_property
    def compiled(self) -> regex.Pattern[str]:
        import regex

        try:
            return regex.compile(self.python, regex.V1)
        except regex.error as error:
            problem = str(error).partition(" at position")[0]  # of the translation, so no help
            raise RegexError(f"Invalid regular expression '{self.source}': {problem}.") from None

    @cached_property
    def around_group(self) -> tuple[str, int, int] | None:
        """For plain text around its one group: a Polars pattern without a capture, and the length of each text."""
        plain = r"(?:[0-9A-Za-z]|\\U[0-9a-f]{8}|\\[Az])*"
        parts = re.fullmatch(rf"({plain})\((?!\?)(.*)\)({plain})", self.polars or "")
        if self.groups != 1 or not parts:
            return None
        before, body, after = parts.groups()
        if -1 in accumulate((char == "(") - (char == ")") for char in body):  # the group closes earlier
            return None
        lengths = [len(re.sub(r"\\U.{8}", ".", re.sub(r"\\[Az]", "", text))) for text in (before, after)]
        return f"{before}(?:{body}){after}", lengths[0], lengths[1]

    def search(self, text: str) -> regex.Match[str] | ChildMatch | None:
        try:  # the timeout goes by position, since a keyword would double the time of a short match
            return self.compiled.search(text, None, None, None, False, QUICK_SECONDS)
        except TimeoutError:
            return next(iter(find_in_child(self.compiled, "search", text)), None)

    def fullmatch(self, text: str) -> regex.Match[str] | ChildMatch | None:
        try:
            return self.compiled.fullmatch(text, None, None, None, False, QUICK_SECONDS)
        except TimeoutError:
            return next(iter(find_in_child(self.compiled, "fullmatch", text)), None)

    def find_all(self, text: str) -> Sequence[regex.Match[str] | ChildMatch]:
        """As repeated `Matcher.find`."""
        return find(self.compiled, "all_with_empty" if self.matches_empty else "all", text)

    def match_groups(self, lines: pl.Series) -> pl.DataFrame:
        """Match whole lines: one column for each group, all NULL where a line does not match."""
        names = [str(group) for group in range(1, self.groups + 1)]
        may_differ = self.repeats_empty or (self.doubtful and lines.str.contains(self.doubtful).any())
        if self.polars is not None and not may_differ:
            return lines.str.extract_groups(rf"\A(?:{self.polars})\z").struct.unnest()
        check, rows = current_check(), []
        for line in lines:
            check()
            match = None if line is None else self.fullmatch(line)
            rows.append(match.groups() if match else (None,) * self.groups)
        return pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")


@lru_cache(maxsize=4096)
def translate(pattern: str, flags: str = "") -> JavaRegex:
    """`flags` are the letters of an inline `(?is)`. Raises RegexError where Java would refuse the pattern."""
    parser = _Parser(pattern, flags)
    whole = parser.alternatives(0)
    if parser.position < len(parser.text):
        parser.fail("a ')' closes no group")
    return JavaRegex(
        source=pattern,
        polars=None if parser.backtracks or _too_large(whole.polars) else whole.polars,
        python=whole.python,
        groups=parser.groups,
        names=parser.names,
        matches_empty=whole.empty,
        literal=whole.literal or None,
        doubtful="|".join(sorted(parser.doubts)) or None,
        repeats_empty=parser.repeats_empty,
    )


def enclose(pattern: str) -> str:
    """Check a pattern, and return it as one group that a larger pattern can hold."""
    translate(pattern)
    # A last comment would swallow the parenthesis. A line break ends one, and after (?x) matches nothing.
    return f"(?:{_unquote(pattern)}" + ("(?x)\n)" if "#" in pattern else ")")


def _too_large(pattern: str) -> bool:
    """Polars unrolls counted repeats, and refuses a program that grows past its limit."""
    if not re.search(r"[0-9]\}", pattern):
        return False
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError:
        return True
    return False


def escape(text: str) -> str:
    """Spell a text so that either engine matches exactly it, inside or outside a character class."""
    return "".join(char if char.isascii() and char.isalnum() else f"\\U{ord(char):08x}" for char in text)


@dataclass(frozen=True)
class _Piece:
    polars: str
    python: str
    empty: bool = False  # it can match without consuming anything
    literal: str | None = None


def _both(text: str, empty: bool = False) -> _Piece:
    return _Piece(text, text, empty)


def _unquote(pattern: str) -> str:
    """Turn each \\Q...\\E into escaped characters."""

    def spell(match: re.Match[str]) -> str:
        return match[0] if match[1] is None else "".join(f"\\x{{{ord(char):x}}}" for char in match[1])

    return re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\.", spell, pattern)


class _Parser:
    def __init__(self, pattern: str, flags: str) -> None:
        self.source = pattern
        self.text = _unquote(pattern)
        self.position = 0
        self.flags = set(flags)
        self.groups = 0
        self.names: dict[str, int] = {}
        self.backtracks = False
        self.repeats_empty = False
        self.doubts: set[str] = set()

    def fail(self, problem: str) -> NoReturn:
        raise RegexError(f"Invalid regular expression '{self.source}': {problem}.")

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(pattern, re.DOTALL | re.ASCII).match(self.text, self.position):
            self.position = match.end()
        return match

    def peek(self) -> str:
        if "x" in self.flags:
            self.take(r"(?:\s|#[^\n]*)*")
        return self.text[self.position : self.position + 1]

    def alternatives(self, depth: int) -> _Piece:
        if depth > _MAX_NESTING:
            self.fail(f"groups nest more than {_MAX_NESTING} deep")
        branches = [self.sequence(depth)]
        while self.take(r"\|"):
            branches.append(self.sequence(depth))
        if len(branches) == 1:
            return branches[0]
        polars, python = "|".join(b.polars for b in branches), "|".join(b.python for b in branches)
        if all(branch.literal is None for branch in branches):
            # Polars would merge a start that all branches share, which changes the match of `.*a|.*b`.
            polars += r"|[a&&b]"
        return _Piece(polars, python, any(branch.empty for branch in branches))

    def sequence(self, depth: int) -> _Piece:
        pieces = []
        while self.peek() not in ("", "|", ")"):
            pieces.append(self.repeated(self.atom(depth)))
        literals = [piece.literal for piece in pieces if piece.literal is not None]
        return _Piece(
            "".join(piece.polars for piece in pieces),
            "".join(piece.python for piece in pieces),
            all(piece.empty for piece in pieces),
            "".join(literals) if len(literals) == len(pieces) else None,
        )

    def repeated(self, piece: _Piece) -> _Piece:
        while self.peek() and (match := self.take(r"([*+?]|\{(\d+)(?:,(\d*))?\})([?+]?)")):
            least, most = int(match[2] or match[1] == "+"), int(match[3] or 0)
            if match[3] and most < least:
                self.fail(f"the repeat {match[1]} counts down")
            self.backtracks |= match[4] == "+"
            self.repeats_empty |= piece.empty and match[1] != "?"
            piece = _Piece(f"(?:{piece.polars}){match[0]}", f"(?:{piece.python}){match[0]}", piece.empty or not least)
        return piece

    def atom(self, depth: int) -> _Piece:
        char = self.peek()
        self.position += 1
        breaks = r"\n" if "d" in self.flags else _BREAKS
        match char:
            case "(":
                return self.group(depth)
            case "[":
                return _both(self.folded(self.character_class(depth)))
            case ".":
                return _both("(?s:.)" if "s" in self.flags else f"[^{breaks}]")
            case "^" | "$" if "m" in self.flags:
                self.doubts.add(rf"[{breaks}]|\A\z")
                if char == "^":
                    return _Piece(r"\A", rf"(?<![^{breaks}])(?!\Z|(?<=\r)\n)", empty=True)
                return _Piece(r"\z", rf"(?![^{breaks}]|(?<=\r)\n)", empty=True)
            case "^":
                return _both(r"\A", empty=True)
            case "$":
                return self.end_of_last_line()
            case "*" | "+" | "?" | "{":
                self.fail(f"'{char}' repeats nothing; write \\\\{char} to match the character")
            case "\\":
                return self.escaped()
        return self.literal(char)

    def end_of_last_line(self) -> _Piece:
        self.doubts.add(rf"[{_BREAKS}]\z")
        python = r"(?=\n?\Z)" if "d" in self.flags else rf"(?=(?:\r\n|[{_BREAKS}])?\Z)(?!(?<=\r)\n)"
        return _Piece(r"\z", python, empty=True)

    def literal(self, char: str) -> _Piece:
        if "i" in self.flags:
            return _both(self.folded(f"[{self.span(char, char)}]"))
        return _Piece(escape(char), escape(char), literal=char)

    def folded(self, text: str) -> str:
        return f"(?i:{text})" if "i" in self.flags and self.flags & {"u", "U"} else text

    def span(self, first: str, last: str) -> str:
        """A range in a character class. Without (?u), Java ignores the case of ASCII letters only."""
        text = escape(first) if first == last else f"{escape(first)}-{escape(last)}"
        if "i" in self.flags:
            for low, high in ((max(first, "a"), min(last, "z")), (max(first, "A"), min(last, "Z"))):
                text += f"{low}-{high}".swapcase() if low <= high else ""
        return text

    def group(self, depth: int) -> _Piece:
        outer = set(self.flags)
        looks = False
        if match := self.take(r"\?([idmsuxU]*)(?:-([idmsuxU]*))?([:)])"):
            self.flags = (self.flags | set(match[1])) - set(match[2] or "")
            if match[3] == ")":
                return _both("", empty=True)
            opening = "(?:"
        elif match := self.take(r"\?(<?[=!]|>)"):
            self.backtracks, looks, opening = True, match[1] != ">", f"({match[0]}"
        else:
            self.groups += 1
            opening = "("
            if match := self.take(r"\?<([A-Za-z][A-Za-z0-9]*)>"):
                self.names[match[1]] = self.groups
        body = self.alternatives(depth + 1)
        if not self.take(r"\)"):
            self.fail("a '(' is never closed")
        self.flags = outer
        return _Piece(f"{opening}{body.polars})", f"{opening}{body.python})", body.empty or looks)

    def escaped(self) -> _Piece:
        if match := self.take(r"[AbB]"):
            return _both(f"\\{match[0]}", empty=True)
        if self.take("z"):
            return _Piece(r"\z", r"\Z", empty=True)
        if self.take("Z"):
            return self.end_of_last_line()
        if self.take("R"):
            return _both(rf"(?:\r\n|[{_SHORTHANDS['v']}])")
        if self.take("G"):
            self.backtracks = True
            return _both(r"\G", empty=True)
        if match := self.take(r"([1-9])|k<(\w+)>"):
            return self.back_reference(int(match[1]) if match[1] else self.names.get(match[2], 0))
        if members := self.named_class():
            return _both(members)
        return self.literal(self.escaped_character())

    def back_reference(self, group: int) -> _Piece:
        if not group:
            self.fail("\\k names no group")
        # A further digit belongs to the reference only while such a group exists.
        while (digit := self.peek()).isdecimal() and group * 10 + int(digit) <= self.groups:
            group, self.position = group * 10 + int(digit), self.position + 1
        self.backtracks = True
        reference = rf"(?{'i' if 'i' in self.flags else ''}:\g<{group}>)"
        return _both(reference if group <= self.groups else "(?!)", empty=True)

    def named_class(self) -> str | None:
        if match := self.take("[dwshvDWSHV]"):
            letter = match[0].lower()
            members = f"\\{letter}" if "U" in self.flags and letter in "dws" else _SHORTHANDS[letter]
        elif match := self.take(r"[pP](?:\{([\w=\- ]+)\}|([A-Z]))"):
            name = match[1] or match[2]
            if name not in _NAMED_CLASSES and not re.fullmatch("(Is)?([LNPZ]|L[lu]|Nd)", name):
                self.backtracks = True  # Polars knows no blocks, and spells other properties its own way
            members = _NAMED_CLASSES.get(name) or f"\\p{{{name.removeprefix('Is')}}}"
        else:
            return None
        return f"[^{members}]" if match[0][0].isupper() else f"[{members}]"

    def escaped_character(self) -> str:
        if match := self.take(r"u(?i:(d[89ab][0-9a-f]{2})\\u(d[c-f][0-9a-f]{2}))"):
            return bytes.fromhex(match[1] + match[2]).decode("utf-16-be")
        if match := self.take(r"x([0-9a-fA-F]{2})|x\{0*((?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4})\}|u([0-9a-fA-F]{4})"):
            code = int(match[1] or match[2] or match[3], 16)
            self.backtracks |= 0xD800 <= code <= 0xDFFF  # Polars refuses half a surrogate pair
            return chr(code)
        if match := self.take(r"0([0-3][0-7]{2}|[0-7]{1,2})"):
            return chr(int(match[1], 8))
        if match := self.take(r"c(.)"):
            return chr(ord(match[1]) ^ 64)
        if not (match := self.take(r"[tnrfae]|[^0-9A-Za-z]")):
            self.fail(f"'\\{self.peek()}' is not an escape sequence")
        return _CONTROLS.get(match[0], match[0])

    def character_class(self, depth: int) -> str:
        if depth > _MAX_NESTING:
            self.fail(f"character classes nest more than {_MAX_NESTING} deep")
        negation = "^" if self.take(r"\^") else ""
        operands = [""]
        while not (any(operands) and self.peek() and self.take(r"\]")):
            if not self.peek():
                self.fail("a '[' is never closed")
            if self.take("&&"):
                operands.append("")
            elif self.take(r"\["):
                operands[-1] += self.character_class(depth + 1)
            elif self.take(r"\\(?=[dwshvpDWSHVP])"):
                operands[-1] += self.named_class() or self.fail("\\p needs a name in braces")
            else:
                first = last = self.class_character()
                if self.take(r"-(?=[^\]\[])"):
                    last = self.class_character()
                if last < first:
                    self.fail(f"the range {first}-{last} runs backwards")
                operands[-1] += self.span(first, last)
        members = operands[0] if len(operands) == 1 else "&&".join(f"[{operand}]" for operand in operands if operand)
        return f"[{negation}{members}]"

    def class_character(self) -> str:
        if self.take(r"\\"):
            return self.escaped_character()
        self.position += 1
        return self.text[self.position - 1]
