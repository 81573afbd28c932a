"""Settings of the warehouse: its place, locks and trash, and what a path in a statement means."""

import os
import re

from planner.errors import SemanticError, UnsupportedError
from planner.settings.registry import Setting, Settings

DIRECTORY = Setting(
    "hive.metastore.warehouse.dir", "", "The warehouse, metastore included. Empty means one in the user's data folder."
)
OVERLAY = Setting(
    "dagengine.warehouse.overlay",
    "",
    "A directory that takes every change in place of the warehouse and other locations, which are then only read.",
)
HDFS_ROOT = Setting(
    "dagengine.hdfs.root", "", "The local directory that stands for / in hdfs:// URIs and absolute paths without LOCAL."
)
LOCK_TIMEOUT = Setting("dagengine.lock.timeout", 300.0, "Seconds that a statement waits for a table that is in use.")
TRASH_MINUTES = Setting(
    "fs.trash.interval", 1440, "Minutes that dropped and overwritten files stay in the trash. 0 keeps none.", minimum=0
)
GATHER_STATISTICS = Setting("hive.stats.autogather", True, "Record numRows, numFiles and totalSize on each write.")
MAX_PARTITIONS = Setting(
    "hive.exec.max.dynamic.partitions", 1000, "The most dynamic partitions that one INSERT may write.", minimum=0
)
MAX_PARTITIONS_PER_TASK = Setting(
    "hive.exec.max.dynamic.partitions.pernode", 100, "The most dynamic partitions that one task may write.", minimum=0
)
MAX_FILES = Setting("hive.exec.max.created.files", 100_000, "The most files that one INSERT may write.", minimum=0)
ERROR_ON_EMPTY_PARTITION = Setting(
    "hive.error.on.empty.partition", False, "Fail an INSERT into dynamic partitions that writes no rows."
)


def resolve_path(text: str, settings: Settings, local: bool = False) -> str:
    """Return the absolute path that a statement means by a path or URI, with or without the word LOCAL."""
    if not text.strip() or "\0" in text:
        raise SemanticError(f"Invalid path {text!r}: it is empty or holds a NUL character.")
    uri = re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", text, re.DOTALL)
    scheme, host, path = (uri[1].lower(), uri[2], uri[3] or "/") if uri else ("", "", text)
    root = settings[HDFS_ROOT]
    if scheme == "file":
        if host not in (None, "", "localhost"):
            raise SemanticError(f"Invalid path '{text}': it names the host '{host}'. Write file:///{host}{path}.")
    elif scheme and local:
        raise SemanticError(f"Invalid path '{text}': with LOCAL, a path has no scheme other than file.")
    elif scheme == "hdfs" and not root:
        raise UnsupportedError(
            f"Cannot reach '{text}': there is no HDFS here. Set {HDFS_ROOT.name} to a directory that stands for it."
        )
    elif scheme not in ("", "hdfs"):
        raise UnsupportedError(f"The file system '{scheme}' is not supported. Copy its files to a local directory.")
    elif root and not local and path.startswith("/"):
        # Normalised first, so that `..` stops at the root as it does on a cluster.
        path = os.path.join(os.path.expanduser(root), os.path.normpath(path).lstrip("/"))
    return "/" + os.path.abspath(path).lstrip("/")
