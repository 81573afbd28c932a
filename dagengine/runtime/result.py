"""What a statement gives back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from formats.types import STRING, Field
from planner.physical.record import RunRecord


@dataclass
class Result:
    """Rows that stream as they are read. Read them all or call `close`: until then a query holds its read locks."""

    columns: tuple[Field, ...] = ()  # named as Hive's header names them; none for a statement without rows
    batches: Iterator[pl.DataFrame] = field(default_factory=lambda: iter(()))  # their columns go by position
    record: RunRecord | None = None
    notices: list[str] = field(default_factory=list)  # for stderr

    @classmethod
    def of_text(cls, names: Sequence[str], rows: Iterable[Sequence[str | None]]) -> Result:
        frame = pl.DataFrame(list(rows), schema=dict.fromkeys(names, pl.String), orient="row")
        return cls(tuple(Field(name, STRING) for name in names), iter([frame]))

    def frame(self) -> pl.DataFrame:
        """Read all the rows. The columns are named `_0`, `_1`, ..., since a query's names need not differ."""
        schema = {f"_{i}": column.type.dtype for i, column in enumerate(self.columns)}
        batches = [batch.rename(dict(zip(batch.columns, schema, strict=True))) for batch in self.batches]
        return pl.concat(batches) if batches else pl.DataFrame(schema=schema)

    def rows(self) -> list[tuple[Any, ...]]:
        return self.frame().rows()

    def close(self) -> None:
        if close := getattr(self.batches, "close", None):
            close()
