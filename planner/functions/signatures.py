"""Scalar functions with fixed signatures: `@scalar("lpad", STRING, INT, STRING, returns=STRING)`.

A plain type as a parameter takes what Hive casts to it implicitly, and the function receives a Polars expression.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import polars as pl

from formats.types import VOID, DecimalType, HiveType, is_complex
from formats.values.convert import can_convert
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.coercion import conversion_cost
from planner.functions.registry import Args, Entry, FunctionContext, family_of, register
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction

_LOOSE_COST = 1000
_Body = TypeVar("_Body", bound=Callable[..., Any])


@dataclass(frozen=True)
class Parameter:
    """Made by the functions below, which nest: `optional(constant(INT), 0)`."""

    label: str
    type: HiveType | None = None  # None leaves the argument uncast
    accepts: Callable[[HiveType], bool] | None = None
    read: Callable[[Expr], Expr] | None = None
    loose: bool = False
    as_value: bool = False
    constant: bool = False
    optional: bool = False
    default: Literal | None = None
    repeats: bool = False

    def cost(self, given: HiveType) -> int | None:
        if self.type is None:
            return 0 if given == VOID or (self.accepts and self.accepts(given)) else None
        cost = conversion_cost(given, self.type)
        return _LOOSE_COST if cost is None and self.loose and can_convert(given, self.type) else cost


def _parameter(spec: HiveType | Parameter) -> Parameter:
    return spec if isinstance(spec, Parameter) else Parameter(str(spec), spec)


def matching(label: str, accepts: Callable[[HiveType], bool], read: Callable[[Expr], Expr] | None = None) -> Parameter:
    """Takes NULL and any type that passes the test, uncast or as `read` converts it."""
    return Parameter(label, accepts=accepts, read=read)


def loose(spec: HiveType | Parameter) -> Parameter:
    """Takes whatever an explicit CAST would."""
    return replace(_parameter(spec), loose=True)


def constant(spec: HiveType | Parameter) -> Parameter:
    """Must be a constant. The function receives its Python value."""
    return replace(_parameter(spec), constant=True, as_value=True)


def maybe_constant(spec: HiveType | Parameter) -> Parameter:
    """The function receives the Python value of a constant, and a Polars expression otherwise."""
    return replace(_parameter(spec), as_value=True)


def optional(spec: HiveType | Parameter, default: object = None) -> Parameter:
    """May be left out. Then the function receives `default` as a constant or, without one, no argument."""
    parameter = _parameter(spec)
    filler = None if default is None or parameter.type is None else Literal(default, parameter.type)
    return replace(parameter, optional=True, default=filler)


def repeated(spec: HiveType | Parameter) -> Parameter:
    """The last parameter, given any number of times or not at all."""
    return replace(_parameter(spec), optional=True, repeats=True)


ANY = matching("any", lambda _: True)
PRIMITIVE = matching("primitive", lambda given: not is_complex(given))
DECIMAL = matching("decimal", lambda given: isinstance(given, DecimalType))


@dataclass(frozen=True)
class _Signature:
    parameters: tuple[Parameter, ...]
    returns: HiveType | Callable[..., HiveType]
    function: ScalarFunction

    def cost(self, types: tuple[HiveType, ...]) -> int | None:
        parameters = _spread(self.parameters, len(types))
        if len(types) > len(parameters) or not all(parameter.optional for parameter in parameters[len(types) :]):
            return None
        costs = [parameter.cost(given) for parameter, given in zip(parameters, types, strict=False)]
        return None if None in costs else sum(filter(None, costs))

    def bind(self, args: Args) -> Expr:
        bound = []
        for place, (parameter, arg) in enumerate(zip(_spread(self.parameters, len(args)), args, strict=False), 1):
            arg = parameter.read(arg) if parameter.read else arg
            bound.append(arg if parameter.type is None else cast(arg, parameter.type))
            if parameter.constant and not isinstance(bound[-1], Literal):
                raise SemanticError(f"Argument {place} of {self.function.name} must be a constant.")
        bound += [parameter.default for parameter in self.parameters[len(args) :] if parameter.default]
        returns = self.returns if isinstance(self.returns, HiveType) else self.returns(*bound)
        return Call(self.function, tuple(bound), returns)

    def __str__(self) -> str:
        labels = [f"{p.label}..." if p.repeats else f"[{p.label}]" if p.optional else p.label for p in self.parameters]
        return f"({', '.join(labels)})"


def _spread(parameters: tuple[Parameter, ...], count: int) -> tuple[Parameter, ...]:
    if parameters and parameters[-1].repeats:
        return parameters + parameters[-1:] * (count - len(parameters))
    return parameters


class _Overloads:
    """Picks the signature that needs the cheapest casts; the first declared wins a tie."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.signatures: list[_Signature] = []
        self._chosen: dict[tuple[HiveType, ...], _Signature] = {}

    def __call__(self, args: Args, context: FunctionContext) -> Expr:
        types = tuple([arg.type for arg in args])
        if (signature := self._chosen.get(types)) is None:
            signature = self._chosen[types] = self._choose(types)
        return signature.bind(args)

    def _choose(self, types: tuple[HiveType, ...]) -> _Signature:
        costs = [(cost, place) for place, one in enumerate(self.signatures) if (cost := one.cost(types)) is not None]
        if not costs:
            given, wanted = ", ".join(map(str, types)), " or ".join(map(str, self.signatures))
            raise SemanticError(f"Wrong arguments for {self.name}: it takes {wanted}, not ({given}).")
        return self.signatures[min(costs)[1]]


_OVERLOADS: dict[str, _Overloads] = {}


def scalar(
    name: str,
    *specs: HiveType | Parameter,
    returns: HiveType | Callable[..., HiveType],
    aliases: Sequence[str] = (),
    doc: str | None = None,
    strict: bool = True,
    deterministic: bool = True,
    in_python: bool | Callable[[Call], bool] = False,
    with_call: bool = False,
    java_class: str | None = None,
    together: Callable[[pl.Expr, Sequence[tuple[Any, ...]]], pl.Expr] | None = None,
) -> Callable[[_Body], _Body]:
    """Declare one signature. Repeat the name for an overload; the first holds the help and the aliases.

    `returns` is a type, or a function of the cast arguments, which may also refuse them.
    `strict` promises NULL for any NULL argument; a constant NULL then never reaches the function.
    `in_python` marks a function that leaves Polars. `with_call` passes the Call first, for its types.
    `together` lets calls that differ only in their constants share the work, as ScalarFunction describes.
    """
    parameters = tuple(map(_parameter, specs))

    def decorate(body: _Body) -> _Body:
        def lower(call: Call, args: Sequence[pl.Expr]) -> pl.Expr:
            first = (call,) if with_call else ()
            given = [
                arg.value if parameter.as_value and isinstance(arg, Literal) else lowered
                for parameter, arg, lowered in zip(_spread(parameters, len(args)), call.args, args, strict=False)
            ]
            result: pl.Expr = body(*first, *given)
            return result

        leaves_polars = in_python if callable(in_python) else lambda _: bool(in_python)
        if name not in _OVERLOADS:
            _OVERLOADS[name] = _Overloads(name)
            text = (body.__doc__ or "") if doc is None else doc
            register(
                Entry(name, "scalar", _OVERLOADS[name], text, family_of(body), (0, None), tuple(aliases), java_class)
            )
        function = ScalarFunction(name, lower, strict, deterministic, leaves_polars, together)
        _OVERLOADS[name].signatures.append(_Signature(parameters, returns, function))
        return body

    return decorate
