"""Finding and replacing plain text."""

from pathlib import Path

import polars as pl

from formats.errors import FileError
from formats.types import BOOLEAN, INT, STRING, VOID, HiveType, Primitive, is_complex
from formats.values.utf8 import decode
from planner.errors import SemanticError
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import constant, loose, scalar
from planner.functions.text.parameters import AS_TEXT, TEXT, broadcasting
from planner.plan.expressions import Expr, Literal


def _text_before(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    """NULL where the part does not occur."""
    before = pl.when(part == "").then(part).otherwise(text.str.splitn(part, 2).struct[0])
    return pl.when(text.str.contains(part, literal=True)).then(before)


def _offset(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    """In characters, where Polars counts bytes."""
    in_ascii = pl.when(text.str.len_bytes() == text.str.len_chars()).then(text.str.find(part, literal=True))
    return in_ascii.otherwise(_text_before(text, part).str.len_chars())


def _position(found: pl.Expr, *args: pl.Expr) -> pl.Expr:
    return pl.when(*[arg.is_not_null() for arg in args]).then(found.fill_null(0).cast(pl.Int32))


@scalar("instr", AS_TEXT, AS_TEXT, returns=INT)
def instr(text: pl.Expr, part: pl.Expr) -> pl.Expr:
    """instr(text, part) - The position at which part first occurs in text, or 0.

    > instr('warehouse', 'house')
    5
    """
    return _position(broadcasting(_offset, [text, part], pl.UInt32()) + 1, text, part)


@scalar("locate", AS_TEXT, AS_TEXT, returns=INT)
def locate(part: pl.Expr, text: pl.Expr) -> pl.Expr:
    """locate(part, text[, start]) - The position at which part first occurs in text, from start on, or 0.

    > locate('e', 'warehouse', 5)
    9
    """
    return instr(text, part)


@scalar("locate", AS_TEXT, AS_TEXT, loose(INT), returns=INT, strict=False)
def locate_from(part: pl.Expr, text: pl.Expr, start: pl.Expr) -> pl.Expr:
    skipped = start.cast(pl.Int64) - 1
    found = broadcasting(_offset, [text.str.slice(skipped), part], pl.UInt32()) + start
    in_range = skipped.is_between(0, text.str.len_bytes())
    return _position(pl.when(in_range).then(pl.when(part == "").then(1).otherwise(found)), text, part)


@scalar("find_in_set", STRING, STRING, returns=INT)
def find_in_set(item: pl.Expr, items: pl.Expr) -> pl.Expr:
    """find_in_set(item, list) - The position of item in a comma-separated list, or 0.

    > find_in_set('c', 'a,b,c')
    3
    """
    before = broadcasting(_text_before, ["," + items + ",", "," + item + ","], pl.String())
    place = before.str.count_matches(",", literal=True) + 1
    return _position(pl.when(~item.str.contains(",", literal=True)).then(place), item, items)


@generic("field", arity=(2, None))
def field(args: Args, context: FunctionContext) -> Expr:
    """field(value, choice, ...) - The position of the first choice that has the value and its type, or 0.

    > field('b', 'a', 'b')
    2
    """

    def kind(given: HiveType) -> object:
        return given if isinstance(given, Primitive) else type(given)

    value, *choices = args
    if any(is_complex(arg.type) for arg in args):
        raise SemanticError("Wrong arguments for field: it takes primitive types only.")
    branches: list[Expr] = []
    for place, choice in enumerate(choices, 1):
        if kind(choice.type) == kind(value.type) != VOID:
            branches += [call("=", value, choice), Literal(place, INT)]
    return call("when", *branches, Literal(0, INT)) if branches else Literal(0, INT)


@scalar("replace", STRING, STRING, STRING, returns=STRING)
def replace(text: pl.Expr, old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """replace(text, old, new) - Replaces every occurrence of old.

    > replace('a-b-c', '-', '+')
    a+b+c
    """
    args = [text, old.fill_null(""), new.fill_null("")]
    replaced = broadcasting(lambda text, *pair: text.str.replace_all(*pair, literal=True), args, pl.String())
    return pl.when(old.is_not_null(), new.is_not_null()).then(replaced)


@scalar("substring_index", TEXT, TEXT, INT, returns=STRING)
def substring_index(text: pl.Expr, delimiter: pl.Expr, count: pl.Expr) -> pl.Expr:
    """substring_index(text, delimiter, n) - The text before the nth delimiter, or after the nth from the end if n < 0.

    > substring_index('www.example.org', '.', 2)
    www.example
    """
    parts, wanted = text.str.split(delimiter), count.cast(pl.Int64).abs().fill_null(0)
    # Counting from the end, Hive drops only the first character of the delimiter that it stops at.
    ending = delimiter.str.slice(1) + parts.list.tail(wanted).list.join(delimiter)
    return (
        pl.when((text == "") | (text.is_not_null() & (delimiter == "")))
        .then(pl.lit(""))
        .when(count >= 0)
        .then(parts.list.head(wanted).list.join(delimiter))
        .when(count < 0)
        .then(pl.when(parts.list.len() <= wanted).then(text).otherwise(ending))
    )


@scalar("in_file", TEXT, constant(TEXT), returns=BOOLEAN)
def in_file(text: pl.Expr, path: str) -> pl.Expr:
    """in_file(text, path) - Whether the string is a whole line of a local file."""
    try:
        lines = pl.Series([decode(line) for line in Path(path).read_bytes().splitlines()], dtype=pl.String)
    except OSError as error:
        raise FileError(f"in_file cannot read {path}: {error.strerror}.") from None
    return text.is_in(lines.implode())
