"""The choices of settings that `--vary` asks for, and their names."""

from collections.abc import Mapping, Sequence
from itertools import product

from planner.errors import SemanticError, did_you_mean
from planner.settings import KNOWN
from planner.settings.execution import ENGINE, VECTORIZED
from planner.settings.warehouse import FIXED_AT_START, OVERLAY

MAX_SIDES = 64


def variants(vary: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    """Return every combination of the values. With none, mr and tez."""
    choices = {}
    for key, values in (vary or {ENGINE.name: ("mr", "tez")}).items():
        if key not in KNOWN:
            raise SemanticError(
                f"Cannot vary {key}: no such setting changes how a query runs.{did_you_mean(key, KNOWN)}"
            )
        if key in (*FIXED_AT_START, OVERLAY.name):
            raise SemanticError(f"Cannot vary {key}: every side reads the same warehouse.")
        for value in values:
            KNOWN[key].parse(value)
        choices[KNOWN[key].name] = list(dict.fromkeys(values))
    combined = [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
    if not 2 <= len(combined) <= MAX_SIDES:
        raise SemanticError(f"A comparison has 2 to {MAX_SIDES} sides, not {len(combined)}. Write --vary KEY=A,B.")
    return combined


def variant_name(settings: Mapping[str, str]) -> str:
    return ", ".join(_brief(*setting) for setting in settings.items())


def _brief(key: str, value: str) -> str:
    if key == ENGINE.name:
        return value
    if key == VECTORIZED.name:
        return "vectorized" if VECTORIZED.parse(value) else "row mode"
    words = key.split(".")[1:]
    return f"{'.'.join(words[-3:])}={value}"
