"""Logical operators: what a statement computes. A plan is an immutable tree of them.

A column is defined once in a tree: a table or CTE that a query names twice gets two sets of columns.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar, Self

import polars as pl

from formats.table import Partition, Storage, Table
from planner.plan.expressions import AggregateCall, Column, Expr, SortKey, WindowCall
from planner.plan.immutable import cached_property, changed


@dataclass(frozen=True, eq=False)
class Operator:
    copies_rows: ClassVar[bool] = False  # it copies every input column, so unused ones are dropped just before it

    @property
    def children(self) -> tuple[Operator, ...]:
        return ()

    @property
    def output(self) -> tuple[Column, ...]:
        raise NotImplementedError

    @property
    def expressions(self) -> tuple[Expr, ...]:
        """All that it evaluates on its children's rows."""
        return ()

    @cached_property
    def produces(self) -> frozenset[Column]:
        return frozenset(self.output)

    def with_children(self, *children: Operator) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class Unary(Operator):
    child: Operator

    @property
    def children(self) -> tuple[Operator, ...]:
        return (self.child,)

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return self.child.output

    def with_children(self, *children: Operator) -> Self:
        return changed(self, child=children[0])


@dataclass(frozen=True, eq=False)
class Variadic(Operator):
    inputs: tuple[Operator, ...]

    @property
    def children(self) -> tuple[Operator, ...]:
        return self.inputs

    def with_children(self, *children: Operator) -> Self:
        return changed(self, inputs=children)


class DefinesColumns(Operator):
    """Gives exactly its own `columns`."""

    columns: tuple[Column, ...]

    @property
    def output(self) -> tuple[Column, ...]:
        return self.columns


@dataclass(frozen=True, eq=False)
class Scan(DefinesColumns):
    """Reads a table. Each column is named as the data, partition or virtual column that it holds."""

    table: Table
    alias: str
    columns: tuple[Column, ...]
    partitions: Sequence[Partition]
    bucket_files: tuple[int, ...] | None = None  # TABLESAMPLE: only each partition's files at these positions


@dataclass(frozen=True, eq=False)
class Values(DefinesColumns):
    """Constant rows, in the form of `Literal.value`. A SELECT without FROM reads one row of no columns."""

    columns: tuple[Column, ...]
    rows: tuple[tuple[Any, ...], ...]


@dataclass(frozen=True, eq=False)
class Filter(Unary):
    predicate: Expr

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.predicate,)


@dataclass(frozen=True, eq=False)
class Project(Unary):
    """Gives exactly the keys of `items`. A column passes through by mapping to itself."""

    items: Mapping[Column, Expr]

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return tuple(self.items)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(self.items.values())


@dataclass(frozen=True, eq=False)
class Aggregate(Unary):
    """Gives its keys, which are its child's columns, then its aggregates. With no keys it gives exactly one row.

    With `grouping_sets`, keys outside a set are NULL, so no aggregate may read a key column. `grouping_id` is then
    a BIGINT whose bits, the first key's highest, mark those keys.
    """

    keys: tuple[Column, ...]
    aggregates: Mapping[Column, AggregateCall]
    grouping_sets: tuple[frozenset[Column], ...] = ()
    grouping_id: Column | None = None
    grand_total_id: int | None = None  # once sets are expanded: the last key's value in the row that no input removes

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return (*self.keys, *([self.grouping_id] if self.grouping_id else []), *self.aggregates)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.keys, *self.aggregates.values())


@dataclass(frozen=True, eq=False)
class Expand(Unary):
    """Repeats each row once per grouping set, with NULL in the keys outside the set, and adds the set's id."""

    keys: tuple[Column, ...]
    grouping_sets: tuple[frozenset[Column], ...]
    grouping_id: Column

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return (*self.child.output, self.grouping_id)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.keys


class JoinKind(Enum):
    INNER = "Inner"
    LEFT = "Left Outer"
    RIGHT = "Right Outer"
    FULL = "Full Outer"
    SEMI = "Left Semi"
    ANTI = "Anti"


@dataclass(frozen=True)
class JoinKey:
    left: Column
    right: Column
    null_safe: bool = False


@dataclass(frozen=True, eq=False)
class Join(Operator):
    """Rows match where the keys are equal and `condition` holds. The binder sets only `condition`; rules find keys."""

    left: Operator
    right: Operator
    kind: JoinKind
    condition: Expr | None = None
    keys: tuple[JoinKey, ...] = ()
    broadcast: bool = False  # the user asks that the right side go whole to every task

    @property
    def children(self) -> tuple[Operator, ...]:
        return (self.left, self.right)

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return self.left.output + (() if self.kind in (JoinKind.SEMI, JoinKind.ANTI) else self.right.output)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        keys = tuple(column for key in self.keys for column in (key.left, key.right))
        return keys if self.condition is None else (*keys, self.condition)

    def with_children(self, *children: Operator) -> Self:
        return changed(self, left=children[0], right=children[1])


@dataclass(frozen=True, eq=False)
class Union(DefinesColumns, Variadic):
    """UNION ALL. Each input's output matches `columns` by position and type."""

    columns: tuple[Column, ...]


@dataclass(frozen=True, eq=False)
class Window(Unary):
    """Adds a column per call. The calls share one partitioning and order; their arguments are columns or literals."""

    partition_by: tuple[Column, ...]
    order_by: tuple[SortKey, ...]
    calls: Mapping[Column, WindowCall]
    limit: int | None = None  # rows that rank below this in their partition may be left out

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return (*self.child.output, *self.calls)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.partition_by, *(key.column for key in self.order_by), *self.calls.values())


