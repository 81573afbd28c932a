"""Decoded table columns, kept for the whole process and shared by its sessions. Results are never cached."""

from dagengine.runtime.cache.store import ColumnCache

CACHE = ColumnCache()
