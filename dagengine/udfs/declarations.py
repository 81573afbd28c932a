"""The decorators. They are needed only for what a function's annotations leave unsaid."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import update_wrapper
from typing import Any, Generic, Literal, ParamSpec, TypeVar, overload

P = ParamSpec("P")
R = TypeVar("R")
Kind = Literal["scalar", "aggregate", "table"]
Takes = Literal["value", "batch", "expression"]


@dataclass(eq=False)
class Udf(Generic[P, R]):
    """A function with what was declared of it. Calling it calls the function, so that it can be tested alone."""

    function: Callable[P, R]
    kind: Kind | None = None  # None is a table function if it yields, and otherwise a scalar one
    types: tuple[str, ...] = ()
    returns: str | None = None
    takes: Takes = "value"
    deterministic: bool = True
    nullable: bool = False

    def __post_init__(self) -> None:
        update_wrapper(self, self.function, updated=())

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


@dataclass(frozen=True)
class Decorator:
    """Use it bare, or with the arguments' Hive types.

    `returns` is a Hive type or, for a table function, a list of columns such as "word string, place int".
    `takes` says what a parameter without an annotation gets. A function that is not `deterministic` runs for each row.
    With `nullable`, every parameter gets None for NULL, as one annotated with `| None` does.
    """

    kind: Kind

    @overload
    def __call__(self, function: Callable[P, R], /) -> Udf[P, R]: ...

    @overload
    def __call__(
        self,
        *types: str,
        returns: str | None = None,
        takes: Takes = "value",
        deterministic: bool = True,
        nullable: bool = False,
    ) -> Callable[[Callable[P, R]], Udf[P, R]]: ...

    def __call__(self, *types: Any, **options: Any) -> Any:
        if len(types) == 1 and callable(types[0]):
            return Udf(types[0], self.kind, **options)
        return lambda function: Udf(function, self.kind, types, **options)


udf = Decorator("scalar")
udaf = Decorator("aggregate")
udtf = Decorator("table")
