"""Settings of the warehouse: its place, locks and trash, and what a path in a statement means."""

import os
import re

from formats import filesystem
from formats.table import DEFAULT_PARTITION
from planner.errors import SemanticError, UnsupportedError
from planner.settings.registry import Setting, Settings

DIRECTORY = Setting(
    "hive.metastore.warehouse.dir",
    "",
    "The warehouse, metastore included. Empty means one in the user's data folder.",
    aliases=("metastore.warehouse.dir",),
)
METASTORE_URL = Setting(
    "dagengine.metastore.url", "", "postgresql://user@host/database or mysql://... Empty means SQLite in the warehouse."
)
METASTORE_PASSWORD = Setting("dagengine.metastore.password", "", "The password, in place of one in the URL.")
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
NULL_PARTITION = Setting(
    "hive.exec.default.partition.name", DEFAULT_PARTITION, "The dynamic partition that takes NULL and the empty string."
)
ERROR_ON_EMPTY_PARTITION = Setting(
    "hive.error.on.empty.partition", False, "Fail an INSERT into dynamic partitions that writes no rows."
)

FIXED_AT_START = (DIRECTORY.name, *DIRECTORY.aliases, METASTORE_URL.name, METASTORE_PASSWORD.name)
# To fsspec these are file systems too, but they cannot list, or they lead to local files past the warehouse's guards.
_NOT_STORES = (
    "http https data local dir git zip tar libarchive reference generic dask arrow_hdfs asyncwrapper "
    "cached blockcache filecache simplecache"
)


def resolve_path(text: str, settings: Settings, local: bool = False) -> str:
    """Return the absolute path or URL that a statement means by a path or URI, with or without the word LOCAL."""
    if not text.strip() or "\0" in text:
        raise SemanticError(f"Invalid path {text!r}: it is empty or holds a NUL character.")
    uri = re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]*):(?://([^/]*)|(?=/))(.*)", text, re.DOTALL)
    scheme, host, path = (uri[1].lower(), uri[2], uri[3] or "/") if uri else ("", "", text)
    root = settings[HDFS_ROOT]
    if uri and re.match(r"[^:]+://[^/@:]*:(?!\d+/)[^@]*@", text):
        raise SemanticError(
            f"Invalid {scheme} path: it holds a password, which would be stored and shown. "
            "For S3, set fs.s3a.access.key and fs.s3a.secret.key."
        )
    if scheme == "file":
        if host not in (None, "", "localhost"):
            raise SemanticError(f"Invalid path '{text}': it names the host '{host}'. Write file:///{host}{path}.")
    elif scheme and local:
        raise SemanticError(f"Invalid path '{text}': with LOCAL, a path has no scheme other than file.")
    elif scheme == "hdfs" and not root:
        raise UnsupportedError(
            f"Cannot reach '{text}': there is no HDFS here. Set {HDFS_ROOT.name} to a directory that stands for it."
        )
    elif scheme in _NOT_STORES.split():
        raise UnsupportedError(f"The file system '{scheme}' is not supported. Copy its files to a local directory.")
    elif scheme not in ("", "hdfs"):
        if not host or "::" in host:
            raise SemanticError(f"Invalid path '{text}': it names no bucket. Write {scheme}://bucket/directory.")
        if "?versionId=" in path:
            raise UnsupportedError(f"Invalid path '{text}': only an object's present version can be used.")
        return filesystem.normalize(f"{scheme}://{host}{path}")
    elif root and not local and path.startswith("/") and not _is_in_warehouse(path, settings):
        # Normalised first, so that `..` stops at the root as it does on a cluster.
        path = os.path.join(os.path.expanduser(root), os.path.normpath(path).lstrip("/"))
    return "/" + os.path.abspath(path).lstrip("/")


def _is_in_warehouse(path: str, settings: Settings) -> bool:
    """A warehouse named by a bare path is local, and a script that uses the same path means the same place."""
    directory = settings[DIRECTORY]
    spellings = (os.path.normpath(directory), os.path.realpath(directory)) if directory.startswith("/") else ()
    return any(filesystem.is_within(os.path.normpath(path), each) for each in spellings)
