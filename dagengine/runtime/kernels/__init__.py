"""Loops that index arrays by a key, where Polars would hash it. NumPy is slow to load, so it is imported late."""
