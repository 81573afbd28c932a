"""The parts of a URL, as java.net.URL reads it."""

from collections.abc import Sequence
from functools import cached_property, partial

import polars as pl

from formats.types import STRING
from formats.values.batches import interleave_all, several_texts
from formats.values.floats import BLANKS
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, TableRows, table
from planner.functions.signatures import maybe_constant, optional, scalar
from planner.functions.text.parameters import for_each_option, options_vary
from planner.functions.text.regexes import regexp_extract, rlike
from planner.functions.text.tuples import one_row

_SCHEME = r"\A(?i:url:)?[A-Za-z]+:"
_AUTHORITY = r"(?:[^/?#@]*@)?(?:\[[\w:.%]+\]|[^\[:/?#@][^:/?#@]*)?(?::\+?[0-9]{0,9})?|[^/?#]*@[^/?#]*@[^/?#]*"
# Java takes only the protocols that it has a handler for.
_VALID = rf"\A(?i:(?:url:)?(?:https?|ftp|file|mailto|netdoc|jar)):(?://(?:{_AUTHORITY})(?:[/?#]|\z)|/?(?:[^/]|\z))"
# What comes before each part, and the part. Two passes without a capture are three times faster than one with.
_PARTS = {
    "PROTOCOL": (r"\A(?i:url:)?", "[A-Za-z]+"),
    "AUTHORITY": (f"{_SCHEME}//", "[^/?#]*"),
    "HOST": (f"{_SCHEME}//(?:[^/?#@]*@(?:[^/?#]*@(?s:.*))?)?", r"(?:\[[^\]]*\]|[^:/?#]*)"),
    "PATH": (f"{_SCHEME}(?://[^/?#]*)?", "[^?#]*"),
    "FILE": (f"{_SCHEME}(?://[^/?#]*)?", "[^#]*"),
    "QUERY": (r"\A[^?#]*\?", "[^#]*"),
    "REF": (r"\A[^#]*#", "(?s:.*)"),
}

# A start after which any text is valid. Cutting at marks takes such a URL apart, unless it ends in a blank.
_USUAL = r"\Ahttps?://[A-Za-z0-9._-]+(?::[0-9]{1,9})?(?:[/?#]|\z)"
_LONGEST = 2**32 - 1
_FEW_ROWS = 1000


def _part(url: pl.Expr, part: str, key: str | None = None) -> pl.Expr:
    url = url.str.strip_chars(BLANKS)
    if part == "USERINFO" and key is None:
        return _part(url, "AUTHORITY").str.extract(r"\A([^@]*)@[^@]*\z")
    if part not in _PARTS or (key is not None and part != "QUERY"):
        return pl.lit(None, pl.String)
    before, wanted = _PARTS[part]
    found = url.str.extract(before + wanted, 0).str.replace(before, "")
    if part == "PROTOCOL":
        found = found.str.to_lowercase()
    elif part == "HOST":
        found = found.fill_null("")
    elif key is not None:
        pattern = f"(&|^){key}=([^&]*)"  # Hive reads the key as a regular expression
        found = pl.when(rlike(found, pattern)).then(regexp_extract(found, pattern, 2))
    return pl.when(url.str.contains(_VALID)).then(found)


class _UsualUrls:
    """Works on bytes, which Polars searches and slices several times faster than characters."""

    def __init__(self, urls: pl.Series) -> None:
        self._urls = urls.cast(pl.Binary)
        self._unmarked = _before(self._urls, b"#")

    @cached_property
    def _base(self) -> pl.Series:
        return _before(self._unmarked, b"?")

    @cached_property
    def _query(self) -> pl.Series:
        return _after(self._unmarked, b"?")

    @cached_property
    def _protocol(self) -> pl.Series:
        return _before(self._unmarked, b":")

    @cached_property
    def _past_protocol(self) -> pl.Series:
        return _after(self._base, b"://")

    @cached_property
    def _authority(self) -> pl.Series:
        return _before(self._past_protocol, b"/")

    def _value(self, key: bytes) -> pl.Series:
        first = self._query.bin.starts_with(key + b"=")
        later = self._query.bin.find(b"&" + key + b"=") + 1
        return _before(_from(self._query, pl.when(first).then(0).otherwise(later) + (len(key) + 1)), b"&")

    def part(self, part: str, key: str | None = None) -> pl.Series:
        match part, key:
            case "PROTOCOL", None:
                return self._protocol
            case "AUTHORITY", None:
                return self._authority
            case "HOST", None:
                return _before(self._authority, b":")
            case "PATH", None:
                return _from(self._past_protocol, pl.lit(self._authority).bin.size())
            case "FILE", None:
                return _from(_after(self._unmarked, b"://"), pl.lit(self._authority).bin.size())
            case "REF", None:
                return _after(self._urls, b"#")
            case "QUERY", None:
                return self._query
            case "QUERY", str():
                return self._value(key.encode())
        return self._urls.clear(len(self._urls))


