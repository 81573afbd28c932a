"""Hive's values as Polars expressions: their text, their display and the casts between them."""
