"""What a statement can refer to, and what translating it needs from outside the planner."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from formats.types import Field
from planner.binder import QueryContext
from planner.errors import SemanticError, did_you_mean
from planner.pig.relation import Relation
from planner.pig.values.types import PigType, Tuple
from planner.pig.values.value import Value


class PythonFunction(Protocol):
    def __call__(self, args: Sequence[Value], options: Sequence[str], undeclared: PigType) -> Value:
        """`options` are its constructor's strings. `undeclared` is the type of its result if it declares none."""


class Host(Protocol):
    """The planner touches no file itself."""

    def read_script(self, path: str) -> str: ...

    def register(self, path: str) -> Mapping[str, PythonFunction]:
        """Run a Python file, and return its functions by name."""

    def locate(self, path: str) -> str:
        """Return the absolute path or URL at which to read a location."""

    def is_local_file(self, path: str) -> bool: ...

    def matching_paths(self, location: str) -> list[str]:
        """Return the files and directories that a location names, or none if one of its patterns matches nothing."""

    def read_beside(self, location: str, name: str) -> tuple[str, bytes] | None:
        """Return the path and content of the file of this name among a location's data files."""

    def orc_columns(self, location: str) -> list[Field] | None:
        """Return the columns of a location's first ORC file."""

    def context(self) -> AbstractContextManager[QueryContext]:
        """The warehouse as it is now. Remote files can be reached while it is open."""


@dataclass(frozen=True)
class FunctionSpec:
    """A function's name and its constructor's arguments, as in PigStorage(',')."""

    name: str
    options: tuple[str, ...] = ()

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class StreamCommand:
    text: str
    files: tuple[str, ...] = ()
    input_delimiter: str = "\t"
    output_delimiter: str = "\t"


@dataclass(frozen=True)
class Scope:
    """Never changed, since a relation may bind its expressions again after its aliases have been reassigned."""

    host: Host
    relations: Mapping[str, Relation] = field(default_factory=dict)
    defined: Mapping[str, FunctionSpec | StreamCommand] = field(default_factory=dict)
    python: Mapping[str, PythonFunction] = field(default_factory=dict)
    stored: Mapping[str, Tuple] = field(default_factory=dict)  # by location: the schemas that earlier STOREs write
    last: str = ""  # the alias that @ stands for

    def relation(self, alias: str) -> Relation:
        if (name := self.last if alias == "@" else alias) not in self.relations:
            raise SemanticError(f"Undefined alias: {alias}.{did_you_mean(alias, self.relations)}")
        return self.relations[name]

    def resolve(self, spec: FunctionSpec) -> FunctionSpec:
        defined = self.defined.get(spec.name)
        return defined if isinstance(defined, FunctionSpec) else spec

    def python_function(self, spec: FunctionSpec) -> PythonFunction | None:
        """A Java class's name finds the registered function that is named as its last part."""
        return self.python.get(spec.name) or self.python.get(spec.short_name)
