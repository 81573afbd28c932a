"""The hash of a value of any type, under bucketing version 1 (Java's hashCode) and version 2 (Murmur3)."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np
import polars as pl
from numpy.typing import NDArray

from formats import types
from formats.cancellation import unchecked
from formats.types import ArrayType, DecimalType, HiveType, LocalTimestampType, MapType, StructType, UnionType
from formats.values import time, utf8, zones
from formats.values.batches import map_distinct
from formats.values.decimals import wide
from planner.functions.hashing import kernels
from planner.functions.hashing.kernels import Codes, Slices

_CACHED_ROWS = 1 << 14  # the terms of so many strings stay in the processor's cache


def combine(codes: Iterable[Codes]) -> Codes:
    return reduce(lambda total, code: total * np.uint32(31) + code, codes)


@dataclass(frozen=True)
class Hasher:
    murmur: bool
    zone: str  # version 1 takes a timestamp for a time in this zone

    def codes(self, values: pl.Series, source: HiveType) -> Codes:
        """NULL hashes to 0."""
        if values.null_count() == len(values):
            return np.zeros(len(values), np.uint32)
        if not values.null_count():
            return self._present(values, source)
        codes = np.zeros(len(values), np.uint32)
        codes[values.is_not_null().to_numpy()] = self._present(values.drop_nulls(), source)
        return codes

    def _present(self, values: pl.Series, source: HiveType) -> Codes:
        match source:
            case ArrayType() | MapType():
                lengths = values.list.len().cast(pl.Int64).to_numpy()
                items = values.filter(values.list.len() > 0).explode()
                if isinstance(source, ArrayType):
                    return kernels.polynomial(self.codes(items, source.element), lengths)
                keys = self.codes(items.struct.field("key"), source.key)
                # A map's values keep the old hash in both versions.
                return kernels.sums(
                    keys ^ replace(self, murmur=False).codes(items.struct.field("value"), source.value), lengths
                )
            case StructType():
                return combine(self.codes(values.struct.field(field.name), field.type) for field in source.fields)
            case UnionType():
                members = [self.codes(values.struct[f"field{tag}"], one) for tag, one in enumerate(source.alternatives)]
                return sum(members[1:], members[0])
        if source in (types.BOOLEAN, types.TINYINT):
            return _bits(values.cast(pl.Int8)).astype(np.uint32)
        return _murmur(values, source) if self.murmur else self._old(values, source)

    def _old(self, values: pl.Series, source: HiveType) -> Codes:
        if types.is_text(source) or source == types.BINARY:
            parts = (_bytes(values.slice(row, _CACHED_ROWS)) for row in range(0, len(values), _CACHED_ROWS))
            start = int(source != types.STRING)
            return np.concatenate([kernels.polynomial(each.data.view(np.int8), each.lengths, start) for each in parts])
        if isinstance(source, DecimalType):
            unscaled, scales = _normalized(values, source.scale)
            size = combine(_big_endian(unscaled.abs()).view(">u4").astype(np.uint32).T)
            return combine([size * unscaled.sign().cast(pl.Int32).to_numpy().astype(np.uint32), scales])
        if source == types.TIMESTAMP:
            seconds, nanos = _seconds_and_nanos(values.to_frame().select(_instants(self.zone)).to_series())
            return _folded(seconds << 30 | nanos)
        if isinstance(source, LocalTimestampType):
            seconds, nanos = _seconds_and_nanos(values)
            return _folded(seconds) + (nanos * 51).astype(np.uint32)
        if source == types.INTERVAL_DAY_TIME:
            seconds, nanos = _seconds_and_nanos(values.abs())
            sign = values.to_physical().sign().cast(pl.Int64).to_numpy()
            seconds, nanos = seconds * sign, nanos * sign
            return np.asarray((17 * 37 + (seconds ^ seconds >> 32)) * 37 + nanos).astype(np.uint32)
        bits = _bits(values)
        return _folded(bits) if bits.itemsize == 8 else bits.astype(np.uint32)


def _murmur(values: pl.Series, source: HiveType) -> Codes:
    if types.is_text(source):
        return _murmur_of_text(values)
    if source == types.BINARY:
        return kernels.murmur(_bytes(values))
    if isinstance(source, DecimalType):
        return kernels.murmur(_shortest_bytes(_normalized(values, source.scale)[0]))
    if source == types.TIMESTAMP or isinstance(source, LocalTimestampType):
        seconds, nanos = _seconds_and_nanos(values)
        codes, longer = kernels.murmur_of_numbers(seconds.astype(np.int32)), (nanos != 0) | (seconds >> 31 != 0)
        if longer.any():
            stored = map_distinct(_timestamp_bytes, [pl.Series(seconds[longer]), pl.Series(nanos[longer])], pl.Binary())
            codes[longer] = kernels.murmur(kernels.slices_of(stored))
        return codes
    if source == types.INTERVAL_DAY_TIME:
        return kernels.murmur_of_numbers(Hasher(murmur=False, zone="UTC").codes(values, source))
    bits = _bits(values)
    # Hive turns a float's bits, as an integer, back into a float before it hashes them.
    return kernels.murmur_of_numbers(bits.astype(f"f{bits.itemsize}") if source in types.FLOATS else bits)


def _murmur_of_text(texts: pl.Series) -> Codes:
    """Hive's Murmur3 is the standard one for ASCII."""
    import polars_hash

    codes = texts.to_frame("text").select(polars_hash.col("text").nchash.murmur32(seed=kernels.SEED))["text"].to_numpy()
    if (others := texts.str.len_bytes() != texts.str.len_chars()).any():
        codes = codes.copy()
        codes[others.to_numpy()] = kernels.murmur(_bytes(texts.filter(others)))
    return codes


