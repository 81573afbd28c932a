"""Python files from ADD FILE, as modules that no other session sees."""

import builtins
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any

from dagengine.udfs.declarations import Udf
from dagengine.udfs.failures import FAILURES, failure
from formats import filesystem

Sources = tuple[tuple[str, bytes], ...]  # each file's path and content


def read_sources(paths: Sequence[str]) -> Sources:
    return tuple((path, filesystem.read_bytes(path)) for path in paths if path.endswith(".py"))


class Modules:
    """Runs each file at its first use. The files may import one another by name."""

    def __init__(self, sources: Sources, predefined: Mapping[str, object] | None = None) -> None:
        self.sources = sources
        self._builtins = {**vars(builtins), **(predefined or {}), "__import__": self._import}
        self._files = {PurePosixPath(path).stem: (path, content) for path, content in sources}
        self._loaded: dict[str, ModuleType] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def load(self, name: str) -> ModuleType:
        if name not in self._loaded:
            path, content = self._files[name]
            module = self._loaded[name] = ModuleType(f"{name}_{id(self):x}")
            module.__dict__.update(__file__=path, __builtins__=self._builtins)
            sys.modules[module.__name__] = module  # dataclasses and annotations look a class's module up there
            try:
                exec(compile(content, path, "exec", dont_inherit=True), module.__dict__)
            except FAILURES as error:
                del self._loaded[name], sys.modules[module.__name__]
                line = error.lineno if isinstance(error, SyntaxError) else None
                raise failure(f"Loading {name}", (path, line or 1), error) from error
        return self._loaded[name]

    def close(self) -> None:
        for module in self._loaded.values():
            sys.modules.pop(module.__name__, None)

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        return self.load(name) if name in self and not level else __import__(name, globals, locals, fromlist, level)


@dataclass(eq=False)
class FileUdf(Udf[..., Any]):
    """Travels to another process as its files' text, since their globals may hold what cannot be pickled."""

    sources: Sources = field(default=(), repr=False)
    path: str = ""  # module.function

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (self.sources, self.path)


def function_in(modules: Modules, path: str) -> FileUdf | None:
    module, _, name = path.partition(".")
    if not callable(found := getattr(modules.load(module), name, None)):
        return None
    udf = found if isinstance(found, Udf) else Udf(found)
    return FileUdf(**{each.name: getattr(udf, each.name) for each in fields(Udf)}, sources=modules.sources, path=path)


@lru_cache(maxsize=64)
def _received(sources: Sources, path: str) -> FileUdf | None:
    return function_in(Modules(sources), path)
