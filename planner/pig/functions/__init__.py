"""Pig's functions. One that means what a function of HiveQL means calls that one.

Importing a module of this package registers its functions.
"""

from collections.abc import Iterable, Sequence

from planner.errors import SemanticError, UnsupportedError, did_you_mean
from planner.pig.functions import aggregates, collections, dates, from_hiveql, numbers, strings  # noqa: F401
from planner.pig.functions.registry import BUILTINS
from planner.pig.scope import FunctionSpec, Scope
from planner.pig.values.types import PigType
from planner.pig.values.value import Value


def call_function(spec: FunctionSpec, args: Sequence[Value], scope: Scope, undeclared: PigType) -> Value:
    spec = scope.resolve(spec)
    name = spec.name.removeprefix("org.apache.pig.builtin.")
    if name in BUILTINS and spec.name not in scope.python:
        return BUILTINS[name](args, spec.options)
    if function := scope.python_function(spec):
        return function(args, spec.options, undeclared)
    raise unknown_function(spec, [*BUILTINS, *scope.defined, *scope.python])


def unknown_function(spec: FunctionSpec, known: Iterable[str]) -> SemanticError:
    spellings = {name.lower(): name for name in known}
    if hint := did_you_mean(spec.name, spellings):
        close = hint.split("'")[1]
        return SemanticError(f"Could not resolve {spec.name}. Did you mean '{spellings[close]}'?")
    return UnsupportedError(
        f"Could not resolve {spec.name}. Java classes do not run here: "
        f"REGISTER a Python file that defines {spec.short_name}."
    )
