"""EXPLAIN's options."""

from planner.hiveql.commands import parse_command
from planner.hiveql.commands.base import Explain
from planner.hiveql.cursor import Cursor

_OPTIONS = ("EXTENDED", "FORMATTED", "DEPENDENCY", "LOGICAL", "AUTHORIZATION", "ANALYZE", "VECTORIZATION")


def parse(cursor: Cursor) -> Explain:
    cursor.expect("EXPLAIN")
    flags, detail = {}, "SUMMARY"
    while not cursor.at("ANALYZE TABLE") and (option := cursor.accept_one(*_OPTIONS, "REOPTIMIZATION")):
        if option in _OPTIONS:  # a plan is never optimised twice, so REOPTIMIZATION shows the plain one
            flags[option.lower()] = True
        if option == "VECTORIZATION":
            flags["only"] = cursor.accept("ONLY")
            detail = cursor.accept_one("SUMMARY", "OPERATOR", "EXPRESSION", "DETAIL") or detail
    if cursor.at("EXPLAIN"):
        raise cursor.error("EXPLAIN cannot explain another EXPLAIN.")
    statement = cursor.rest("a statement")
    return Explain(statement, parse_command(statement), detail=detail.lower(), **flags)
