"""Joins whose sides do not fit: partition both by key, and take a key that is too large by itself block by block."""

from dataclasses import replace

import polars as pl

from dagengine.runtime.operators.join import holds_left_side
from dagengine.runtime.operators.project import null_of
from dagengine.runtime.overflow.parts import Batches, Rows, Workbench
from planner.plan.operators import Join, JoinKind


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
    """Pass the left side by one block of the right side after another. No pair is tried twice, for `rand()`'s sake."""
    from dagengine.runtime.overflow.checklist import Checklist

    if join.kind is JoinKind.INNER:
        for block in bench.chunks(right):
            yield from _probe(bench, join, left, block)
    elif join.kind is JoinKind.ANTI:
        for block in bench.chunks(right):
            left = bench.keep(_probe(bench, join, left, block), left.columns)
        yield from left
    elif join.kind is JoinKind.SEMI:
        for block in bench.chunks(right):
            lefts = Checklist(left)
            yield from map(lefts.tick, _probe(bench, replace(join, left=lefts.input), lefts.rows, block))
            left = bench.keep(lefts.unticked(), left.columns)  # so that no row comes twice
    else:
        lefts, rights = Checklist(left), Checklist(right)
        inner = replace(join, kind=JoinKind.INNER, left=lefts.input, right=rights.input)
        yield from map(lefts.tick, map(rights.tick, _by_blocks(bench, inner, lefts.rows, rights.rows)))
        yield from (batch.with_columns(map(null_of, right.columns)) for batch in lefts.unticked())
        if join.kind is JoinKind.FULL:
            yield from (batch.with_columns(map(null_of, left.columns)) for batch in rights.unticked())
