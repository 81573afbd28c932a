"""Pig's relational operators, as operators of the typed plan."""
