"""Byte-level parts that several file formats share."""