def _before(texts: pl.Series, mark: bytes) -> pl.Series:
    """What comes before the first mark, or all where there is none."""
    places = texts.bin.find(mark)
    if places.null_count() == len(places):
        return texts
    return pl.select(pl.lit(texts).bin.head(pl.lit(places).fill_null(_LONGEST))).to_series()


def _after(texts: pl.Series, mark: bytes) -> pl.Series:
    """What comes after the first mark, or NULL where there is none."""
    return _from(texts, pl.lit(texts).bin.find(mark) + len(mark))


def _from(texts: pl.Series, start: pl.Expr) -> pl.Series:
    return pl.select(pl.lit(texts).bin.slice(start)).to_series()


def _parts(url: pl.Expr, calls: Sequence[tuple[str, ...]]) -> pl.Expr:
    """A struct with a field for each part, or part and key."""
    plain_keys = all(key.isascii() and key.replace("-", "_").isidentifier() for _, *keys in calls for key in keys)

    def read_any(urls: pl.Series) -> list[pl.Series]:
        if urls.null_count() == len(urls):
            return [urls] * len(calls)
        parts = {str(place): _part(pl.col("url"), *each) for place, each in enumerate(calls)}
        return urls.to_frame("url").with_columns(**parts).drop("url").get_columns()

    def read(urls: pl.Series) -> Sequence[pl.Series]:
        if len(urls) < _FEW_ROWS or not plain_keys:
            return read_any(urls)
        last = urls.cast(pl.Binary).bin.get(-1, null_on_oob=True)
        is_usual = (urls.str.contains(_USUAL) & (last > ord(max(BLANKS)))).fill_null(False)
        usual, others = _UsualUrls(urls.filter(is_usual)), read_any(urls.filter(~is_usual))
        return interleave_all(is_usual, [usual.part(*each).cast(pl.String) for each in calls], others)

    return several_texts(read, url, len(calls))


@scalar(
    "parse_url",
    STRING,
    maybe_constant(STRING),
    optional(maybe_constant(STRING)),
    returns=STRING,
    in_python=options_vary,
    together=_parts,
    java_class="org.apache.hadoop.hive.ql.udf.UDFParseUrl",
)
def parse_url(url: pl.Expr, *options: str | pl.Expr) -> pl.Expr:
    """parse_url(url, part[, key]) - One part of a URL, or NULL if the URL is malformed or lacks that part.

    The part is PROTOCOL, AUTHORITY, USERINFO, HOST, PATH, QUERY, FILE (the path and query) or REF (what follows #).
    With QUERY and a key, the result is that parameter's value, not decoded.
    > parse_url('https://example.org/shop/list?page=2', 'PATH')
    /shop/list
    > parse_url('https://example.org/shop/list?page=2', 'QUERY', 'page')
    2
    """
    return for_each_option(_part, [url], options, pl.String())


def _members(url: pl.Expr, calls: Sequence[tuple[str]]) -> pl.Expr:
    return _parts(url, [tuple(name.split(":", 1)) for (name,) in calls])


@scalar("url_member", STRING, maybe_constant(STRING), returns=STRING, in_python=options_vary, together=_members)
def _url_member(url: pl.Expr, name: str | pl.Expr) -> pl.Expr:
    return for_each_option(lambda url, name: _part(url, *name.split(":", 1)), [url], [name], pl.String())


@table("parse_url_tuple", arity=(2, None))
def parse_url_tuple(args: Args, context: FunctionContext) -> TableRows:
    """parse_url_tuple(url, part, ...) - One row with a column for each part, as in parse_url. 'QUERY:k' is one key.

    > parse_url_tuple('http://example.org/?k=1', 'QUERY:k')
    1
    """
    return one_row("parse_url_tuple", partial(call, "url_member"), args)
