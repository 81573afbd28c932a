"""Pig's types, casts and operators, as expressions of the typed plan."""
