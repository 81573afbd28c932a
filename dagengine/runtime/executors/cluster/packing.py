"""Tasks as bytes. Plain pickle will not do: functions hold lambdas, and expressions hash by identity."""

import sys
from dataclasses import fields
from functools import lru_cache
from importlib import import_module
from io import BytesIO
from typing import Any

import cloudpickle

from formats.stores import Store
from formats.types import HiveType
from planner.plan.expressions import Column, Expr
from planner.plan.functions import AggregateFunction, ScalarFunction, WindowFunction

_DRIVER_IDS = 10**9  # keeps the plan's columns apart from those that a worker makes as it runs
_CONSTANTS = (ScalarFunction, AggregateFunction, WindowFunction, HiveType)


def pack(value: object, with_secrets: bool) -> bytes:
    (_TrustingPacker if with_secrets else _Packer)(buffer := BytesIO()).dump(value)
    return buffer.getvalue()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Column):
            return Column, (value.name, value.type, value.id + _DRIVER_IDS)
        if isinstance(value, Expr):  # built anew, so that its hash is the worker's
            return type(value), tuple(getattr(value, field.name) for field in fields(value))  # type: ignore[arg-type]
        if isinstance(value, _CONSTANTS) and (name := _constant_names(len(sys.modules)).get(id(value))):
            return _constant, name  # code tests for these with `is`
        return super().reducer_override(value)


class _TrustingPacker(_Packer):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Store):
            return type(value), (value.bucket, value.options, value.secrets)
        return super().reducer_override(value)


@lru_cache(maxsize=1)
def _constant_names(modules_loaded: int) -> dict[int, tuple[str, str]]:
    return {
        id(value): (module, name)
        for module, loaded in list(sys.modules.items())
        if module.startswith(("planner.", "formats."))
        for name, value in list(vars(loaded).items())
        if isinstance(value, _CONSTANTS)
    }


def _constant(module: str, name: str) -> object:
    return getattr(import_module(module), name)
