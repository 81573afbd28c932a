"""Between the engine's batches and what a Python program expects: frames of natural types, and plain objects."""
