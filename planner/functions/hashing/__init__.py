"""Hive's own hashes, which decide the bucket that a row is stored in."""
