"""A DAG and its run, for people: EXPLAIN's text and JSON here, pictures in `drawing`."""

from planner.explain.statement import explain, explain_command

__all__ = ["explain", "explain_command"]
