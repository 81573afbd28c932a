"""A DAG and its run in words: EXPLAIN's text and JSON, and what a diagram says."""

from planner.explain.statement import explain, explain_command

__all__ = ["explain", "explain_command"]
