"""Functions of Java regular expressions. Each is stated in Python, and runs in Polars whenever that agrees."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from formats.errors import DataError
from formats.types import BOOLEAN, INT, STRING, ArrayType, MapType
from formats.values.batches import deferred, over_distinct
from formats.values.java_regex import JavaRegex, translate
from formats.values.maps import distinct_entries
from planner.functions.signatures import maybe_constant, optional, scalar
from planner.functions.text.parameters import AS_TEXT, TEXT, as_expr, options_vary
from planner.plan.expressions import Call, Literal

_STRINGS = ArrayType(STRING)
_STRING_MAP = MapType(STRING, STRING)


def _for_polars(pattern: str | pl.Expr | None, repeatedly: bool = False, only_tests: bool = False) -> JavaRegex | None:
    """The translation, if Polars can run it. Polars skips an empty match that follows another match; Java does not."""
    if not isinstance(pattern, str):
        return None
    regex = translate(pattern)
    differs = (repeatedly and regex.matches_empty) or (regex.repeats_empty and not only_tests)
    return None if regex.polars is None or differs else regex


def _leaves_polars(call: Call) -> bool:
    pattern = call.args[1]
    if options_vary(call) or not isinstance(pattern, Literal):
        return True
    removes = call.args[2:] == (Literal("", STRING),)
    repeatedly = call.name in ("split", "regexp_replace") and not removes
    return _for_polars(pattern.value, repeatedly, only_tests=call.name == "rlike") is None


def _in_python(exact: Callable[..., Any], args: Sequence[object], dtype: pl.DataType) -> pl.Expr:
    return over_distinct(exact, [as_expr(arg) for arg in args], dtype)


def _checked(
    fast: pl.Expr, regex: JavaRegex, exact: Callable[..., Any], args: Sequence[object], dtype: pl.DataType
) -> pl.Expr:
    """`fast`, except on the rare rows where the two engines may differ."""
    if regex.doubtful is None:
        return fast
    text = as_expr(args[0])
    doubtful = text.str.contains(regex.doubtful)
    return pl.when(doubtful).then(_in_python(exact, [pl.when(doubtful).then(text), *args[1:]], dtype)).otherwise(fast)


def _search(text: str, pattern: str) -> bool:
    return bool(pattern and translate(pattern).search(text))


@scalar("rlike", TEXT, maybe_constant(TEXT), returns=BOOLEAN, aliases=["regexp"], in_python=_leaves_polars)
def rlike(text: pl.Expr, pattern: str | pl.Expr) -> pl.Expr:
    """text RLIKE regex - Whether the Java regular expression matches anywhere in the string.

    > 'order 66' RLIKE '[0-9]+$'
    true
    """
    if (regex := _for_polars(pattern, only_tests=True)) and regex.polars:
        return _checked(text.str.contains(regex.polars), regex, _search, [text, pattern], pl.Boolean())
    return _in_python(_search, [text, pattern], pl.Boolean())


def _extract(text: str, pattern: str, group: int) -> str | None:
    regex = translate(pattern)
    match = regex.search(text)
    if match and not 0 <= group <= regex.groups:
        raise DataError(f"regexp_extract asks for group {group}, but '{pattern}' has groups 0 to {regex.groups}.")
    return match[group] if match else ""


@scalar(
    "regexp_extract",
    STRING,
    maybe_constant(STRING),
    optional(maybe_constant(INT), 1),
    returns=STRING,
    in_python=_leaves_polars,
)
def regexp_extract(text: pl.Expr, pattern: str | pl.Expr, group: int | pl.Expr) -> pl.Expr:
    """regexp_extract(text, regex[, group]) - A group, by default 1, of the first match, or '' if there is no match.

    > regexp_extract('100-200', '([0-9]+)-([0-9]+)', 2)
    200
    """
    regex = _for_polars(pattern)
    if not (regex and regex.polars and isinstance(group, int) and 0 <= group <= regex.groups):
        return _in_python(_extract, [text, pattern, group], pl.String())
    if group == 1 and regex.around_group:  # a capture would cost a third more
        whole, before, after = regex.around_group
        found = text.str.extract(whole, 0).str.slice(before)
        found = found.str.head(-after) if after else found
        found = pl.when(text.is_not_null()).then(found.fill_null(""))
        return _checked(found, regex, _extract, [text, pattern, group], pl.String())
    found = text.str.extract(regex.polars, group)
    # A group that takes no part in a match is NULL. Only the rows without a value need that second search.
    unmatched = ~pl.when(found.is_null()).then(text).str.contains(regex.polars)
    fast = pl.when(found.is_not_null()).then(found).when(unmatched).then(pl.lit(""))
    return _checked(fast, regex, _extract, [text, pattern, group], pl.String())


@lru_cache(maxsize=1024)
def _template(replacement: str, pattern: str) -> list[str | int] | None:
    """A replacement as plain texts and group numbers, or None if Java would refuse it at the first match."""
    regex = translate(pattern)
    parts: list[str | int] = []
    for match in re.finditer(r"(?s)\\(.)|\$\{(\w+)\}|\$([0-9]+)|([^$\\]+)|.", replacement):
        escaped, name, digits, plain = match.groups()
        if escaped or plain:
            parts.append(escaped or plain)
        elif name in regex.names:
            parts.append(regex.names[name])
        elif digits and int(digits[0]) <= regex.groups:
            used = max(size for size in range(1, min(len(digits), 9) + 1) if int(digits[:size]) <= regex.groups)
            parts += [int(digits[:used]), digits[used:]]
        else:
            return None
    return parts


def _replace(text: str, pattern: str, replacement: str) -> str:
    template = _template(replacement, pattern)
    pieces, position = [], 0
    for match in translate(pattern).find_all(text):
        if template is None:
            raise DataError(
                f"The replacement '{replacement}' of regexp_replace has a $ that names no group of '{pattern}', "
                "or ends in a backslash. Write \\\\$ for a dollar sign."
            )
        pieces.append(text[position : match.start()])
        pieces += [part if isinstance(part, str) else match[part] or "" for part in template]
        position = match.end()
    return "".join(pieces) + text[position:]


@scalar(
    "regexp_replace", STRING, maybe_constant(STRING), maybe_constant(STRING), returns=STRING, in_python=_leaves_polars
)
def regexp_replace(text: pl.Expr, pattern: str | pl.Expr, replacement: str | pl.Expr) -> pl.Expr:
    """regexp_replace(text, regex, replacement) - Replaces every match. In the replacement, $1 is the first group.

    > regexp_replace('100-200', '([0-9]+)', '<$1>')
    <100>-<200>
    """
    args = [text, pattern, replacement]
    regex = _for_polars(pattern, repeatedly=not isinstance(replacement, str) or replacement != "")
    template = _template(replacement, regex.source) if regex and isinstance(replacement, str) else None
    if not (regex and regex.polars) or template is None:
        return _in_python(_replace, args, pl.String())
    if regex.literal and all(isinstance(part, str) for part in template):
        return text.str.replace_all(regex.literal, "".join(map(str, template)), literal=True)
    spelt = "".join(part.replace("$", "$$") if isinstance(part, str) else f"${{{part}}}" for part in template)
    # The group keeps Polars from taking a pattern of plain letters, and with it the replacement, as literal text.
    return _checked(text.str.replace_all(f"(?:{regex.polars})", spelt), regex, _replace, args, pl.String())


def split_text(text: str, pattern: str, most: int | None = None) -> list[str]:
    pieces: list[str] = []
    position = 0
    for match in translate(pattern).find_all(text):
        if len(pieces) + 1 == most:
            break
        if match.end():  # an empty match at the very start makes no piece
            pieces.append(text[position : match.start()])
            position = match.end()
    return [*pieces, text[position:]]


@scalar("split", AS_TEXT, maybe_constant(AS_TEXT), returns=_STRINGS, in_python=_leaves_polars)
def split(text: pl.Expr, pattern: str | pl.Expr) -> pl.Expr:
    """split(text, regex) - The pieces between the matches, as an array. Empty pieces are kept.

    > split('a1b22c', '[0-9]+')
    ["a","b","c"]
    """
    regex = _for_polars(pattern, repeatedly=True)
    if isinstance(pattern, str) and not pattern:
        return text.str.split("").list.concat(pl.lit(""))
    if not (regex and regex.polars):
        return _in_python(split_text, [text, pattern], _STRINGS.dtype)
    if regex.literal:
        return text.str.split(regex.literal)
    return _checked(text.str.split(regex.polars, literal=False), regex, split_text, [text, pattern], _STRINGS.dtype)


def _to_map(text: str | None, between: str | None, within: str | None) -> list[dict[str, str | None]]:
    pairs = [] if text is None else split_text(text, "," if between is None else between)
    while text and pairs and not pairs[-1]:
        pairs.pop()
    halves = (split_text(pair, ":" if within is None else within, most=2) for pair in pairs)
    entries = {key: value[0] if value else None for key, *value in halves}
    return [{"key": key, "value": value} for key, value in entries.items()]


@scalar(
    "str_to_map",
    TEXT,
    optional(maybe_constant(STRING), ","),
    optional(maybe_constant(STRING), ":"),
    returns=_STRING_MAP,
    strict=False,
    in_python=options_vary,
)
def str_to_map(text: pl.Expr, between: str | pl.Expr | None, within: str | pl.Expr | None) -> pl.Expr:
    """str_to_map(text[, between[, within]]) - A map of strings. The regular expressions default to ',' and ':'.

    > str_to_map('a:1,b:2')
    {"a":"1","b":"2"}
    """

    def exact(rows: pl.Expr) -> pl.Expr:
        return over_distinct(_to_map, [rows, as_expr(between), as_expr(within)], _STRING_MAP.dtype, strict=False)

    text = text.cast(pl.String)
    outer, inner = _for_polars(between), _for_polars(within)
    # With a separator that can overlap itself, a run of them at the end is not what splitting finds there.
    if not (outer and outer.literal and len(set(outer.literal)) == len(outer.literal) and inner and inner.literal):
        return exact(text)
    halves = pl.element().str.splitn(inner.literal, 2).struct.rename_fields(["key", "value"])
    pairs = text.str.replace(rf"(?:{outer.polars})+\z", "")  # Java drops the empty pieces at the end
    entries = deferred(distinct_entries, [pairs.str.split(outer.literal).list.eval(halves)], _STRING_MAP.dtype)
    unusual = (pairs == "").fill_null(True)
    return pl.when(unusual).then(exact(pl.when(unusual).then(text))).otherwise(entries)
