"""ngrams and context_ngrams. The counts are exact, where Hive prunes rare n-grams as it goes."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from formats.types import DOUBLE, INT, STRING, ArrayType, Field, StructType, is_text
from formats.values.batches import over_batches
from planner.errors import SemanticError, UnsupportedError
from planner.functions import primitive_aggregates as primitives
from planner.functions.aggregates.arguments import constant_at_least, constant_value
from planner.functions.calls import cast
from planner.functions.registry import Args, FunctionContext, aggregate
from planner.plan.expressions import AggregateCall, Call, Expr, Literal, ScalarFunction

_WORDS = ArrayType(STRING)
_SENTENCES = ArrayType(_WORDS)
_RESULT = ArrayType(StructType((Field("ngram", _WORDS), Field("estfrequency", DOUBLE))))
_MAX_WORDS = 1000


def _most_frequent(groups: pl.Series, limit: int, pattern: Sequence[str | None]) -> pl.Series:
    """Count, in each group's sentences, the words that fill the pattern's gaps."""
    frame = groups.rename("word").to_frame().with_row_index("group")
    sentences = frame.explode("word").with_row_index("sentence")
    word, sentence = pl.col("word"), pl.col("sentence")
    fixed = [word.shift(-place) == wanted for place, wanted in enumerate(pattern) if wanted is not None]
    found = (
        sentences.explode("word", empty_as_null=False, keep_nulls=False)
        .with_columns(ngram=pl.list([word.shift(-place) for place, wanted in enumerate(pattern) if wanted is None]))
        .filter(sentence.shift(1 - len(pattern)) == sentence, *fixed)
        .group_by("group", "ngram")
        .agg(estfrequency=pl.len().cast(pl.Float64))
        .sort("estfrequency", "ngram", descending=[True, False])
        .group_by("group")
        .agg(top=pl.struct("ngram", "estfrequency").head(limit))
    )
    return frame.join(found, on="group", how="left", maintain_order="left")["top"]


def _lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
    limit, *pattern = (arg.value for arg in call.args if isinstance(arg, Literal))
    return over_batches(partial(_most_frequent, limit=limit, pattern=pattern), args[:1], call.type.dtype)


_MOST_FREQUENT = ScalarFunction("most_frequent_ngrams", _lower, strict=False, in_python=lambda _: True)


def _resolve(name: str, args: Args, distinct: bool, pattern: Sequence[str | None]) -> Expr:
    if distinct:
        raise UnsupportedError(f"{name}(DISTINCT ...) is not supported. Use SELECT DISTINCT in a subquery.")
    match args[0].type:
        case ArrayType(ArrayType(word)) if is_text(word):
            sentences = AggregateCall(primitives.CONCAT, (cast(args[0], _SENTENCES),), _SENTENCES)
        case ArrayType(word) if is_text(word):
            sentences = AggregateCall(primitives.COLLECT_LIST, (cast(args[0], _WORDS),), _SENTENCES)
        case other:
            raise SemanticError(f"{name} takes an array<string> or an array<array<string>>, not {other}.")
    limit = Literal(constant_at_least(name, "k", args[2], 1), INT)
    if args[3:]:
        constant_at_least(name, "pf", args[3], 1)
    return Call(_MOST_FREQUENT, (sentences, limit, *(Literal(word, STRING) for word in pattern)), _RESULT)


@aggregate("ngrams", (3, 4))
def ngrams(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """ngrams(words, n, k[, pf]) - The k most frequent runs of n words in arrays of words, or of sentences.

    The counts are exact, so the precision factor pf has no effect.
    > ngrams(array('to', 'be', 'or', 'to', 'be'), 2, 1)
    [{"ngram":["to","be"],"estfrequency":2.0}]
    """
    length = constant_at_least("ngrams", "n", args[1], 1)
    if length > _MAX_WORDS:
        raise SemanticError(f"ngrams counts runs of at most {_MAX_WORDS} words, not {length}.")
    return _resolve("ngrams", args, distinct, [None] * length)


@aggregate("context_ngrams", (3, 4))
def context_ngrams(args: Args, distinct: bool, context: FunctionContext) -> Expr:
    """context_ngrams(words, context, k[, pf]) - The k most frequent words that fill the NULLs in an array of words.

    > context_ngrams(array('to', 'be', 'or', 'to', 'be'), array('to', NULL), 1)
    [{"ngram":["be"],"estfrequency":2.0}]
    """
    pattern = constant_value("context_ngrams", "its context", args[1])
    if args[1].type != _WORDS or None not in (pattern or ()):
        raise SemanticError("context_ngrams needs an array<string> as its context, with NULL for each word to find.")
    return _resolve("context_ngrams", args, distinct, pattern)
