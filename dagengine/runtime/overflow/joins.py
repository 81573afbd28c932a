"""Joins whose sides do not fit: partition both by key, and take a key that is too large by itself block by block."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.project import null_of
from dagengine.runtime.overflow.parts import Batches, Rows, Workbench
from planner.plan.operators import Join, JoinKey, JoinKind


def holds_left_side(join: Join) -> bool:
    """Whether the join operator keeps its left rows, or its matches, in memory."""
    return join.kind is JoinKind.FULL or (join.kind is not JoinKind.INNER and join.condition is not None)


def join_in_parts(bench: Workbench, join: Join, left: Rows, right: Rows, divisible: bool = True) -> Batches:
    left_fits, right_fits = left.is_kept and left.bytes <= bench.room, right.bytes <= bench.room
    if left_fits and right_fits:
        yield from bench.apply(join, left.whole(), right.whole())
    elif right_fits and join.kind is not JoinKind.FULL:
        yield from _probe(bench, join, left, right.whole())
    elif join.keys and divisible and not (left_fits or right_fits):
        sides = (left, [key.left for key in join.keys]), (right, [key.right for key in join.keys])
        for left_part, right_part in bench.partition(right.bytes, *sides):
            yield from join_in_parts(bench, join, left_part, right_part, not right_part.is_most_of(right))
    else:
        yield from _by_blocks(bench, join, left if left.is_kept else bench.keep(left, left.columns), right)


def _probe(bench: Workbench, join: Join, left: Rows, block: pl.DataFrame) -> Batches:
    if holds_left_side(join):
        return bench.apply_to_chunks(join, left, block)
    return bench.apply(join, left.whole() if left.is_kept and left.bytes <= bench.room else left.lazy(), block)


def _by_blocks(bench: Workbench, join: Join, left: Rows, right: Rows) -> Batches:
    """Pass the left side by one block of the right side after another."""
    if join.kind is JoinKind.SEMI:
        for block in bench.chunks(right):
            yield from _probe(bench, join, left, block)
            left = _unmatched(bench, join, left, [block])  # so that no row comes twice
        return
    if join.kind is JoinKind.ANTI:
        yield from _unmatched(bench, join, left, bench.chunks(right))
        return
    for block in bench.chunks(right):
        yield from _probe(bench, replace(join, kind=JoinKind.INNER), left, block)
    if join.kind is not JoinKind.INNER:
        yield from _padded(bench, join, left, right)
    if join.kind is JoinKind.FULL:
        keys = tuple(JoinKey(key.right, key.left, key.null_safe) for key in join.keys)
        yield from _padded(bench, replace(join, left=join.right, right=join.left, keys=keys), right, left)


def _unmatched(bench: Workbench, join: Join, left: Rows, blocks: Iterable[pl.DataFrame]) -> Rows:
    for block in blocks:
        left = bench.keep(_probe(bench, replace(join, kind=JoinKind.ANTI), left, block), left.columns)
    return left


def _padded(bench: Workbench, join: Join, left: Rows, right: Rows) -> Batches:
    for batch in _unmatched(bench, join, left, bench.chunks(right)):
        yield batch.with_columns(map(null_of, right.columns))
