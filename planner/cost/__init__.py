"""Estimates of how many rows an operator gives."""
