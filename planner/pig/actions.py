"""What a script asks for. An assignment asks for nothing: it only extends the plans that these hold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import polars as pl

from planner.binder import QueryContext
from planner.pig.relation import Relation
from planner.pig.values.text import join_fields
from planner.pig.values.types import Tuple
from planner.plan.operators import Operator, Write


@dataclass(frozen=True)
class Place:
    line: int
    text: str  # the statement
    alias: str = ""


@dataclass(frozen=True)
class Step:
    place: Place


@dataclass(frozen=True)
class Dump(Step):
    relation: Relation

    def lines(self, batch: pl.DataFrame) -> pl.DataFrame:
        row = self.relation.row
        return batch.select(line="(" + join_fields([pl.nth(n) for n in range(len(row.slots))], row, ",") + ")")


@dataclass(frozen=True)
class Output:
    """Where a STORE writes, and how."""

    rows: Operator
    write: Callable[[Operator, QueryContext], Write]
    location: str  # a directory, or a table's full name
    is_directory: bool = True
    schema: Tuple | None = None  # if a loader can find it there
    extra_files: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Store(Step):
    relation: Relation
    output: Output


@dataclass(frozen=True)
class Stores:
    """STOREs that run as one DAG."""

    stores: tuple[Store, ...]

    @property
    def place(self) -> Place:
        places = [store.place for store in self.stores]
        return Place(places[0].line, "; ".join(p.text for p in places), ", ".join(p.alias for p in places if p.alias))


@dataclass(frozen=True)
class Explain(Step):
    relation: Relation


@dataclass(frozen=True)
class Print(Step):
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Set(Step):
    name: str
    value: str


@dataclass(frozen=True)
class FileCommand(Step):
    program: str  # fs, sh or cat
    words: tuple[str, ...]

    @property
    def removes(self) -> bool:
        return self.program == "fs" and self.words[0] in ("-rm", "-rmr")


class Barrier(Step):
    """A bare `exec`: the STOREs before it run first."""


class Quit(Step):
    """`quit`."""


Action = Dump | Store | Explain | Print | Set | FileCommand | Barrier | Quit
Task = Dump | Stores | Explain | Print | Set | FileCommand | Barrier | Quit
