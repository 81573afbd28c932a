"""Immutable, typed expressions and operators."""
