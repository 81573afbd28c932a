"""Decoded table columns, kept on disk for every process of a user and in memory while in use. Results are never cached.

`store` holds the columns in use. `load` gets others: `disk` finds them, `entry` maps them and `merge` joins their
parts. What is not there is read by `decode` and encoded by `narrow`, once `reads` and `pacing` say that it is due.
"""

from dagengine.runtime.cache.store import ColumnCache

CACHE = ColumnCache()