@cache
@unchecked
def _instants(zone: str) -> pl.Expr:
    return zones.from_zone(pl.nth(0), zone)


def _bytes(values: pl.Series) -> Slices:
    slices = kernels.slices_of(values.cast(pl.Binary))
    if values.dtype == pl.Binary or slices.data.max(initial=0) < 128:
        return slices
    return kernels.slices_of(pl.select(utf8.encode_column(pl.lit(values))).to_series())


def _bits(values: pl.Series) -> NDArray[np.int64]:
    """As signed integers of the same width, with one pattern for every NaN."""
    numbers = (values.fill_nan(float("nan")) if values.dtype.is_float() else values.to_physical()).to_numpy()
    return numbers.view(f"i{numbers.itemsize}")


def _folded(longs: NDArray[np.int64]) -> Codes:
    return (longs ^ longs >> 32).astype(np.uint32)


def _seconds_and_nanos(values: pl.Series) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    column = pl.lit(values)
    parts = pl.select(seconds=time.whole_seconds(column), nanos=time.nanos_of_second(column).cast(pl.Int64))
    return parts["seconds"].to_numpy(), parts["nanos"].to_numpy()


def _normalized(values: pl.Series, scale: int) -> tuple[pl.Series, Codes]:
    """The unscaled values and the scales, once the zeros that end a fraction are dropped."""
    frame = pl.DataFrame({"unscaled": values.to_physical()}).with_columns(scale=pl.lit(scale, pl.UInt32))
    unscaled = pl.col("unscaled")
    for step in (2**power for power in reversed(range(scale.bit_length()))):
        drops = pl.when((pl.col("scale") >= step) & (unscaled % wide(10**step) == 0))
        frame = frame.select(
            unscaled=drops.then(unscaled // wide(10**step)).otherwise(unscaled),
            scale=drops.then(pl.col("scale") - step).otherwise("scale"),
        )
    return frame["unscaled"], frame["scale"].to_numpy()


def _big_endian(wide_integers: pl.Series) -> NDArray[np.uint8]:
    """A row of 16 bytes for each."""
    column = pl.lit(wide_integers)
    halves = pl.select(high=(column // wide(2**64)).cast(pl.Int64), low=column.cast(pl.Int64, wrap_numerical=True))
    return np.ascontiguousarray(halves.to_numpy(), ">i8").view(np.uint8)


def _shortest_bytes(wide_integers: pl.Series) -> Slices:
    """As BigInteger.toByteArray."""
    size = pl.select(
        pl.when(pl.lit(wide_integers) < 0).then(~pl.lit(wide_integers)).otherwise(pl.lit(wide_integers))
    ).to_series()
    lengths = (128 - size.bitwise_leading_zeros().cast(pl.Int64).to_numpy()) // 8 + 1
    return Slices(_big_endian(wide_integers).ravel(), np.arange(1, len(size) + 1) * 16 - lengths, lengths)


def _timestamp_bytes(seconds: int, nanos: int) -> bytes:
    """Hive's binary form of a timestamp that has a fraction, or lies outside 1970 to 2038."""
    reversed_nanos, high = int(f"{nanos:09}"[::-1]), seconds >> 31
    tail = _variable_length(~reversed_nanos) + _variable_length(high) if high else _variable_length(reversed_nanos)
    return (seconds % 2**31 + 2**31).to_bytes(4) + tail


def _variable_length(number: int) -> bytes:
    if -112 <= number <= 127:
        return number.to_bytes(signed=True)
    size, marker = (~number, -120) if number < 0 else (number, -112)
    count = (size.bit_length() + 7) // 8
    return (marker - count).to_bytes(signed=True) + size.to_bytes(count)
