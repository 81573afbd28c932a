"""The memory limits that Linux control groups put on this process, as Docker, systemd and Slurm set them."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# By file system type. Past memory.high a process is not killed, but slowed until it all but stops.
_LIMIT_FILES = {"cgroup2": ("memory.max", "memory.high"), "cgroup": ("memory.limit_in_bytes",)}


def cgroup_limits(process: Path = Path("/proc/self")) -> Iterator[int]:
    """Yield, in bytes, the limits of the process's own group and of all the groups above it."""
    groups = {}
    for line in _lines(process / "cgroup"):
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = Path(group)
    for line in _lines(process / "mountinfo"):
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind in groups and (kind == "cgroup2" or "memory" in options):
            # A container's mount shows only the tree below `root`.
            root, mount, own = fields[3], Path(fields[4]), groups[kind]
            below = own.relative_to(root) if own.is_relative_to(root) else Path()
            files = (mount / folder / name for folder in (below, *below.parents) for name in _LIMIT_FILES[kind])
            yield from (int(limit) for file in files for limit in _lines(file) if limit.isdigit())


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes()).splitlines()
    return []
