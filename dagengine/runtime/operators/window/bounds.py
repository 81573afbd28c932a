"""Row numbers at which each row's partition, peers and frame start and end. Ends are exclusive."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import fields

import polars as pl

from formats.types import FLOATS, DecimalType, is_text
from planner.plan.expressions import Column, Frame, SortKey, WindowRows
from planner.plan.operators import Window

ROWS = WindowRows(*(pl.col(field.name) for field in fields(WindowRows)))


def whole_partitions(rows: pl.DataFrame, keys: Sequence[Column], size: int) -> Iterator[pl.DataFrame]:
    """Cut sorted rows between partitions, into slices of about `size` rows where the partitions allow."""
    start = 0
    for last in range(size - 1, rows.height, size):
        near = rows.slice(last, size + 1)
        opens = _differs_from_previous(near, keys, pl.repeat(False, near.height, eager=True))[1:]
        if opens.any():
            end = last + 1 + opens.arg_true()[0]
            yield rows[start:end]
            start = end
    yield rows[start:]


def with_positions(rows: pl.DataFrame, window: Window, used: Set[str]) -> pl.DataFrame:
    """Number sorted rows, and add the bounds of their partitions and, if `used` names them, of their peers."""
    rows = rows.with_columns(row=pl.int_range(rows.height))
    opens = _differs_from_previous(rows, window.partition_by, rows["row"] == 0)
    rows = rows.with_columns(**_runs("partition", opens))
    if used.isdisjoint(["peers_start", "peers_end"]):
        return rows
    return rows.with_columns(**_runs("peers", _differs_from_previous(rows, [k.column for k in window.order_by], opens)))


def _differs_from_previous(rows: pl.DataFrame, keys: Sequence[Column], known: pl.Series) -> pl.Series:
    for key in keys:
        known = known | rows[key.key].ne_missing(rows[key.key].shift())
    return known


def _runs(name: str, opens: pl.Series) -> dict[str, pl.Series]:
    opens = opens.rechunk()
    edges, run = opens.arg_true().cast(pl.Int64).extend_constant(len(opens), 1).rechunk(), opens.cum_sum()
    return {f"{name}_start": edges.gather(run - 1), f"{name}_end": edges.gather(run)}


def with_frame(rows: pl.DataFrame, frame: Frame, order_by: Sequence[SortKey]) -> pl.DataFrame:
    """Add the bounds of each row's frame. An empty frame ends where it starts."""

    def bound(offset: int, is_end: bool) -> pl.Expr:
        if not frame.by_range:
            return (ROWS.row + (offset + is_end)).clip(ROWS.partition_start, ROWS.partition_end)
        if offset == 0 or not order_by:
            return ROWS.peers_end if is_end else ROWS.peers_start
        return _range_bound(rows, order_by[0], offset, is_end)

    start = ROWS.partition_start if frame.start is None else bound(frame.start, is_end=False)
    end = ROWS.partition_end if frame.end is None else bound(frame.end, is_end=True)
    may_cross = None not in (frame.start, frame.end)
    return rows.with_columns(frame_start=start, frame_end=pl.max_horizontal(start, end) if may_cross else end)


def _range_bound(rows: pl.DataFrame, key: SortKey, offset: int, is_end: bool) -> pl.Expr:
    """Find the edge of the rows within `offset` of each row's key.

    Hive uses the same edge for a start and an end. So, unlike in standard SQL, a frame that ends at `n PRECEDING`
    or starts at `n FOLLOWING` leaves out the rows at a distance of exactly n.
    """
    if is_text(key.column.type):  # any other string is infinitely far away
        edge = ROWS.peers_start if offset < 0 else ROWS.peers_end
    else:
        is_near = _nearness(rows[key.column.key], key, abs(offset))
        edge = pl.lit(_furthest(rows, is_near, -1) if offset < 0 else _furthest(rows, is_near, 1) + 1)
    return pl.when(pl.col(key.column.key).is_null()).then(_null_key_bound(key, offset, is_end)).otherwise(edge)


def _null_key_bound(key: SortKey, offset: int, is_end: bool) -> pl.Expr:
    """Hive assumes here that NULLs come first when ascending and last when descending, whatever the query says."""
    if not key.descending:
        return ROWS.partition_start if offset < 0 else ROWS.peers_end
    return ROWS.peers_start if offset < 0 and not is_end else ROWS.partition_end


def _nearness(keys: pl.Series, key: SortKey, distance: int) -> Callable[[pl.Expr], pl.Expr]:
    """Return a test of whether the key at another row is within `distance` of each row's own."""
    key_type = key.column.type
    values = pl.lit(keys.cast(pl.Float64) if key_type in FLOATS else keys.to_physical().cast(pl.Int128))
    if isinstance(keys.dtype, pl.Decimal):
        unit = 10**keys.dtype.scale
        # Hive drops the fraction of a distance between decimals, but not of one between timestamps.
        distance = (distance + 1) * unit - 1 if isinstance(key_type, DecimalType) else distance * unit
    limit = pl.lit(min(distance, 2**127 - 1), dtype=pl.Float64 if key_type in FLOATS else pl.Int128)

    def is_near(other_row: pl.Expr) -> pl.Expr:
        other = values.gather(other_row)
        return ((other - values).abs() <= limit) | (other == values)  # infinities are near themselves

    return is_near


def _furthest(rows: pl.DataFrame, is_near: Callable[[pl.Expr], pl.Expr], direction: int) -> pl.Series:
    """Search from all rows at once for the last near row in one direction: by doubling steps, then halving ones."""
    reached = pl.col("reached")
    search = rows.select("partition_start", "partition_end", reached=ROWS.row)

    def stepped(step: int) -> pl.DataFrame:
        target = search.with_columns(
            target=(reached + direction * step).clip(ROWS.partition_start, ROWS.partition_end - 1)
        )
        return target.with_columns(reached=pl.when(is_near(pl.col("target"))).then("target").otherwise(reached))

    step = 1
    while not (further := stepped(step))["reached"].equals(search["reached"]):
        search, step = further, step * 2
    while step := step // 2:
        search = stepped(step)
    return search["reached"]
