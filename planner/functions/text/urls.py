"""The parts of a URL, as java.net.URL reads it."""

import polars as pl

from formats.types import STRING
from planner.functions.registry import Args, FunctionContext, TableRows, table
from planner.functions.signatures import maybe_constant, optional, scalar
from planner.functions.text.parameters import for_each_option, options_vary
from planner.functions.text.regexes import regexp_extract, rlike
from planner.functions.text.tuples import one_row

_CONTROLS = "".join(map(chr, range(33)))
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


def _part(url: pl.Expr, part: str, key: str | None = None) -> pl.Expr:
    url = url.str.strip_chars(_CONTROLS)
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


@scalar(
    "parse_url",
    STRING,
    maybe_constant(STRING),
    optional(maybe_constant(STRING)),
    returns=STRING,
    in_python=options_vary,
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


@scalar("url_member", STRING, maybe_constant(STRING), returns=STRING, in_python=options_vary)
def _url_member(url: pl.Expr, name: str | pl.Expr) -> pl.Expr:
    return for_each_option(lambda url, name: _part(url, *name.split(":", 1)), [url], [name], pl.String())


@table("parse_url_tuple", arity=(2, None))
def parse_url_tuple(args: Args, context: FunctionContext) -> TableRows:
    """parse_url_tuple(url, part, ...) - One row with a column for each part, as in parse_url. 'QUERY:k' is one key.

    > parse_url_tuple('http://example.org/?k=1', 'QUERY:k')
    1
    """
    return one_row("parse_url_tuple", "url_member", args)
