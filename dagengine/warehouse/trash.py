"""Where dropped and overwritten files wait: `.Trash/until-<UTC hour>/<time of removal>/<former path>`."""

import os
import re
import time

from dagengine.warehouse.places import Places
from formats import filesystem

_LAST_HOUR = 253_402_297_200  # of the year 9999


def new_bin(places: Places, minutes: int) -> str:
    """Name a directory that lasts at least so long. Its name holds its end, so no other session's setting counts."""
    now = time.time()
    removed = f"{time.strftime('%Y-%m-%dT%H.%M.%S', time.gmtime(now))}-{os.urandom(4).hex()}"
    return os.path.join(places.trash, _until(min(now + minutes * 60 + 3600, _LAST_HOUR)), removed)


def delete_expired(places: Places) -> None:
    now = _until(time.time())
    for name in filesystem.list_names(places.trash):
        if name <= now and re.fullmatch(r"until-[\d-]{10}T\d\d", name):
            filesystem.remove(os.path.join(places.trash, name))


def _until(seconds: float) -> str:
    return time.strftime("until-%Y-%m-%dT%H", time.gmtime(seconds))