@dataclass(frozen=True, eq=False)
class Sort(Unary):
    """ORDER BY, of which only the first `limit` rows are needed."""

    keys: tuple[SortKey, ...]
    limit: int | None = None

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(key.column for key in self.keys)


@dataclass(frozen=True, eq=False)
class Distribute(Unary):
    """DISTRIBUTE BY and SORT BY: rows with equal keys go to one task, and each task's rows are sorted."""

    keys: tuple[Column, ...]
    sort_keys: tuple[SortKey, ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (*self.keys, *(key.column for key in self.sort_keys))


@dataclass(frozen=True, eq=False)
class Limit(Unary):
    count: int
    offset: int = 0


@dataclass(frozen=True, eq=False)
class Generate(Unary):
    """A table function: joins each row to the rows that `rows` holds for it.

    `rows` is an array, of one row per element, or a struct, which is one row unless it is NULL. With `unnest`, the
    struct's fields become `columns`; otherwise the element is the only column.
    """

    name: str
    rows: Expr
    columns: tuple[Column, ...]
    unnest: bool
    outer: bool = False

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return self.child.output + self.columns

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return (self.rows,)


@dataclass(frozen=True, eq=False)
class Transform(DefinesColumns, Unary):
    """Pipes the child's columns through a command, encoded as `input_storage`, and reads `columns` back."""

    command: str
    columns: tuple[Column, ...]
    input_storage: Storage = field(default_factory=Storage)
    output_storage: Storage = field(default_factory=Storage)
    files: tuple[str, ...] = ()  # what ADD FILE placed in the command's working directory
    settings: Mapping[str, str] = field(default_factory=dict)  # the command gets them as environment variables
    shell: bool = False  # the command is a line for sh, which also looks for programs in its working directory

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.child.output


@dataclass(frozen=True, eq=False)
class Process(DefinesColumns, Variadic):
    """A hand-built DAG's vertex. `function` takes a frame of each input's `reads`, and gives one of `columns`.

    It is called for each batch of the input at `streamed`, with all of the others; without one, once in each task.
    """

    reads: tuple[tuple[Column, ...], ...]
    columns: tuple[Column, ...]
    name: str
    function: Callable[..., pl.DataFrame]
    streamed: int | None = None

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(column for columns in self.reads for column in columns)


@dataclass(frozen=True, eq=False)
class Shared(Unary):
    """One reader of rows that are computed once. All readers hold the same `child` object.

    `items` maps each of this reader's columns to the child's.
    """

    items: Mapping[Column, Column]

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return tuple(self.items)

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return tuple(self.items.values())


@dataclass(frozen=True)
class WriteTarget:
    """Where a statement's rows go. For a directory, `table` only describes the place, columns and format."""

    table: Table
    overwrite: bool = False
    static_partition: tuple[str, ...] = ()  # values of the leading partition columns; the others are dynamic
    if_not_exists: bool = False
    create: bool = False  # CREATE TABLE AS SELECT
    directory: bool = False
    file_prefix: str = ""  # such as part-r-, for files that are named as Hadoop's jobs name theirs
    lossless: bool = False  # refuse a value that would not read back, which Hive's INSERT stores all the same

    @property
    def is_dynamic(self) -> bool:
        return len(self.static_partition) < len(self.table.partition_columns)


@dataclass(frozen=True, eq=False)
class Write(Unary):
    """Its child gives the table's columns in their declared types, the dynamic partition columns, then `bucket`."""

    target: WriteTarget
    bucket: Column | None = None  # an INT: the number of each row's bucket

    @cached_property
    def output(self) -> tuple[Column, ...]:
        return ()

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.child.output


@dataclass(frozen=True, eq=False)
class Fetch(Unary):
    """Hands the child's columns to the client, under `names` (as Hive's header shows them: `t.a`, `_c1`)."""

    names: tuple[str, ...]

    @property
    def expressions(self) -> tuple[Expr, ...]:
        return self.child.output


@dataclass(frozen=True, eq=False)
class Statement(Variadic):
    """A plan's root. Its inputs are one `Fetch`, or a `Write` for each INSERT clause."""

    @property
    def output(self) -> tuple[Column, ...]:
        return ()


def walk(root: Operator) -> Iterator[Operator]:
    """Yield each operator once, parents first."""
    pending, seen = [root], set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            pending.extend(reversed(node.children))


def children_first(root: Operator) -> list[Operator]:
    """List each operator once, after all that it reads."""
    listed: dict[Operator, None] = {}

    def visit(node: Operator) -> None:
        if node not in listed:
            for child in node.children:
                visit(child)
            listed[node] = None

    visit(root)
    return list(listed)


def map_children(node: Operator, change: Callable[[Operator], Operator]) -> Operator:
    """Apply `change` to each child; return the same operator when none changes."""
    if isinstance(node, Unary):
        child = change(node.child)
        return node if child is node.child else changed(node, child=child)
    old = node.children
    new = tuple([change(child) for child in old])
    return node if new == old else node.with_children(*new)


def rewrite(root: Operator, change: Callable[[Operator], Operator]) -> Operator:
    """Apply `change` to each operator once, children first, so that what was shared stays shared."""
    done: dict[Operator, Operator] = {}

    def visit(node: Operator) -> Operator:
        if node not in done:
            done[node] = change(map_children(node, visit))
        return done[node]

    return visit(root)


def swapped(root: Operator, old: Operator, new: Operator) -> Operator:
    """Put `new` where `old` stands in the tree."""
    return rewrite(root, lambda node: new if node is old else node)
