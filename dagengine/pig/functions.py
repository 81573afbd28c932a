"""REGISTER: a Python file's functions, called through `dagengine.udfs` with Pig's values."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any

from dagengine.pig import pig_util
from dagengine.udfs.declarations import Udf
from dagengine.udfs.entries import make_entry
from dagengine.udfs.failures import FAILURES, blaming, failure, source_of
from dagengine.udfs.modules import Modules, Sources, function_in, read_sources
from dagengine.udfs.signature import read_signature
from formats.values import utf8
from planner.errors import UnsupportedError
from planner.functions import call
from planner.pig.syntax.schemas import parse_schema
from planner.pig.values.hive_values import from_hive, to_hive
from planner.pig.values.types import BIG_NUMBERS, BIGDECIMAL, BYTEARRAY, DATETIME, REST, Bag, Map, PigType, Slot, Tuple
from planner.pig.values.value import Value, pack
from planner.plan.expressions import Expr

_PIG_UTIL = ("pig_util.py", f"from {pig_util.__name__} import outputSchema".encode())
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)


@dataclass
class _File:
    """Travels to another process as its text."""

    sources: Sources
    name: str

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.sources, {"outputSchema": pig_util.outputSchema})

    @property
    def members(self) -> dict[str, Any]:
        return vars(self.modules.load(self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        return _File, (self.sources, self.name)


def functions_in(path: str) -> "dict[str, Registered]":
    file = _File((_PIG_UTIL, *read_sources([path])), PurePosixPath(path).stem)
    own = file.members["__name__"]
    return {
        name: Registered(file, name)
        for name, each in file.members.items()
        if callable(each) and getattr(each, "__module__", None) == own
    }


@dataclass(frozen=True)
class Registered:
    file: _File
    name: str

    def __call__(self, args: Sequence[Value], options: Sequence[str], undeclared: PigType) -> Value:
        found = self.file.members[self.name]
        if isinstance(found, Udf):
            return self._as_in_hiveql(args, options)
        schema = getattr(found, "outputSchema", None)
        slots = parse_schema(schema).slots if schema else (Slot(None, undeclared),)
        result = slots[0] if len(slots) == 1 else Slot(None, Tuple(slots))
        # As one tuple, which is NULL only in rows that a condition rules out, and for those there is no call.
        given = pack(args)
        adapter = _Adapter(self.file, self.name, tuple(options), given.type, result.type)
        # Pig calls a function for every row, and one may count or draw at random.
        udf = Udf(adapter, "scalar", returns=str(result.type.hive), deterministic=False)
        return Value(self._call(udf, [given.expr]), result.type, result.name)

    def _as_in_hiveql(self, args: Sequence[Value], options: Sequence[str]) -> Value:
        udf = function_in(self.file.modules, f"{self.file.name}.{self.name}")
        assert udf
        if options or read_signature(self.name, udf).kind != "scalar":
            raise UnsupportedError(f"{self.name} must be a scalar function without arguments in DEFINE.")
        return from_hive(self._call(udf, [arg.expr if arg.type is BYTEARRAY else to_hive(arg) for arg in args]))

    def _call(self, udf: Udf[..., Any], args: Sequence[Expr]) -> Expr:
        return call(make_entry(udf, read_signature(self.name, udf), self.name), *args)


@dataclass
class _Adapter:
    """Gives a function tuples, lists of tuples and dicts, and takes those back."""

    file: _File
    name: str
    options: tuple[str, ...]
    takes: PigType
    returns: PigType

    @property
    def func(self) -> Callable[..., Any]:
        """Where errors point."""
        found: Callable[..., Any] = self.file.members[self.name]
        return found

    @cached_property
    def _ready(self) -> Callable[..., Any]:
        """A class is made with the options; a function gets them before its arguments."""
        with blaming(f"The function {self.name}", self.func):
            ready: Any = self.func(*self.options) if inspect.isclass(self.func) else partial(self.func, *self.options)
        return partial(ready)

    def __call__(self, arguments: Any) -> Any:
        function, args = self._ready, _to_python(arguments, self.takes)
        try:
            return _from_python(function(*args), self.returns)
        except FAILURES as error:  # named here, where the arguments are as the function got them
            raise failure(f"The function {self.name}", source_of(self.func), error, args) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return _Adapter, (self.file, self.name, self.options, self.takes, self.returns)


def _fields(values: Any, types: Sequence[PigType]) -> tuple[Any, ...]:
    pairs = zip(values, types, strict=True)
    return tuple(
        field for value, kind in pairs for field in ((value or ()) if kind is REST else [_to_python(value, kind)])
    )


def _to_python(value: Any, kind: PigType) -> Any:
    if value is None:
        return None
    match kind:
        case Tuple(slots):
            return _fields(value.values(), [slot.type for slot in slots])
        case Bag(row):
            return [_to_python(each, row) for each in value]
        case Map(item):
            return {key: _to_python(each, item) for key, each in value.items()}
    if kind is DATETIME:
        return (_EPOCH + value["millis"] * _MILLISECOND).astimezone(timezone(value["offset"] * _MILLISECOND))
    return (Decimal if kind is BIGDECIMAL else int)(value) if kind in BIG_NUMBERS else value


def _from_python(value: Any, kind: PigType) -> Any:
    if value is None:
        return None
    match kind:
        case Tuple(slots):
            fields, fixed = list(value) if isinstance(value, tuple | list) else [value], len(slots) - kind.is_open
            if len(fields) > fixed and not kind.is_open:
                raise ValueError(f"it gave a tuple of {len(fields)} fields for the schema {kind}")
            known = map(_from_python, [*fields, *[None] * fixed], [slot.type for slot in slots[:fixed]])
            return (*known, *([[_from_python(each, BYTEARRAY) for each in fields[fixed:]]] if kind.is_open else []))
        case Bag(row) if not isinstance(value, str):
            return [_from_python(each, row) for each in value]
        case Map(item) if isinstance(value, Mapping):
            return {str(key): _from_python(each, item) for key, each in value.items()}
    if kind is DATETIME and isinstance(value, datetime):
        moment = value if value.tzinfo else value.astimezone()
        return (moment - _EPOCH) // _MILLISECOND, (moment.utcoffset() or timedelta()) // _MILLISECOND
    return _text(value) if kind is BYTEARRAY or kind in BIG_NUMBERS else value


def _text(value: Any) -> str:
    """An untyped result, in the form that a cast reads."""
    match value:
        case None:
            return ""
        case tuple():
            return f"({','.join(map(_text, value))})"
        case list():
            return f"{{{','.join(_text(each if isinstance(each, tuple) else (each,)) for each in value)}}}"
        case dict():
            return f"[{','.join(f'{key}#{_text(each)}' for key, each in value.items())}]"
        case bytes() | bytearray():
            return utf8.decode(bytes(value))
    return str(value).lower() if isinstance(value, bool) else str(value)
