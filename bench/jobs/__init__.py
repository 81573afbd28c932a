"""Whole jobs, timed as whole processes beside DuckDB and Polars SQL. docs/benchmarks.md has the method."""
