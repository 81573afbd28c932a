"""The parts of a URL, as java.net.URL reads it."""

from collections.abc import Sequence
from functools import cached_property, partial

import polars as pl

from formats.types import STRING
from formats.values.batches import interleave, several_texts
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

# Plain ASCII in which each of ? and # has one meaning. Cutting at these characters takes such a URL apart.
_USUAL = r"\Ahttps?://[A-Za-z0-9._-]+(?::[0-9]{1,9})?(?:/[!-~&&[^?#]]*)?(?:\?[!-~&&[^?#]]*)?(?:#[!-~]*)?\z"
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
    def __init__(self, urls: pl.Series) -> None:
        self._unmarked, self._ref = _cut(urls, "#")

    @cached_property
    def _base_and_query(self) -> tuple[pl.Series, pl.Series]:
        return _cut(self._unmarked, "?")

    @cached_property
    def _protocol(self) -> pl.Series:
        return self._unmarked.str.head(5).str.strip_suffix(":")

    @cached_property
    def _authority(self) -> pl.Series:
        return self._base_and_query[0].str.split_exact("/", 2).struct.field("field_2")

    def _after_authority(self, urls: pl.Series) -> pl.Series:
        return urls.str.slice(pl.lit(self._protocol.str.len_bytes() + self._authority.str.len_bytes() + len("://")))

    def part(self, part: str, key: str | None = None) -> pl.Series:
        match part, key:
            case "PROTOCOL", None:
                return self._protocol
            case "AUTHORITY", None:
                return self._authority
            case "HOST", None:
                return _cut(self._authority, ":")[0]
            case "PATH", None:
                return self._after_authority(self._base_and_query[0])
            case "FILE", None:
                return self._after_authority(self._unmarked)
            case "REF", None:
                return self._ref
            case "QUERY", None:
                return self._base_and_query[1]
            case "QUERY", str():
                return (
                    self._base_and_query[1]
                    .str.extract(rf"(?:\A|&){key}=[^&]*", 0)
                    .str.strip_prefix("&")
                    .str.slice(len(key) + 1)
                )
        return self._ref.clear(len(self._ref))


def _cut(texts: pl.Series, mark: str) -> tuple[pl.Series, pl.Series]:
    """What comes before the first mark, and after it."""
    if not texts.str.contains(mark, literal=True).any():
        return texts, texts.clear(len(texts))
    before, after = texts.str.splitn(mark, 2).struct.unnest()
    return before, after


def _parts(url: pl.Expr, calls: Sequence[tuple[str, ...]]) -> pl.Expr:
    """A struct with a field for each part, or part and key."""
    plain_keys = all(key.isascii() and key.replace("-", "_").isidentifier() for _, *keys in calls for key in keys)

    def read_any(urls: pl.Series) -> list[pl.Series]:
        if urls.null_count() == len(urls):
            return [urls] * len(calls)
        parts = {str(place): _part(pl.col("url"), *each) for place, each in enumerate(calls)}
        return urls.to_frame("url").with_columns(**parts).drop("url").get_columns()

    def read(urls: pl.Series) -> list[pl.Series]:
        if len(urls) < _FEW_ROWS or not plain_keys:
            return read_any(urls)
        is_usual = urls.str.contains(_USUAL).fill_null(False)
        usual, others = _UsualUrls(urls.filter(is_usual)), read_any(urls.filter(~is_usual))
        return [interleave(is_usual, usual.part(*each), other) for each, other in zip(calls, others, strict=True)]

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
    """parse_url(url, partToExtract[, key]) - extracts a part from a URL

    Parts: HOST, PATH, QUERY, REF, PROTOCOL, AUTHORITY, FILE, USERINFO
    key specifies which query to extract
    Example:
      > SELECT parse_url('http://facebook.com/path/p1.php?query=1', 'HOST') FROM src LIMIT 1;
      'facebook.com'
      > SELECT parse_url('http://facebook.com/path/p1.php?query=1', 'QUERY') FROM src LIMIT 1;
      'query=1'
      > SELECT parse_url('http://facebook.com/path/p1.php?query=1', 'QUERY', 'query') FROM src LIMIT 1;
      '1'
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
