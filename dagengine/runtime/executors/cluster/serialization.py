"""Tasks as bytes. Plain pickle will not do: functions hold lambdas, and expressions hash by identity."""

import pickle
import sys
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from importlib import import_module
from io import BytesIO
from typing import Any

import cloudpickle
import polars as pl

from formats.stores.remote import RemoteStore
from formats.types import HiveType
from planner.plan.cached import ColumnInfo
from planner.plan.expressions import AggregateFunction, Column, Expr, Lookup, ScalarFunction, WindowFunction

_LONG_SERIES_BYTES = 1 << 18
_LONG_DICTIONARY = 256  # entries; it serves many statements, so it pays sooner to send it apart
_DRIVER_IDS = 10**9  # keeps the plan's columns apart from those that a worker makes as it runs
_CONSTANTS = (ScalarFunction, AggregateFunction, WindowFunction, HiveType)


def pack(value: object, with_secrets: bool) -> tuple[bytes, list[pl.Series]]:
    """Long series, such as dictionaries, are left out and returned, so that a worker need get each only once."""
    packer = (_TrustingPacker if with_secrets else _Packer)(buffer := BytesIO())
    packer.dump(value)
    return buffer.getvalue(), packer.left_out


def unpack(packed: bytes, left_out: Sequence[pl.Series]) -> Any:
    class Unpacker(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            is_left_out = (module, name) == (__name__, _left_out.__name__)
            return left_out.__getitem__ if is_left_out else super().find_class(module, name)

    return Unpacker(BytesIO(packed)).load()


def _left_out(place: int) -> pl.Series:
    raise AssertionError("`unpack` stands in for this")


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self.left_out: list[pl.Series] = []
        self._long_dictionaries: set[int] = set()  # by id

    def reducer_override(self, value: Any) -> Any:
        match value:
            case ColumnInfo(dictionary=pl.Series() as entries) | Lookup(ordered=True, values=entries):
                if len(entries) > _LONG_DICTIONARY:
                    self._long_dictionaries.add(id(entries))
        if isinstance(value, pl.Series) and (
            id(value) in self._long_dictionaries or value.estimated_size() > _LONG_SERIES_BYTES
        ):
            self.left_out.append(value)
            return _left_out, (len(self.left_out) - 1,)
        if isinstance(value, Column):
            return Column, (value.name, value.type, value.id + _DRIVER_IDS)
        if isinstance(value, Expr):  # built anew, so that its hash is the worker's
            return type(value), _fields_of(value)
        if isinstance(value, _CONSTANTS) and (name := _constant_names(len(sys.modules)).get(id(value))):
            return _constant, name  # code tests for these with `is`
        return super().reducer_override(value)


class _TrustingPacker(_Packer):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, RemoteStore):
            return type(value), (value.bucket, value.options, value.secrets)
        return super().reducer_override(value)


def _fields_of(value: Any) -> tuple[Any, ...]:
    return tuple(getattr(value, field.name) for field in fields(value))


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
