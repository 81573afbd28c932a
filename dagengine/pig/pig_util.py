"""What a registered file may import as `pig_util`."""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])


def outputSchema(schema: str) -> Callable[[_Function], _Function]:
    """Declare what a function returns, as in `@outputSchema('word:chararray')`."""

    def declare(function: _Function) -> _Function:
        function.outputSchema = schema  # type: ignore[attr-defined]
        return function

    return declare
