"""The memory that rows take."""

import polars as pl

_VIEW_BYTES = 16  # what Polars leaves out of each string's size


def size_of(frame: pl.DataFrame) -> int:
    """Flat columns are not taken out of the frame, which would expand those that Polars holds as a dictionary."""
    dtypes = frame.dtypes
    strings = frame.height * sum(isinstance(dtype, pl.String | pl.Binary) for dtype in dtypes)
    strings += sum(_count_strings(frame.to_series(place)) for place, dtype in enumerate(dtypes) if dtype.is_nested())
    return int(frame.estimated_size()) + _VIEW_BYTES * strings


def expanded_size(frame: pl.DataFrame) -> int:
    """Count every repeat of a string, as a sort or a grouping copies them. Polars may hold one for many rows."""
    texts = frame.select(pl.selectors.by_dtype(pl.String, pl.Binary).cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return max(size_of(frame), sum(texts.row(0)) if texts.width else 0)


def _count_strings(values: pl.Series) -> int:
    match values.dtype:
        case pl.String() | pl.Binary():
            return len(values)
        case pl.Struct():
            return sum(map(_count_strings, values.struct.unnest()))
        case pl.List(inner=pl.String() | pl.Binary()):
            return int(values.list.len().cast(pl.Int64).sum())
        case pl.List(inner=pl.List() | pl.Struct()):
            return _count_strings(values.explode(empty_as_null=False, keep_nulls=False))
    return 0
