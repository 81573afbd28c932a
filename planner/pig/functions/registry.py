"""Pig's built-in functions by name. Unlike HiveQL's, the names are case-sensitive."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from planner.errors import SemanticError, UnsupportedError
from planner.pig.values.casts import implicit
from planner.pig.values.types import PigType
from planner.pig.values.value import Value
from planner.plan.expressions import Literal

_Body = TypeVar("_Body", bound=Callable[..., Value])


@dataclass(frozen=True)
class Builtin:
    name: str
    types: tuple[PigType | None, ...]
    body: Callable[..., Value]

    def __call__(self, args: Sequence[Value], options: Sequence[str]) -> Value:
        signature = inspect.signature(self.body)
        if options and "options" not in signature.parameters:
            raise UnsupportedError(f"{self.name} takes no arguments in DEFINE.")
        try:
            signature.bind(*args)
        except TypeError:
            shown = [each for each in signature.parameters.values() if each.kind is not each.KEYWORD_ONLY]
            names = [
                f"[{p.name}]" if p.default is not p.empty else p.name + "..." * (p.kind is p.VAR_POSITIONAL)
                for p in shown
            ]
            raise SemanticError(f"{self.name} takes ({', '.join(names)}), but got {len(args)}.") from None
        given = [
            implicit(arg, kind, f"Argument {place} of {self.name}") if kind else arg
            for place, (arg, kind) in enumerate(zip(args, self.types + (None,) * len(args), strict=False), 1)
        ]
        return self.body(*given, options=options) if options else self.body(*given)


BUILTINS: dict[str, Builtin] = {}


def builtin(name: str, *types: PigType | None) -> Callable[[_Body], _Body]:
    """The leading arguments are cast to `types`. A keyword `options` gets the strings of a DEFINE."""

    def declare(body: _Body) -> _Body:
        BUILTINS[name] = Builtin(name, types, body)
        return body

    return declare


def constant_of(value: Value, what: str) -> Any:
    if not isinstance(value.expr, Literal) or value.expr.value is None:
        raise UnsupportedError(f"{what} must be a constant.")
    return value.expr.value
