"""Functions of text. Positions count from 0."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.values.batches import over_batches, over_distinct
from formats.values.floats import BLANKS
from formats.values.java_regex import enclose, escape, translate
from planner.errors import SemanticError
from planner.functions import call
from planner.functions.text.regexes import split_text
from planner.pig.functions.collections import bag_of
from planner.pig.functions.registry import builtin, constant_of
from planner.pig.values import operators
from planner.pig.values.casts import implicit
from planner.pig.values.types import BOOLEAN, BYTEARRAY, CHARARRAY, INT, OPEN, REST, UNTYPED, Slot
from planner.pig.values.value import Value, constant, hive, only_if, pack, polars
from planner.plan.expressions import Literal


def _as_in_hive(name: str) -> None:
    builtin(name, CHARARRAY)(lambda text: hive(name.lower(), CHARARRAY, text))


def _in_polars(name: str, body: Callable[[pl.Expr], pl.Expr]) -> None:
    builtin(name, CHARARRAY)(lambda text: polars(name, CHARARRAY, body, text))


for _name in ("LOWER", "UPPER", "LTRIM", "RTRIM"):
    _as_in_hive(_name)
_in_polars("TRIM", lambda text: text.str.strip_chars(BLANKS))
_in_polars("LCFIRST", lambda text: text.str.head(1).str.to_lowercase() + text.str.slice(1))
_in_polars("UCFIRST", lambda text: text.str.head(1).str.to_uppercase() + text.str.slice(1))


@builtin("CONCAT")
def concat(first: Value, second: Value, *more: Value) -> Value:
    parts = (first, second, *more)
    kind = BYTEARRAY if all(part.type in UNTYPED for part in parts) else CHARARRAY
    return hive("concat", kind, *(implicit(part, CHARARRAY, "An argument of CONCAT") for part in parts))


@builtin("STARTSWITH", CHARARRAY, CHARARRAY)
def starts_with(text: Value, start: Value) -> Value:
    return polars("STARTSWITH", BOOLEAN, lambda a, b: a.str.starts_with(b), text, start)


@builtin("ENDSWITH", CHARARRAY, CHARARRAY)
def ends_with(text: Value, end: Value) -> Value:
    return polars("ENDSWITH", BOOLEAN, lambda a, b: a.str.ends_with(b), text, end)


@builtin("EqualsIgnoreCase", CHARARRAY, CHARARRAY)
def equals_ignoring_case(first: Value, second: Value) -> Value:
    return hive("=", BOOLEAN, hive("lower", CHARARRAY, first), hive("lower", CHARARRAY, second))


@builtin("SUBSTRING", CHARARRAY, INT, INT)
def substring(text: Value, start: Value, end: Value) -> Value:
    def part(whole: pl.Expr, first: pl.Expr, last: pl.Expr) -> pl.Expr:
        fits = (first >= 0) & (first <= last) & (first <= whole.str.len_chars())
        return pl.when(fits).then(whole).str.slice(first, (last.cast(pl.Int64) - first).clip(0))

    return polars("SUBSTRING", CHARARRAY, part, text, start, end)


@builtin("INDEXOF", CHARARRAY, CHARARRAY, INT)
def index_of(text: Value, part: Value, start: Value | None = None) -> Value:
    zero, one = constant(0, INT), constant(1, INT)
    first = hive("+", INT, hive("greatest", INT, start or zero, zero), one)
    found = hive("-", INT, hive("locate", INT, part, text, first), one)
    return Value(only_if(call("isnotnull", first.expr), found.expr), INT)


@builtin("LAST_INDEX_OF", CHARARRAY, CHARARRAY)
def last_index_of(text: Value, part: Value) -> Value:
    from_end = hive("instr", INT, hive("reverse", CHARARRAY, text), hive("reverse", CHARARRAY, part))

    def place(whole: pl.Expr, sought: pl.Expr, found: pl.Expr) -> pl.Expr:
        start = whole.str.len_chars().cast(pl.Int32) - sought.str.len_chars().cast(pl.Int32) - found + 1
        return pl.when(found == 0).then(pl.lit(-1, pl.Int32)).otherwise(start)

    return polars("LAST_INDEX_OF", INT, place, text, part, from_end)


def _checked(regex: Value) -> Value:
    """Refuse a bad constant before anything runs."""
    if isinstance(regex.expr, Literal) and regex.expr.value:
        translate(regex.expr.value)
    return regex


@builtin("REPLACE", CHARARRAY, CHARARRAY, CHARARRAY)
def replace(text: Value, regex: Value, replacement: Value) -> Value:
    return hive("regexp_replace", CHARARRAY, text, _checked(regex), replacement)


@builtin("SPRINTF", CHARARRAY)
def sprintf(format: Value, *values: Value) -> Value:
    printed = call("printf", format.expr, *(operators.comparable(value).expr for value in values))
    present = call("and", *(call("isnotnull", value.expr) for value in values))
    return Value(only_if(present, printed), CHARARRAY)


@builtin("REGEX_EXTRACT", CHARARRAY, CHARARRAY, INT)
def regex_extract(text: Value, regex: Value, group: Value, *, options: Sequence[str] = ("false",)) -> Value:
    regex = operators.anchored(regex) if options[0].lower() == "true" else _checked(regex)
    pattern, number = (each.expr.value if isinstance(each.expr, Literal) else None for each in (regex, group))
    if pattern and number and number > translate(pattern).groups:
        return constant(None, CHARARRAY)
    return Value(
        only_if(call("rlike", text.expr, regex.expr), call("regexp_extract", text.expr, regex.expr, group.expr)),
        CHARARRAY,
    )


@builtin("REGEX_EXTRACT_ALL", CHARARRAY, CHARARRAY)
def regex_extract_all(text: Value, regex: Value, *, options: Sequence[str] = ("true",)) -> Value:
    pattern = constant_of(regex, "The pattern of REGEX_EXTRACT_ALL")
    if not translate(pattern).groups:
        raise SemanticError(f"The pattern of REGEX_EXTRACT_ALL has no groups: '{pattern}'.")
    around = "" if options[0].lower() == "true" else "(?s:.*?)"
    # A last, empty group shows whether a line matched.
    matched = translate(f"{around}{enclose(pattern)}{around}()")

    def groups(lines: pl.Series) -> pl.Series:
        *found, whole = (frame := matched.match_groups(lines)).columns
        return frame.select(pl.when(pl.col(whole).is_not_null()).then(pl.struct(f0=pl.list(found)))).to_series()

    return polars("REGEX_EXTRACT_ALL", OPEN, lambda lines: over_batches(groups, [lines], OPEN.hive.dtype), text)


@builtin("REGEX_SEARCH", CHARARRAY, CHARARRAY)
def regex_search(text: Value, regex: Value) -> Value:
    compiled = translate(constant_of(regex, "The pattern of REGEX_SEARCH"))
    if compiled.groups != 1:
        raise SemanticError("The pattern of REGEX_SEARCH must have one group.")

    def found(line: str) -> list[str] | None:
        return [match[1] for match in compiled.find_all(line)] or None

    matches = polars("REGEX_SEARCH", REST, lambda lines: over_distinct(found, [lines], REST.hive.dtype), text)
    return bag_of(matches, Slot("match", CHARARRAY))


@builtin("TOKENIZE", CHARARRAY, CHARARRAY)
def tokenize(text: Value, delimiters: Value | None = None) -> Value:
    characters = ' ",()*' if delimiters is None else constant_of(delimiters, "The delimiters of TOKENIZE")

    def tokens(lines: pl.Expr) -> pl.Expr:
        if len(characters) > 1:
            lines = lines.str.replace_all(f"[{escape(characters[1:])}]", characters[0].replace("$", "$$"))
        return lines.str.split(characters[:1] or "\n").list.eval(pl.element().filter(pl.element() != ""))

    bag = bag_of(polars("TOKENIZE", REST, tokens, text), Slot("token", CHARARRAY), "tuple_of_tokens")
    return bag.named(f"bag_of_tokenTuples_from_{text.name or 'null'}")


def _pieces(text: Value, regex: Value | None, limit: Value | None) -> Value:
    """As Java's split: without a limit, empty pieces at the end are dropped."""
    regex = _checked(regex or constant(r"\s", CHARARRAY))
    most = 0 if limit is None else constant_of(limit, "The limit of a split")
    if most > 0:

        def limited(*args: pl.Expr) -> pl.Expr:
            return over_distinct(lambda line, pattern: split_text(line, pattern, most), args, REST.hive.dtype)

        return polars("STRSPLIT", REST, limited, text, regex)
    pieces = hive("split", REST, text, regex)

    def trimmed(parts: pl.Expr) -> pl.Expr:
        filled = (pl.element() != "").cum_sum(reverse=True) > 0
        return pl.when(parts.list.len() == 1).then(parts).otherwise(parts.list.eval(pl.element().filter(filled)))

    return pieces if most < 0 else polars("STRSPLIT", REST, trimmed, pieces)


@builtin("STRSPLIT", CHARARRAY, CHARARRAY, INT)
def split(text: Value, regex: Value | None = None, limit: Value | None = None) -> Value:
    pieces = _pieces(text, regex, limit)
    return Value(only_if(call("isnotnull", pieces.expr), pack([pieces]).expr), OPEN)


@builtin("STRSPLITTOBAG", CHARARRAY, CHARARRAY, INT)
def split_to_bag(text: Value, regex: Value | None = None, limit: Value | None = None) -> Value:
    return bag_of(_pieces(text, regex, limit), Slot(None, CHARARRAY))
