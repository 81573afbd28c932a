"""rand and uuid."""

import os
from binascii import hexlify
from itertools import pairwise

import polars as pl

from formats.types import BIGINT, DOUBLE, STRING
from formats.values.batches import over_batches
from planner.functions.signatures import optional, scalar

# The linear congruential generator of java.util.Random.
_MULTIPLIER, _INCREMENT, _MODULUS = 0x5DEECE66D, 11, 2**48


def _row_numbers() -> pl.Expr:
    return pl.int_range(pl.len())


def _fresh() -> pl.Expr:
    """Hash each row's number twice, under seeds drawn for this call in this task, and keep 53 bits."""
    first, second = (int.from_bytes(os.urandom(8)) for _ in range(2))
    return (_row_numbers().hash(first).hash(second) // 2**11).cast(pl.Float64) * 2.0**-53


def _seeded(rows: pl.Series, seeds: pl.Series) -> pl.Series:
    """The nth number of Java's sequence for row n, whichever batch the row is in."""
    import numpy as np

    places = rows.to_numpy()
    first = int(places.min())
    jump = pow(_MULTIPLIER, 2 * first, _MODULUS * (_MULTIPLIER - 1))
    start = (jump * ((seeds[0] or 0) ^ _MULTIPLIER) + _INCREMENT * (jump - 1) // (_MULTIPLIER - 1)) % _MODULUS
    powers = np.cumprod(np.full(2 * (int(places.max()) - first + 1), _MULTIPLIER, np.uint64))
    sums = np.cumsum(powers) - powers + np.uint64(1)
    states = (powers * np.uint64(start) + sums * np.uint64(_INCREMENT)) % np.uint64(_MODULUS)
    doubles = ((states[::2] >> 22 << 27) + (states[1::2] >> 21)) / 2.0**53
    return pl.Series(doubles[places - first])


@scalar("rand", optional(BIGINT), returns=DOUBLE, strict=False, deterministic=False)
def rand(seed: pl.Expr | None = None) -> pl.Expr:
    """rand([seed]) - A random number from 0 up to 1. With a seed, each task gives Java's sequence for that seed.

    > rand(3)
    0.731057369148862
    """
    if seed is None:
        return _fresh()
    return over_batches(_seeded, [_row_numbers(), seed if seed.meta.is_literal() else seed.first()], pl.Float64())


def _uuids(rows: pl.Series) -> pl.Series:
    from ssl import RAND_bytes  # as unpredictable as os.urandom, and several times as fast

    import numpy as np

    data = np.frombuffer(RAND_bytes(16 * len(rows)), np.uint8).reshape(-1, 16).copy()
    data[:, 6] = data[:, 6] & 0x0F | 0x40  # version 4
    data[:, 8] = data[:, 8] & 0x3F | 0x80
    digits = np.frombuffer(hexlify(data.tobytes()), np.uint8).reshape(-1, 32)
    texts = np.full((len(rows), 36), ord("-"), np.uint8)
    for dashes, (start, end) in enumerate(pairwise((0, 8, 12, 16, 20, 32))):
        texts[:, start + dashes : end + dashes] = digits[:, start:end]
    return pl.Series(texts).arr.to_list().cast(pl.Binary).cast(pl.String)


@scalar("uuid", returns=STRING, deterministic=False)
def uuid() -> pl.Expr:
    """uuid() - A random identifier of 36 characters, new for each row.

    > length(uuid())
    36
    """
    return over_batches(_uuids, [_row_numbers()], pl.String())
