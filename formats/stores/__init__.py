"""Object stores and other remote file systems, through fsspec. `formats.filesystem` is the way in."""

from formats.stores.store import Store, side_by_side

__all__ = ["Store", "side_by_side"]
