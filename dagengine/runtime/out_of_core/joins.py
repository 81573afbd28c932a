"""Joins whose sides do not fit: partition both by key, and take a key that is too large by itself block by block."""

from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.join import holds_left_side
from dagengine.runtime.operators.project import null_of
from dagengine.runtime.out_of_core.context import Batches, Rows, SpillContext
from planner.plan.operators import Join, JoinKind


def join_in_parts(context: SpillContext, join: Join, left: Rows, right: Rows, divisible: bool = True) -> Batches:
    left_fits, right_fits = left.is_kept and left.bytes <= context.task_bytes, right.bytes <= context.task_bytes
    if left_fits and right_fits:
        yield from context.apply(join, left.whole(), right.whole())
    elif right_fits and join.kind is not JoinKind.FULL:
        yield from _probe(context, join, left, right.whole())
    elif join.keys and divisible and not (left_fits or right_fits):
        sides = (left, [key.left for key in join.keys]), (right, [key.right for key in join.keys])
        for left_part, right_part in context.partition(right.bytes, *sides):
            yield from join_in_parts(context, join, left_part, right_part, not right_part.is_most_of(right))
    else:
        yield from _by_blocks(context, join, left if left.is_kept else context.keep(left, left.columns), right)


def _probe(context: SpillContext, join: Join, left: Rows, block: pl.DataFrame) -> Batches:
    if holds_left_side(join):
        return context.apply_to_chunks(join, left, block)
    left_fits = left.is_kept and left.bytes <= context.task_bytes
    return context.apply(join, left.whole() if left_fits else left.lazy(), block)


def _by_blocks(context: SpillContext, join: Join, left: Rows, right: Rows) -> Batches:
    """Pass the left side by one block of the right side after another. No pair is tried twice, for `rand()`'s sake."""
    from dagengine.runtime.out_of_core.match_bitmap import MatchBitmap

    if join.kind is JoinKind.INNER:
        for block in context.chunks(right):
            yield from _probe(context, join, left, block)
    elif join.kind is JoinKind.ANTI:
        for block in context.chunks(right):
            left = context.keep(_probe(context, join, left, block), left.columns)
        yield from left
    elif join.kind is JoinKind.SEMI:
        for block in context.chunks(right):
            lefts = MatchBitmap(left)
            yield from map(lefts.mark, _probe(context, replace(join, left=lefts.input), lefts.rows, block))
            left = context.keep(lefts.unmatched(), left.columns)  # so that no row comes twice
    else:
        lefts, rights = MatchBitmap(left), MatchBitmap(right)
        inner = replace(join, kind=JoinKind.INNER, left=lefts.input, right=rights.input)
        yield from map(lefts.mark, map(rights.mark, _by_blocks(context, inner, lefts.rows, rights.rows)))
        yield from (batch.with_columns(map(null_of, right.columns)) for batch in lefts.unmatched())
        if join.kind is JoinKind.FULL:
            yield from (batch.with_columns(map(null_of, left.columns)) for batch in rights.unmatched())
