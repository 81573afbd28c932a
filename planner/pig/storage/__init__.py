"""LOAD and STORE. Each of Pig's functions is a way to describe files as a table, which `formats` reads or writes."""

from collections.abc import Callable
from functools import partial

from formats.registry import JSON, ORC
from planner.errors import SemanticError, UnsupportedError
from planner.pig.actions import Output
from planner.pig.functions import unknown_function
from planner.pig.relation import Relation
from planner.pig.scope import FunctionSpec, Scope
from planner.pig.storage import delimited, typed
from planner.pig.storage.files import Request
from planner.pig.values.types import Tuple

_LOADERS: dict[str, Callable[[Request, Tuple | None], Relation]] = {
    "PigStorage": delimited.load_delimited,
    "TextLoader": delimited.load_lines,
    "CSVLoader": delimited.load_csv,
    "CSVExcelStorage": delimited.load_csv,
    "JsonLoader": typed.load_json,
    "OrcStorage": typed.load_orc,
    "HCatLoader": typed.load_table,
}
_STORERS: dict[str, Callable[[Request, Relation], Output]] = {
    "PigStorage": delimited.store_delimited,
    "JsonStorage": partial(typed.store_files, storage=JSON),
    "OrcStorage": partial(typed.store_files, storage=ORC),
    "HCatStorer": typed.store_table,
}


def load(location: str, using: FunctionSpec, schema: Tuple | None, alias: str, scope: Scope) -> Relation:
    request = Request(location, using.options, alias, scope)
    if function := scope.python_function(using):
        return delimited.load_with_python(request, schema, function)
    if using.short_name not in _LOADERS:
        raise _unknown(using, "LOAD", list(_LOADERS))
    return _LOADERS[using.short_name](request, schema)


def store(location: str, using: FunctionSpec, relation: Relation, alias: str, scope: Scope) -> Output:
    request = Request(location, using.options, alias, scope)
    if location.endswith((".gz", ".bz", ".bz2")):
        raise UnsupportedError(
            "Compression by a directory's name is not supported. SET hive.exec.compress.output true."
        )
    if function := scope.python_function(using):
        return delimited.store_with_python(request, relation, function)
    if using.short_name not in _STORERS:
        raise _unknown(using, "STORE", list(_STORERS))
    return _STORERS[using.short_name](request, relation)


def _unknown(using: FunctionSpec, verb: str, known: list[str]) -> SemanticError:
    return UnsupportedError(f"{unknown_function(using, ()).message} {verb} can use {', '.join(known)}.")
