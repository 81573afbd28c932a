"""Natural language: how words sound, how far apart they are, and where sentences end."""

import polars as pl

from formats.types import INT, STRING, ArrayType
from formats.values.batches import deferred, except_where, over_batches
from planner.functions.signatures import optional, scalar
from planner.functions.text.parameters import AS_TEXT, TEXT

# After java.text.BreakIterator. A full stop ends a sentence only if what follows does not look like more of it.
_SPACE = r"[\t\r\f\n\u2028\p{Zs}]"
_CLOSE = r"""\p{Pe}\p{Pf}"'"""
_FULL_STOP = rf"([.\uff0e][.\uff0e{_CLOSE}]*)"
_OPENERS = rf"""(?:[\p{{Ps}}\p{{Pi}}"']|[^\p{{L}}\p{{N}}\p{{M}}{_SPACE}{_CLOSE}!?.,\u2029])+"""
_AFTER_FULL_STOP = rf"{_FULL_STOP}({_SPACE}+[\p{{L}}--\p{{Ll}}]|{_SPACE}{{2,}}\p{{L}}|{_SPACE}*{_OPENERS}\p{{L}})"
_ENDING = rf"[!?\u3002\uff01\uff1f\u0964\u0965][!?.\u3002\uff01\uff1f\uff0e{_CLOSE}]*{_SPACE}*"
_LETTERS = r"[\p{L}--[\p{Han}\p{Hiragana}\p{Katakana}]][[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]*"
_WORD = rf"""{_LETTERS}(?:[\p{{Pd}}\p{{Pc}}\u00ad\u2027"'.]{_LETTERS})*"""
_NUMBER = r"""\p{N}+(?:["',.\u066b]\p{N}+)*"""
_NUMBERED = rf"(?:{_NUMBER}{_WORD})*{_NUMBER}(?:{_WORD}|[%&\u00a2\u066a\u2030\u2031])?"
_TOKEN = rf"{_WORD}(?:{_NUMBERED})?|[\p{{Sc}}#.]?{_NUMBERED}|\p{{Han}}+|[\p{{Hiragana}}\u30fc]+|[\p{{Katakana}}\u30fc]+"


@scalar("soundex", TEXT, returns=STRING)
def soundex(text: pl.Expr) -> pl.Expr:
    """soundex(text) - The American Soundex code. NULL if there is a letter outside A to Z.

    > soundex('Ashcraft')
    A261
    """

    from planner.functions.text.soundex import soundex_digits  # NumPy is slow to import

    def code(word: pl.Expr) -> pl.Expr:
        digits = over_batches(soundex_digits, [pl.when(word != "").then(word).otherwise(pl.lit("A"))], pl.Int16())
        first = word.str.head(1).str.to_uppercase()
        return pl.when(word == "").then(word).otherwise(first + (digits + 1000).cast(pl.String).str.slice(1))

    def only_letters(odd: pl.Expr) -> pl.Expr:
        letters = odd.str.replace_all(r"\P{L}+", "").str.to_uppercase()
        return pl.when(~letters.str.contains("[^A-Z]")).then(letters)

    unusual = ~text.str.contains(r"\A[A-Za-z][[:ascii:]]*\z")
    return deferred(code, [except_where(unusual, only_letters, [text], text, pl.String())], pl.String())


@scalar("levenshtein", TEXT, TEXT, returns=INT, in_python=True)
def levenshtein(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    """levenshtein(a, b) - The fewest insertions, deletions and changes of one character that turn a into b.

    > levenshtein('kitten', 'sitting')
    3
    """
    import polyleven  # type: ignore[import-not-found]

    def distances(a: pl.Series, b: pl.Series) -> pl.Series:
        pairs = a.fill_null("").to_list(), b.fill_null("").to_list()
        return pl.Series(list(map(polyleven.levenshtein, *pairs)), dtype=pl.Int32)

    return pl.when(left.is_not_null(), right.is_not_null()).then(over_batches(distances, [left, right], pl.Int32()))


@scalar("sentences", AS_TEXT, optional(AS_TEXT), optional(AS_TEXT), returns=ArrayType(ArrayType(STRING)), strict=False)
def sentences(text: pl.Expr, *locale: pl.Expr) -> pl.Expr:
    """sentences(text[, language[, country]]) - An array of sentences, each an array of words, alike in any language.

    > sentences('Hello there! How are you?')
    [["Hello","there"],["How","are","you"]]
    """
    marked = text.str.replace_all(_AFTER_FULL_STOP, "${1}\u2029${2}").str.replace_all(_ENDING, "${0}\u2029")
    words = pl.element().str.extract_all(_TOKEN).list.filter(pl.element().str.contains(r"\A[\p{L}\p{Nd}]"))
    return marked.str.extract_all("[^\u2029]+").list.eval(words)
