"""The digits of Soundex codes, worked out over all the bytes of a batch at once."""

from string import ascii_letters

import numpy as np
import polars as pl

from planner.functions.hashing.kernels import slices_of

_SILENT = 7  # not a letter, or H or W which, unlike vowels, do not keep two equal sounds apart
_FIRST = 8  # marks the sound of a word's first letter
_SOUNDS = np.full(256, _SILENT, np.uint8)
_SOUNDS[list(ascii_letters.encode())] = list(map(int, "01230127022455012623017202" * 2))


def soundex_digits(words: pl.Series) -> pl.Series:
    """Each word's three digits, as a number. Words are ASCII and start with a letter."""
    data, starts, _ = slices_of(words.cast(pl.Binary))
    sounds = _SOUNDS.take(data)
    sounds[starts] |= _FIRST
    sounds = sounds.compress(sounds != _SILENT)
    heard = sounds != 0
    heard[1:] &= sounds[1:] != sounds[:-1] & (_FIRST - 1)
    sounds = np.concatenate([sounds.compress(heard), np.full(3, _FIRST, np.uint8)])
    firsts = np.flatnonzero(sounds >= _FIRST)[: len(words)]
    number, within = np.zeros(len(words), np.int16), np.ones(len(words), np.bool_)
    for place in (1, 2, 3):
        digit = sounds.take(firsts + place)
        within &= digit < _FIRST
        number = number * 10 + digit * within
    return pl.Series(number)
