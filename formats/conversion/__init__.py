"""Turns Arrow arrays, Python objects and a file's types into a table's types, and back."""
