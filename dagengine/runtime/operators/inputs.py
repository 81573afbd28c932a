"""Leaves that a running task puts in its own copy of the operator tree. They hold rows, so no plan has one."""

from dataclasses import dataclass

import polars as pl

from planner.physical.operators import EdgeInput
from planner.plan.expressions import Column
from planner.plan.operators import Operator


@dataclass(frozen=True, eq=False)
class InMemory(EdgeInput):
    """An edge's rows, with columns that the task has added."""

    frame: pl.DataFrame


@dataclass(frozen=True, eq=False)
class Streamed(Operator):
    """Rows too many to hold, which the task reads back or computes part by part."""

    columns: tuple[Column, ...]
    frame: pl.LazyFrame

    @property
    def output(self) -> tuple[Column, ...]:
        return self.columns
