"""User-defined functions in Python: how they are declared, found, typed and called."""
