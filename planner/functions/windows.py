"""The functions that exist only with OVER. Each is arithmetic on row numbers."""

from collections.abc import Callable, Sequence

import polars as pl

from formats.types import BOOLEAN, DOUBLE, INT, INTEGERS, HiveType
from formats.values.floats import divide
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.registry import Args, window
from planner.plan.expressions import (
    FALSE,
    WHOLE_PARTITION,
    Expr,
    Frame,
    Literal,
    WindowCall,
    WindowFunction,
    WindowRows,
)

_ROWS = "OVER (ORDER BY x) FROM (SELECT explode(array(10, 20, 20, 30)) AS x) t"


def _doc(usage: str, what: str, example: str, results: str) -> str:
    return "\n".join([f"{usage} - {what}", "", f"> SELECT {example} {_ROWS}", *results.split()])


def _size(rows: WindowRows) -> pl.Expr:
    return rows.partition_end - rows.partition_start


def _row_number(rows: WindowRows) -> pl.Expr:
    return rows.row - rows.partition_start + 1


def _rank(rows: WindowRows) -> pl.Expr:
    return rows.peers_start - rows.partition_start + 1


def _dense_rank(rows: WindowRows) -> pl.Expr:
    groups = (rows.row == rows.peers_start).cum_sum()
    return groups - groups.gather(rows.partition_start) + 1


def _percent_rank(rows: WindowRows) -> pl.Expr:
    return divide(_rank(rows) - 1.0, (_size(rows) - 1.0).clip(lower_bound=1))


def _cume_dist(rows: WindowRows) -> pl.Expr:
    return divide((rows.peers_end - rows.partition_start).cast(pl.Float64), _size(rows).cast(pl.Float64))


def _ranking(name: str, compute: Callable[[WindowRows], pl.Expr], result: HiveType, what: str, results: str) -> None:
    function = WindowFunction(name, lambda call, _, rows: compute(rows).cast(result.dtype))

    # Hive replaces a ranking function's arguments with the window's order.
    @window(name, 0 if compute is _row_number else (0, None), doc=_doc(f"{name}()", what, f"{name}()", results))
    def resolve(args: Args, frame: Frame) -> Expr:
        return WindowCall(function, (), result, WHOLE_PARTITION)


_ranking("row_number", _row_number, INT, "The row's place in its partition, from 1.", "1 2 3 4")
_ranking("rank", _rank, INT, "The place of the first row that ties with this one.", "1 2 2 4")
_ranking("dense_rank", _dense_rank, INT, "The row's rank, with no gaps after ties.", "1 2 2 3")
_ranking(
    "percent_rank",
    _percent_rank,
    DOUBLE,
    "(rank - 1) / (rows in the partition - 1).",
    "0.0 0.3333333333333333 0.3333333333333333 1.0",
)
_ranking("cume_dist", _cume_dist, DOUBLE, "The share of the rows up to this one's last tie.", "0.25 0.75 0.75 1.0")


def _lower_ntile(call: WindowCall, args: Sequence[pl.Expr], rows: WindowRows) -> pl.Expr:
    tiles = args[0].gather(rows.partition_start).cast(pl.Int64)
    small, large_tiles, place = _size(rows) // tiles, _size(rows) % tiles, rows.row - rows.partition_start
    in_large_tile = place < large_tiles * (small + 1)
    tile = pl.when(in_large_tile).then(place // (small + 1)).otherwise((place - large_tiles) // small)
    return pl.when(tiles > 0).then(tile + 1).cast(pl.Int32)


_NTILE = WindowFunction("ntile", _lower_ntile)


@window("ntile", 1, doc=_doc("ntile(n)", "Which of n near-equal parts holds the row, from 1.", "ntile(3)", "1 1 2 3"))
def ntile(args: Args, frame: Frame) -> Expr:
    tiles = args[0]
    if tiles.type != INT or (isinstance(tiles, Literal) and (tiles.value or 0) < 1):
        raise SemanticError("ntile needs a positive INT as its number of tiles.")
    return WindowCall(_NTILE, args, INT, WHOLE_PARTITION)


def _neighbour(name: str, direction: int, what: str, results: str) -> None:
    def lower(call: WindowCall, args: Sequence[pl.Expr], rows: WindowRows) -> pl.Expr:
        value, distance, default = args
        step = distance.first() * direction
        inside = (rows.row + step).is_between(rows.partition_start, rows.partition_end, closed="left")
        return pl.when(inside).then(value.shift(-step)).otherwise(default)

    function = WindowFunction(name, lower)

    @window(name, (1, 3), doc=_doc(f"{name}(x[, n[, default]])", what, f"{name}(x)", results))
    def resolve(args: Args, frame: Frame) -> Expr:
        value, distance = args[0], args[1] if args[1:] else Literal(1, INT)
        rows = distance.value if isinstance(distance, Literal) and distance.type in INTEGERS else None
        if rows is None or rows < 0:
            raise SemanticError(f"{name} needs a constant integer of at least 0 as its distance.")
        default = cast(args[2], value.type) if args[2:] else Literal(None, value.type)
        return WindowCall(function, (value, distance, default), value.type, WHOLE_PARTITION)


_neighbour("lag", -1, "x from n rows earlier (1 by default), or the default if there is no such row.", "NULL 10 20 20")
_neighbour("lead", 1, "x from n rows later (1 by default), or the default if there is no such row.", "20 20 30 NULL")


def _frame_edge(name: str, last: bool, what: str, results: str) -> None:
    def lower(call: WindowCall, args: Sequence[pl.Expr], rows: WindowRows) -> pl.Expr:
        value, skip_nulls = args
        place = pl.when(rows.frame_end > rows.frame_start).then(rows.frame_end - 1 if last else rows.frame_start)
        if call.args[1] == FALSE:
            return value.gather(place)
        counts = value.is_not_null() | ~skip_nulls.gather(rows.partition_start).fill_null(False)
        nearest = pl.when(counts).then(rows.row).fill_null(strategy="forward" if last else "backward").gather(place)
        return value.gather(pl.when(nearest.is_between(rows.frame_start, rows.frame_end, closed="left")).then(nearest))

    function = WindowFunction(name, lower)

    @window(name, (1, 2), doc=_doc(f"{name}(x[, skip_nulls])", what, f"{name}(x)", results))
    def resolve(args: Args, frame: Frame) -> Expr:
        skip_nulls = args[1] if args[1:] else FALSE
        if skip_nulls.type != BOOLEAN:
            raise SemanticError(f"{name} needs a BOOLEAN as its second argument, not {skip_nulls.type}.")
        return WindowCall(function, (args[0], skip_nulls), args[0].type, frame)


_frame_edge("first_value", False, "x in the frame's first row, or its first non-NULL x.", "10 10 10 10")
_frame_edge("last_value", True, "x in the frame's last row, or its last non-NULL x.", "10 20 20 30")
