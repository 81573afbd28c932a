"""get_json_object and json_tuple.

`json_paths` states the whole behaviour, in Python. Two quicker ways come before it: `json_shapes` for documents that
are alike, then regular expressions for any valid document of modest depth and a plain path to a plain value.
"""

from collections.abc import Sequence

import polars as pl

from formats.types import STRING
from formats.values.batches import interleave, interleave_all, over_distinct, several_texts
from formats.values.java_regex import escape
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, TableRows, table
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.json_paths import Path, follow, parse_path
from planner.functions.text.json_shapes import BARE, PLAIN_BARE, PLAIN_STRING, shape_of
from planner.functions.text.tuples import one_row
from planner.plan.expressions import Expr, Literal

_DEPTH = 4  # each level makes the expression that validates a document several times larger
_LAST_SUBSCRIPT = 16
_FEW_ROWS = 2000  # Python reads these sooner than the expressions compile
_MOST_SHAPES = 16  # tried in a batch
_MISS = 4  # a sample that has few like it counts for so many tries
_BLANKS = " \t\r\n"
_SPACE = f"[{_BLANKS}]*"
_SCALAR = rf'"(?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{{4}})*"|{BARE}|null'
# Values that print as they are written, with the character that ends each.
_ELEMENT = f"(?:{PLAIN_STRING}|{PLAIN_BARE}|null)"
_PLAIN = rf'\A(?:"[^"\\]*"|(?:{PLAIN_BARE}|null|\[(?:{_ELEMENT}(?:,{_ELEMENT})*)?\])[,\]}}{_BLANKS}])'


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


def _flat(steps: Path) -> list[str | int] | None:
    flat = [part for step in steps for part in ([step] if isinstance(step, str) else step)]
    usable = [part for part in flat if part is not None and (isinstance(part, str) or part <= _LAST_SUBSCRIPT)]
    return usable if flat and all(steps) and usable == flat else None


def _in_python(documents: pl.Series, paths: Sequence[Path]) -> dict[Path, pl.Series]:
    """Takes each distinct document once, and all its paths while the parser remembers it."""
    if not paths:
        return {}
    names = [str(place) for place in range(len(paths))]
    rows = [(text, *(follow(text, path) for path in paths)) for text in documents.drop_nulls().unique()]
    results = pl.DataFrame(rows, schema=dict.fromkeys(["text", *names], pl.String), orient="row")
    found = documents.to_frame("text").join(results, on="text", how="left", maintain_order="left")
    return dict(zip(paths, found[names], strict=True))


def _read_any_shape(documents: pl.Series, paths: Sequence[Path]) -> dict[Path, pl.Series]:
    flats = {path: flat for path in paths if len(documents) >= _FEW_ROWS and (flat := _flat(path))}
    found = _in_python(documents, [path for path in paths if path not in flats])
    if not flats:
        return found
    stripped = documents.str.strip_chars_start(_BLANKS)
    invalid = ~stripped.str.contains(rf"\A(?:{_valid(2)})")
    if invalid.sum() >= _FEW_ROWS:  # only then is the large expression worth compiling
        invalid = ~stripped.str.contains(rf"\A(?:{_valid(_DEPTH)})")
    for path, flat in flats.items():
        rest, unusual = stripped, invalid
        for step in flat:
            if isinstance(step, str):
                unusual = unusual | rest.str.starts_with("[")  # a key of an array collects from all its elements
            rest = rest.str.replace(rf"\A(?:{_before(step)}|(?s:.*))", "")
        token = rest.str.extract(_PLAIN, 0).str.head(-1)
        rare = (unusual | (token.is_null() & (rest != ""))).fill_null(False)
        usual = token.filter(~rare).replace("null", None).str.strip_prefix('"')
        found[path] = interleave(~rare, usual, _in_python(documents.filter(rare), [path])[path])
    return found


def _read(documents: pl.Series, paths: Sequence[Path], tries: int = _MOST_SHAPES) -> dict[Path, pl.Series]:
    if len(documents) < _FEW_ROWS or tries <= 0:
        return _read_any_shape(documents, paths)
    shape = shape_of(documents[len(documents) * tries // (_MOST_SHAPES + 1)] or "", paths)
    if shape is None or not shape.results:
        return _read(documents, paths, tries - _MISS)
    fits = documents.str.contains(shape.pattern).fill_null(False)
    if fits.sum() * _MOST_SHAPES < len(documents):
        return _read(documents, paths, tries - _MISS)
    alike = documents.filter(fits)
    found = shape.read(alike) | _read_any_shape(alike, [path for path in paths if path not in shape.results])
    others = _read(documents.filter(~fits), paths, tries - 1)
    whole = interleave_all(fits, [found[path] for path in paths], [others[path] for path in paths])
    return dict(zip(paths, whole, strict=True))


def _find(document: pl.Expr, paths: Sequence[Path | None]) -> pl.Expr:
    """A struct of the values at these paths. None is a path that finds nothing."""

    def read(documents: pl.Series) -> list[pl.Series]:
        found = _read(documents, list({path for path in paths if path is not None}))
        return [documents.clear(len(documents)) if path is None else found[path] for path in paths]

    return several_texts(read, document.cast(pl.String), len(paths))


def _at_paths(document: pl.Expr, calls: Sequence[tuple[str]]) -> pl.Expr:
    return _find(document, [parse_path(path) for (path,) in calls])


def _get(document: str, path: str) -> str | None:
    steps = parse_path(path)
    return None if steps is None else follow(document, steps)


@scalar("get_json_object", STRING, maybe_constant(STRING), returns=STRING, in_python=True, together=_at_paths)
def get_json_object(document: pl.Expr, path: str | pl.Expr) -> pl.Expr:
    """get_json_object(json, path) - The value at a path, as text. NULL if there is none or the JSON is invalid.

    In a path, $ is the document, .key a member, [n] an element and [*] every element.
    > get_json_object('{"a": [{"b": 1}, {"b": 2}]}', '$.a[1].b')
    2
    """
    if not isinstance(path, str):
        return over_distinct(_get, [document, path], pl.String())
    return _at_paths(document, [(path,)]).struct[0]


@scalar("json_member", STRING, maybe_constant(STRING), returns=STRING, in_python=True)
def _json_member(document: pl.Expr, key: str | pl.Expr) -> pl.Expr:
    if isinstance(key, str):
        return _find(document, [(key,)]).struct[0]
    return over_distinct(lambda document, key: follow(document, (key,)), [document, key], pl.String())


def _member(document: Expr, key: Expr) -> Expr:
    """A key that a path can spell shares its reading of the document with any get_json_object."""
    if isinstance(key, Literal) and isinstance(key.value, str) and parse_path(f"$.{key.value}") == (key.value,):
        return call("get_json_object", document, Literal(f"$.{key.value}", STRING))
    return call("json_member", document, key)


@table("json_tuple", arity=(2, None))
def json_tuple(args: Args, context: FunctionContext) -> TableRows:
    """json_tuple(json, key, ...) - One row with a column for each of these keys of a JSON object.

    > json_tuple('{"a": [1, 2]}', 'a')
    [1,2]
    """
    return one_row("json_tuple", _member, args)
