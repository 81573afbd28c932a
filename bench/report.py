"""Checking answers, and printing results as Markdown."""

import math
import os
import platform
from collections.abc import Iterable, Sequence
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any


def same_rows(expected: Sequence[tuple[Any, ...]], actual: Sequence[tuple[Any, ...]]) -> bool:
    """Compare rows in order, or else sorted, since ties may come in any order."""
    return _same_in_order(expected, actual) or _same_in_order(sorted(expected, key=_key), sorted(actual, key=_key))


def _same_in_order(expected: Sequence[tuple[Any, ...]], actual: Sequence[tuple[Any, ...]]) -> bool:
    return len(expected) == len(actual) and all(
        len(a) == len(b) and all(map(_same_value, a, b)) for a, b in zip(expected, actual, strict=True)
    )


def _same_value(expected: Any, actual: Any) -> bool:
    if isinstance(expected, float) and not math.isfinite(expected):
        return actual is None  # Hive's answer to a division by zero
    if isinstance(expected, float) and isinstance(actual, Decimal):
        # A quotient of decimals is a rounded decimal in Hive and a double in DuckDB: allow one in the last place.
        return math.isclose(expected, actual, abs_tol=1.001 * 10.0 ** int(actual.as_tuple().exponent))
    if float in (type(expected), type(actual)) and None not in (expected, actual):
        return math.isclose(expected, actual, abs_tol=1e-9)
    return bool(expected == actual)


def _key(row: tuple[Any, ...]) -> list[str]:
    return [f"{float(value):.4g}" if isinstance(value, float | Decimal) else str(value) for value in row]


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = [line for line in cpuinfo.read_text().splitlines() if "model name" in line] if cpuinfo.exists() else []
    processor = models[0].partition(": ")[2] if models else platform.processor()
    versions = ", ".join(f"{name} {version(name)}" for name in ("dagengine", "polars", "duckdb"))
    return f"{processor}, {os.cpu_count()} cores; Python {platform.python_version()}, {versions}."
