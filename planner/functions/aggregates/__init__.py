"""Aggregate functions: a few primitive aggregates with merges, and scalar expressions over them."""
