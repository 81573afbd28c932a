"""hash, murmur_hash and the bucket of a row."""

from collections.abc import Sequence
from functools import cache

import polars as pl

from formats.types import INT, HiveType
from formats.values.batches import over_batches
from planner.functions.calls import call
from planner.functions.registry import Args, FunctionContext, generic
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction
from planner.settings.language import session_zone


def hash_code(values: Sequence[pl.Expr], types: Sequence[HiveType], murmur: bool = False, zone: str = "UTC") -> pl.Expr:
    from planner.functions.hashing.codes import Hasher, combine  # NumPy is slow to import

    def apply(*batch: pl.Series) -> pl.Series:
        return pl.Series(combine(map(Hasher(murmur, zone).codes, batch, types)).view("int32"))

    return over_batches(apply, values, pl.Int32())


@cache
def _function(name: str, zone: str) -> ScalarFunction:
    def lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
        return hash_code(args, [arg.type for arg in call.args], name == "murmur_hash", zone)

    return ScalarFunction(name, lower, strict=False, in_python=lambda call: True)


def _hash(name: str, args: Args, context: FunctionContext) -> Expr:
    return Call(_function(name, session_zone(context.settings)), args, INT) if args else Literal(0, INT)


@generic("hash", arity=(0, None))
def old_hash(args: Args, context: FunctionContext) -> Expr:
    """hash(value, ...) - The hash by which tables of bucketing version 1 place their rows. NULL hashes to 0.

    > hash('spam')
    3536713
    """
    return _hash("hash", args, context)


@generic("murmur_hash", arity=(0, None))
def murmur_hash(args: Args, context: FunctionContext) -> Expr:
    """murmur_hash(value, ...) - The hash by which tables of bucketing version 2 place their rows. NULL hashes to 0.

    > murmur_hash(NULL)
    0
    """
    return _hash("murmur_hash", args, context)


@generic("bucket_number", arity=(3, None), doc="")
def bucket_number(args: Args, context: FunctionContext) -> Expr:
    """The bucket, from 0, for a bucketing version, a count of buckets and the values of the bucketing columns."""
    version, count, *values = args
    assert isinstance(version, Literal)
    code = call("murmur_hash" if version.value == 2 else "hash", *values, context=context)
    return call("%", call("&", code, Literal(2**31 - 1, INT)), count)
