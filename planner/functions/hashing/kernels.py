"""Hash loops over NumPy arrays. All arithmetic wraps at 32 bits, as Java's int does."""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

Codes = NDArray[np.uint32]
Positions = NDArray[np.int64]

SEED = 104_729
_POWER_BLOCK = 1024


class Slices(NamedTuple):
    """One run of bytes for each row."""

    data: NDArray[np.uint8]
    starts: Positions
    lengths: Positions


def slices_of(values: pl.Series) -> Slices:
    array = values.fill_null(b"").to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return Slices(
        np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds[:-1] - bounds[0], np.diff(bounds)
    )


@cache
def _first_powers(base: int) -> Codes:
    factors = np.full(_POWER_BLOCK, base, np.uint32)
    factors[0] = 1
    return factors.cumprod(dtype=np.uint32)


def _powers(base: int, count: int) -> Codes:
    """base ** 0, base ** 1, ...: at least `count` of them."""
    if count <= _POWER_BLOCK:
        return _first_powers(base)[:count].copy()
    high = _powers(pow(base, _POWER_BLOCK, 2**32), count // _POWER_BLOCK + 1)
    return np.outer(high, _first_powers(base)).ravel()


def sums(terms: Codes, lengths: Positions) -> Codes:
    """Add up consecutive runs."""
    totals = np.zeros(len(lengths), np.uint32)
    filled = lengths > 0
    if len(terms):
        totals[filled] = np.add.reduceat(terms, (lengths.cumsum() - lengths)[filled], dtype=np.uint32)
    return totals


def polynomial(terms: NDArray[np.int8] | Codes, lengths: Positions, start: int = 0) -> Codes:
    """`code = 31 * code + term` over consecutive runs.

    31 has an inverse modulo 2 ** 32, so each term is divided by 31 ** its position, and each run's sum multiplied back.
    """
    weighted = _powers(pow(31, -1, 2**32), len(terms) + 1)[1 : len(terms) + 1]
    np.multiply(
        weighted.view(np.int32),
        terms.view(np.int32) if terms.dtype == np.uint32 else terms,
        out=weighted.view(np.int32),
    )
    ends, blocks = lengths.cumsum(), len(terms) // _POWER_BLOCK + 1
    low, high = _first_powers(31), _powers(pow(31, _POWER_BLOCK, 2**32), blocks)

    def power(exponents: Positions) -> Codes:
        result: Codes = high[exponents // _POWER_BLOCK] * low[exponents & (_POWER_BLOCK - 1)]
        return result

    codes = sums(weighted, lengths) * power(ends)
    return codes + power(lengths) * np.uint32(start) if start else codes


def _rotate(words: Codes, bits: int) -> Codes:
    return words << np.uint32(bits) | words >> np.uint32(32 - bits)


def _scramble(words: Codes) -> Codes:
    return _rotate(words * 0xCC9E2D51, 15) * 0x1B873593


def _absorb(codes: Codes, words: Codes) -> Codes:
    return _rotate(codes ^ _scramble(words), 13) * 5 + 0xE6546B64


def _shifted_in(codes: Codes, bits: int) -> Codes:
    return codes ^ codes >> np.uint32(bits)


def _finish(codes: Codes, lengths: Codes | np.uint32) -> Codes:
    return _shifted_in(_shifted_in(_shifted_in(codes ^ lengths, 16) * 0x85EBCA6B, 13) * 0xC2B2AE35, 16)


def murmur(slices: Slices) -> Codes:
    """Murmur3 as Hive has it: with its own seed, and with the last one to three bytes taken as signed."""
    data = np.concatenate([slices.data, np.zeros(4, np.uint8)])
    word_at = np.ndarray((len(data) - 3,), "<u4", data, strides=(1,))
    codes = np.full(len(slices.starts), SEED, np.uint32)
    blocks = slices.lengths >> 2
    shared = int(blocks.min())
    for block in range(shared):
        codes = _absorb(codes, word_at[slices.starts + 4 * block])
    rows = np.arange(len(codes))
    for block in range(shared, int(blocks.max())):
        rows = rows[blocks[rows] > block]
        codes[rows] = _absorb(codes[rows], word_at[slices.starts[rows] + 4 * block])
    left = (slices.lengths & 3).astype(np.uint32)
    last = word_at[slices.starts + 4 * blocks] & ((np.uint32(1) << 8 * left) - 1)
    tail = np.zeros_like(codes)
    for place in range(3):
        tail ^= (last >> 8 * place).astype(np.int8).astype(np.uint32) << 8 * place
    return _finish(codes ^ _scramble(tail), slices.lengths.astype(np.uint32))


def murmur_of_numbers(numbers: NDArray[np.generic]) -> Codes:
    """Of each number's bytes, the most significant first."""
    size = numbers.itemsize
    swapped = numbers.astype(numbers.dtype.newbyteorder(">"))
    if size < 4:
        return murmur(Slices(swapped.view(np.uint8), np.arange(len(numbers)) * size, np.full(len(numbers), size)))
    codes = np.full(len(numbers), SEED, np.uint32)
    for words in swapped.view("<u4").reshape(len(numbers), -1).T:
        codes = _absorb(codes, words)
    return _finish(codes, np.uint32(size))
