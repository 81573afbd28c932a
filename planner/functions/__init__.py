"""Hive's built-in functions, one module per family, and the rules that type a call."""

from planner.functions.calls import aggregate_call, call, cast, table_call, window_call
from planner.functions.coercion import common_type, comparison_type, union_type
from planner.functions.folding import fold
from planner.functions.registry import DEFAULT, Entry, FunctionContext, TableRows, lookup, names

__all__ = [
    "DEFAULT",
    "Entry",
    "FunctionContext",
    "TableRows",
    "aggregate_call",
    "call",
    "cast",
    "common_type",
    "comparison_type",
    "fold",
    "lookup",
    "names",
    "table_call",
    "union_type",
    "window_call",
]
