"""Where dropped and overwritten files wait: `.Trash/until-<UTC hour>/<time of removal>/<former path>`."""

import os
import re
import time

from dagengine.warehouse.folders import Folders
from formats import filesystem

_LAST_HOUR = 253_402_297_200  # of the year 9999


def new_checkpoint(minutes: int) -> str:
    """Name a trash directory that is kept for at least `minutes`. The name says when it expires."""
    now = time.time()
    removed = f"{time.strftime('%Y-%m-%dT%H.%M.%S', time.gmtime(now))}-{os.urandom(4).hex()}"
    return os.path.join(_until(min(now + minutes * 60 + 3600, _LAST_HOUR)), removed)


def is_expired(name: str) -> bool:
    return name <= _until(time.time()) and bool(re.fullmatch(r"until-[\d-]{10}T\d\d", name))


def delete_expired(folders: Folders) -> None:
    for name in filter(is_expired, filesystem.list_names(folders.trash)):
        filesystem.remove(os.path.join(folders.trash, name))


def _until(seconds: float) -> str:
    return time.strftime("until-%Y-%m-%dT%H", time.gmtime(seconds))
