"""Each operator as a step of a lazy Polars pipeline."""
