"""Reads at once all the JSON documents that differ from a sample only in their values, as those of a log do.

One regular expression tells which documents have the sample's shape, and so are valid. In those, a value always lies
between the same two quotes, so a CSV reader that splits at quotes fetches any number of values in one pass.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from formats.values.java_regex import escape
from planner.functions.text.json_paths import Path, follow

BARE = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false"
# Values that print as they are written. A double does if it has at most 15 digits and needs no exponent.
_FRACTION = r"(?:[1-9][0-9]{0,6}\.(?:0|[0-9]{0,7}[1-9])|0\.(?:0|0{0,2}[1-9](?:[0-9]{0,12}[1-9])?))"
PLAIN_BARE = rf"0|-?[1-9][0-9]*|-?{_FRACTION}|true|false"

_LONGEST_SAMPLE = 4000
_BLOCK_BYTES = 64 << 20  # joined into one string, which Polars limits to 4 GiB
_PUNCTUATION = " \t:,[]{}"
_BARE_WORD = r"[-+.0-9A-Za-z]+"
PLAIN_STRING = r'"[^"\\\x00-\x1f]*"'
_QUOTELESS_STRING = r'"(?:[^"\\\r\n]|\\[^u"\r\n]|\\u[0-9a-fA-F]{4})*"'
_LINE_STRING = r'"(?:[^"\\\r\n]|\\[^u\r\n]|\\u[0-9a-fA-F]{4})*"'
_SCALAR = f"{_LINE_STRING}|{BARE}|null"


def _array_of(element: str) -> str:
    return rf"\[ *(?:(?:{element}) *(?:, *(?:{element}) *)*)?\]"


class _Slot(NamedTuple):
    """Where a value lies: after so many quotes and, among several bare values there, in which place."""

    quotes: int
    place: int | None

    def read(self) -> pl.Expr:
        piece = pl.col(str(self.quotes))
        if self.quotes % 2:
            return piece
        if self.place is None:
            return piece.str.strip_chars(_PUNCTUATION).replace("null", None)
        return piece.str.extract_all(_BARE_WORD).list.get(self.place).replace("null", None)


@dataclass(frozen=True)
class Shape:
    pattern: str
    results: dict[Path, list[str | _Slot]]  # the parts of each result that it can give; none for NULL

    def read(self, documents: pl.Series) -> dict[Path, pl.Series]:
        """The results in documents that match the pattern."""
        found = dict.fromkeys(self.results, documents.clear(len(documents)))
        filled = {path: parts for path, parts in self.results.items() if parts}
        if not filled:
            return found
        last = max(part.quotes for parts in filled.values() for part in parts if isinstance(part, _Slot))
        texts = (_joined(parts).alias(f"result {place}") for place, parts in enumerate(filled.values()))
        return found | dict(zip(filled, _split_at_quotes(documents, last + 1).select(texts).collect(), strict=True))


def _split_at_quotes(documents: pl.Series, count: int) -> pl.LazyFrame:
    rows = len(documents) * _BLOCK_BYTES // int(documents.str.len_bytes().cast(pl.Int64).sum()) + 1
    blocks = (documents.slice(start, rows) for start in range(0, len(documents), rows))
    return pl.scan_csv(
        [block.str.join("\n").cast(pl.Binary).item() for block in blocks],
        has_header=False,
        separator='"',
        quote_char=None,
        schema={str(place): pl.String for place in range(count)},
        empty_string_is_null=False,
        truncate_ragged_lines=True,
        extra_columns="ignore",
    )


def _joined(parts: Sequence[str | _Slot]) -> pl.Expr:
    texts = [pl.lit(part) if isinstance(part, str) else part.read() for part in parts]
    return pl.concat_str(texts) if len(texts) > 1 else texts[0]


def shape_of(sample: str, paths: Sequence[Path], loose: bool = True) -> Shape | None:
    """None if the sample is invalid or unusual.

    A `loose` shape leaves open the length of an array of scalars, and whether a scalar is null.
    """
    loose &= all(isinstance(step, str) for path in paths for step in path)
    tokens = _tokens(sample, loose)
    # With its number in place of each value, the sample shows where a path leads.
    marked = "".join(f'"#{number}"' if varies else text for number, (text, varies) in enumerate(tokens))
    if follow(marked, ()) is None:
        return None
    found = {path: follow(marked, path) for path in paths}
    if loose and any(result and not result.startswith("#") for result in found.values()):
        return shape_of(sample, paths, loose=False)
    slots = _slots(tokens)
    results: dict[Path, list[str | _Slot]] = {path: [] for path, result in found.items() if result is None}
    wanted = set()
    for path, result in found.items():
        between = re.split(r'"#([0-9]+)"(?!:)', f'"{result}"' if result and result[0] == "#" else result or "")
        numbers = list(map(int, between[1::2]))
        if numbers and all(number in slots for number in numbers):
            wanted.update(numbers)
            results[path] = _fill(between[::2], [slots[number] for number in numbers])
    last = max(wanted, default=-1)
    parts = [
        f"(?:{_any_like(text, number in wanted, number < last, loose)})" if varies else escape(text)
        for number, (text, varies) in enumerate(tokens)
    ]
    return Shape(rf"\A{''.join(parts)}\z", results)


def _slots(tokens: Sequence[tuple[str, bool]]) -> dict[int, _Slot]:
    """By the number of its token, where each scalar lies."""
    slots: dict[int, _Slot] = {}
    quotes, neighbours = 0, []
    for number, (text, _) in enumerate(tokens):
        if re.fullmatch(_BARE_WORD, text):
            neighbours.append(number)
            if len(neighbours) == 2:
                slots[neighbours[0]] = _Slot(quotes, 0)
            slots[number] = _Slot(quotes, len(neighbours) - 1 or None)
        elif '"' in text:
            slots |= {number: _Slot(quotes + 1, None)} if text.startswith('"') else {}
            quotes, neighbours = quotes + text.count('"'), []
    return slots


def _fill(texts: Sequence[str], slots: Sequence[_Slot]) -> list[str | _Slot]:
    """Put the slots between the texts. A string keeps its quotes only inside an object or an array."""
    if not texts[0]:
        return list(slots)
    parts: list[str | _Slot] = [texts[0]]
    for slot, text in zip(slots, texts[1:], strict=True):
        parts += ['"', slot, '"' + text] if slot.quotes % 2 else [slot, text]
    return parts


def _tokens(sample: str, loose: bool) -> list[tuple[str, bool]]:
    """Cut a document into its fixed parts and its values, which are marked True."""
    if len(sample) > _LONGEST_SAMPLE or '\\"' in sample:
        return []
    key = f"{PLAIN_STRING} *:"
    value = rf"(?:(?<=:)|(?<=: )){_array_of(_SCALAR)}|{_SCALAR}" if loose else f"{_LINE_STRING}|{BARE}"
    found = re.findall(rf"({key})|({value})|([][{{}}, \t]|null)", sample)
    tokens = [("".join(groups), bool(groups[1])) for groups in found]
    return tokens if "".join(text for text, _ in tokens) == sample else []


def _any_like(text: str, wanted: bool, before_wanted: bool, loose: bool) -> str:
    """What may stand in place of a value. Before one that is wanted, the count of quotes must not change."""
    null = "|null" if loose else ""
    if wanted:
        return PLAIN_STRING if text.startswith('"') else PLAIN_BARE + null
    if not before_wanted:
        return _array_of(_SCALAR) if text.startswith("[") else f"{_LINE_STRING}|{BARE}{null}"
    if '"' in text:
        return _QUOTELESS_STRING.join(map(escape, text.split('"')[::2]))
    return _array_of(BARE + null) if text.startswith("[") else BARE + null
