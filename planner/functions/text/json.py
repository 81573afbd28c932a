"""get_json_object and json_tuple.

Regular expressions read the usual case several times faster than any parser at hand: a valid document of modest depth,
and a plain path to a plain value. `json_paths` states the whole behaviour, and takes every other row.
"""

from functools import partial

import polars as pl

from formats.types import STRING
from formats.values.batches import except_where, map_distinct, over_batches, over_distinct
from formats.values.java_regex import escape
from planner.functions.registry import Args, FunctionContext, TableRows, table
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.json_paths import Step, follow, parse_path
from planner.functions.text.tuples import one_row

_DEPTH = 4  # each level makes the expression that validates a document several times larger
_LAST_SUBSCRIPT = 16
_FEW_ROWS = 2000  # Python reads these sooner than the expressions compile
_BLANKS = " \t\r\n"
_SPACE = f"[{_BLANKS}]*"
_STRING = r'"(?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*"'
_SCALAR = rf"{_STRING}|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|null"
# Values that print as they are written. A double does if it has at most 15 digits and needs no exponent.
_FRACTION = r"(?:[1-9][0-9]{0,6}\.(?:0|[0-9]{0,7}[1-9])|0\.(?:0|0{0,2}[1-9](?:[0-9]{0,12}[1-9])?))"
_PLAIN = rf'\A(?:"[^"\\]*"|(?:0|-?[1-9][0-9]*|-?{_FRACTION}|true|false|null)[,\]}}{_BLANKS}])'


def _valid(depth: int) -> str:
    """An object or an array whose keys hold no escapes."""
    value = f"(?:{_SCALAR}|{_valid(depth - 1)}){_SPACE}" if depth > 1 else f"(?:{_SCALAR}){_SPACE}"
    member = rf'"[^"\\]*"{_SPACE}:{_SPACE}{value}'
    return rf"\{{{_SPACE}(?:{member}(?:,{_SPACE}{member})*)?\}}|\[{_SPACE}(?:{value}(?:,{_SPACE}{value})*)?\]"


def _token(depth: int, plain: str = r'[^"{}\[\]]') -> str:
    """In a valid document: one character, one string, or one whole object or array."""
    nested = rf"|[{{\[]{_token(depth - 1)}*[}}\]]" if depth > 1 else ""
    return rf'(?:{plain}|"(?:[^"\\]|\\(?s:.))*"{nested})'


def _before(step: str | int) -> str:
    """What lies between the start of an object or array and one of its values. Of two equal keys the last counts."""
    if isinstance(step, str):
        return rf'\{{{_token(_DEPTH)}*"{escape(step)}"{_SPACE}:{_SPACE}'
    element = _token(_DEPTH, plain=r'[^",{}\[\]]')
    return rf"\[(?:{element}+,){{{step}}}{_SPACE}"


def _flat(steps: tuple[Step, ...]) -> list[str | int] | None:
    flat = [part for step in steps for part in ([step] if isinstance(step, str) else step)]
    usable = [part for part in flat if part is not None and (isinstance(part, str) or part <= _LAST_SUBSCRIPT)]
    return usable if flat and usable == flat else None


def _find(document: pl.Expr, steps: tuple[Step, ...]) -> pl.Expr:
    def exact(rows: pl.Expr) -> pl.Expr:
        return over_distinct(partial(follow, steps=steps), [rows], pl.String())

    if (flat := _flat(steps)) is None:
        return exact(document)

    def read(documents: pl.Series) -> pl.Series:
        rest = documents.str.strip_chars_start(_BLANKS)
        unusual = ~rest.str.contains(rf"\A(?:{_valid(2)})")
        if unusual.any():  # only then is the large expression worth compiling
            unusual = ~rest.str.contains(rf"\A(?:{_valid(_DEPTH)})")
        for step in flat:
            if isinstance(step, str):
                unusual |= rest.str.starts_with("[")  # a key of an array collects from all its elements
            rest = rest.str.replace(rf"\A(?:{_before(step)}|(?s:.*))", "")
        token = rest.str.extract(_PLAIN, 0)
        found, text = pl.col("token"), pl.col("document")
        value = (
            pl.when(found.str.starts_with('"'))
            .then(found.str.slice(1))
            .when(~found.str.starts_with("null"))
            .then(found)
        )
        frame = pl.DataFrame(
            {"document": documents, "token": token, "rare": unusual | (token.is_null() & (rest != ""))}
        )
        return frame.select(except_where(pl.col("rare"), exact, [text], value.str.head(-1), pl.String())).to_series()

    def read_batch(documents: pl.Series) -> pl.Series:
        few = len(documents) < _FEW_ROWS
        return map_distinct(partial(follow, steps=steps), [documents], pl.String()) if few else read(documents)

    return over_batches(read_batch, [document], pl.String())


def _get(document: str, path: str) -> str | None:
    steps = parse_path(path)
    return None if steps is None else follow(document, steps)


@scalar("get_json_object", STRING, maybe_constant(STRING), returns=STRING, in_python=True)
def get_json_object(document: pl.Expr, path: str | pl.Expr) -> pl.Expr:
    """get_json_object(json, path) - The value at a path, as text. NULL if there is none or the JSON is invalid.

    In a path, $ is the document, .key a member, [n] an element and [*] every element.
    > get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[1].b')
    2
    """
    if not isinstance(path, str):
        return over_distinct(_get, [document, path], pl.String())
    steps = parse_path(path)
    return pl.lit(None, pl.String) if steps is None else _find(document, steps)


@scalar("json_member", STRING, maybe_constant(STRING), returns=STRING, in_python=True)
def _json_member(document: pl.Expr, key: str | pl.Expr) -> pl.Expr:
    if isinstance(key, str):
        return _find(document, (key,))
    return over_distinct(lambda document, key: follow(document, (key,)), [document, key], pl.String())


@table("json_tuple", arity=(2, None))
def json_tuple(args: Args, context: FunctionContext) -> TableRows:
    """json_tuple(json, key, ...) - One row with a column for each of these keys of a JSON object.

    > json_tuple('{"a": [1, 2]}', 'a')
    [1,2]
    """
    return one_row("json_tuple", "json_member", args)
