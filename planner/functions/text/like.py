"""LIKE, in which % is any run of characters and _ is any one."""

import re

import polars as pl

from formats.types import BOOLEAN, STRING
from formats.values.java_regex import escape
from planner.errors import SemanticError
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, generic
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.parameters import TEXT
from planner.plan.expressions import Expr, Literal

# Hive hands all but the simplest patterns to Java, whose wildcard stops at a line break.
_ONE = r"[^\n\r\u0085\u2028\u2029]"


def _like_constant(text: pl.Expr, pattern: str) -> pl.Expr:
    tokens = re.findall(r"(?s)\\[%_]|.", pattern)
    open_start, open_end = tokens[:1] == ["%"], tokens[1:][-1:] == ["%"]
    middle = tokens[open_start : len(tokens) - open_end]
    if "%" in middle or "_" in middle:
        body = "".join({"%": f"{_ONE}*", "_": _ONE}.get(token) or escape(token[-1]) for token in tokens)
        exact = text.str.contains(rf"\A{body}\z")
        longest = max(re.split("[%_]", pattern.replace("\\", "%")), key=len)
        # A search for plain text is several times faster, and rules out most rows.
        return (
            pl.when(text.str.contains(longest, literal=True).not_()).then(False).otherwise(exact)
            if open_start
            else exact
        )
    plain = "".join(token[-1] for token in middle)
    if open_start:
        return text.str.contains(plain, literal=True) if open_end else text.str.ends_with(plain)
    return text.str.starts_with(plain) if open_end else text == plain


def _like_column(text: pl.Expr, pattern: pl.Expr) -> pl.Expr:
    quoted = pattern.str.escape_regex()
    body = quoted.str.replace_many([r"\\%", r"\\_", "%", "_"], ["%", "_", f"{_ONE}*", _ONE], leftmost=True)
    # Compiling a regular expression for each row is slow, so the patterns that need none go around it.
    simple = pattern.str.contains(r"\A%?(?:[^%_]|\\[%_])*%?\z")
    open_start, open_end = pattern.str.starts_with("%"), pattern.str.contains(r"[^\\]%\z")
    plain = pattern.str.strip_prefix("%")
    plain = pl.when(open_end).then(plain.str.head(-1)).otherwise(plain).str.replace_many([r"\%", r"\_"], ["%", "_"])
    return (
        pl.when(~simple)
        .then(text.str.contains(pl.when(~simple).then(r"\A" + body + r"\z")))
        .when(open_start & open_end)
        .then(text.str.contains(plain, literal=True))
        .when(open_start)
        .then(text.str.ends_with(plain))
        .when(open_end)
        .then(text.str.starts_with(plain))
        .otherwise(text == plain)
    )


@scalar("like", STRING, maybe_constant(STRING), returns=BOOLEAN)
def like(text: pl.Expr, pattern: str | pl.Expr) -> pl.Expr:
    r"""text LIKE pattern - Whether the whole string fits the pattern: % is any run of characters, _ is any one.

    Write \% and \_ for those characters themselves.
    > 'warehouse' LIKE 'w_re%'
    true
    """
    return _like_constant(text, pattern) if isinstance(pattern, str) else _like_column(text, pattern)


def _like_each(name: str, connective: str, args: Args) -> Expr:
    if any(TEXT.cost(arg.type) is None for arg in args):
        raise SemanticError(f"Wrong arguments for {name}: it takes strings only.")
    text, *patterns = args

    # Unlike AND and OR, one NULL pattern makes the whole answer NULL.
    known = call("and", *(call("isnotnull", pattern) for pattern in patterns))
    matches = call(connective, *(call("like", text, pattern) for pattern in patterns))
    return call("if", known, matches, Literal(None, BOOLEAN))


@generic("likeany", arity=(2, None))
def like_any(args: Args, context: FunctionContext) -> Expr:
    """text LIKE ANY (pattern, ...) - Whether the string fits at least one pattern. NULL if any pattern is.

    > 'abc' LIKE ANY ('x%', '%c')
    true
    """
    return _like_each("LIKE ANY", "or", args)


@generic("likeall", arity=(2, None))
def like_all(args: Args, context: FunctionContext) -> Expr:
    """text LIKE ALL (pattern, ...) - Whether the string fits every pattern. NULL if any pattern is.

    > 'abc' LIKE ALL ('x%', '%c')
    false
    """
    return _like_each("LIKE ALL", "and", args)
