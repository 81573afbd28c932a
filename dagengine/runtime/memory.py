"""How a process's memory is divided among its cache, edges and tasks, and which tasks may start."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from math import ceil
from threading import Condition, Event

import polars as pl

from dagengine.errors import ExecutionError
from dagengine.runtime.cancellation import check_cancelled
from dagengine.runtime.cgroups import cgroup_limits
from planner.settings import Settings
from planner.settings.capacity import MEMORY_LIMIT, SPILL_DIRECTORY
from planner.settings.execution import CACHE_BYTES
from planner.tuning import Tuning

DEFAULT_SHARE = 0.8
_WORKING_COPIES = 3  # an operator's input, its hash table or sort order, and its output
_LEAST_FOR_POLARS = 64 << 20
_WAIT_SECONDS = 0.05
_RELEASE_SECONDS = 0.25  # Polars' allocator returns freed memory little by little, over a second and a half


@dataclass(frozen=True)
class Budget:
    """One process's limit in eighths: three for the cache, two for edges and three for running tasks."""

    limit: int
    cache: int
    scratch: str  # as it was set, since each machine has its own default
    tuning: Tuning

    @classmethod
    def of(cls, settings: Settings, limit: int = 0) -> "Budget":
        limit = limit or settings[MEMORY_LIMIT] or int(_machine_memory() * DEFAULT_SHARE)
        asked = settings[CACHE_BYTES]
        cached = limit * 3 // 8 if asked < 0 else min(asked, limit * 5 // 8)
        return cls(limit, cached, settings[SPILL_DIRECTORY], settings.tuning)

    @property
    def edges(self) -> int:
        return min(self.limit // 4, self.limit * 5 // 8 - self.cache)

    @property
    def task_bytes(self) -> int:
        """The most input that one task holds in memory."""
        return max(self.limit // 8, 1)

    @property
    def largest_cached_column(self) -> int:
        """As decoded. Loading it takes several copies, in the memory of edges and tasks."""
        return max(self.limit // 4, self.tuning.always_cacheable_bytes)

    def check_fits(self, size: int, what: str) -> None:
        """Refuse rows that cannot be worked on in parts, before the system kills the process for them."""
        if (needed := _WORKING_COPIES * size) > max(self.limit, self.tuning.always_allowed_bytes):
            raise ExecutionError(
                f"{what} needs at least {ceil(needed / 2**20):,} MB of memory at once. Raise {MEMORY_LIMIT.name}, or "
                "leave out the key that has most of the rows."
            )

    @property
    def directory(self) -> str:
        default = os.path.join(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "dagengine", "scratch")
        return os.path.abspath(os.path.expanduser(self.scratch or default))


@cache
def _machine_memory() -> int:
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *cgroup_limits()])


@lru_cache(maxsize=1)
def limit_polars(budget: Budget) -> None:
    """Have Polars' groupings spill, and its scans read less far ahead. It counts cache and edges too."""
    os.environ["POLARS_OOC_MEMORY_BUDGET_MB"] = str(max(budget.limit * 5 // 8, _LEAST_FOR_POLARS) >> 20)
    os.environ["POLARS_OOC_SPILL_DIR"] = folder = os.path.join(budget.directory, f"polars-{os.uname().nodename}")
    ahead = min(budget.limit // 32, budget.tuning.read_ahead_bytes * pl.thread_pool_size())
    os.environ["POLARS_ROW_GROUP_PREFETCH_KBYTES_BUDGET"] = str(max(ahead >> 10, 1024))
    pl.Config.reload_env_vars()
    with suppress(OSError):  # Polars makes a private folder for each process, and leaves it if that is killed
        for pid in filter(str.isdigit, os.listdir(folder)):
            if not _is_running(int(pid)):
                shutil.rmtree(os.path.join(folder, pid), ignore_errors=True)


def limit_polars_disk(budget: Budget) -> None:
    """On a full disk Polars prints a panic. Told the free space, it stops short, and our next spill says why."""
    free = 0
    with suppress(OSError):
        os.makedirs(budget.directory, 0o700, exist_ok=True)
        free = shutil.disk_usage(budget.directory).free
    os.environ["POLARS_OOC_DISK_BUDGET_MB"] = str(free // 2 >> 20)
    pl.Config.reload_env_vars()


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def _release_freed_memory(budget: Budget, stop: Event) -> None:
    """Have the allocators return what earlier statements freed, since other threads and libraries cannot reuse it."""
    if (used := _resident_bytes()) > budget.limit // 2 and (pyarrow := sys.modules.get("pyarrow")):
        pyarrow.default_memory_pool().release_unused()
    while used > budget.limit // 2 and not stop.wait(_RELEASE_SECONDS):
        before, used = used, _resident_bytes()
        if before - used < budget.tuning.min_released_bytes:
            return


def _resident_bytes() -> int:
    """Give 0 where the system does not say."""
    with suppress(OSError), open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return 0


class _Admission:
    """Shared by all sessions of the process."""

    def __init__(self) -> None:
        self._changed = Condition()
        self._claimed = 0
        self._released_for: Budget | None = None  # each statement has its own

    @contextmanager
    def admitted(self, input_bytes: int, budget: Budget, stop: Event) -> Iterator[None]:
        """Wait until there is memory for a task with this much input. A large one runs alone."""
        claim, most = _WORKING_COPIES * min(input_bytes, budget.task_bytes), _WORKING_COPIES * budget.task_bytes
        with self._changed:
            while self._claimed + claim > most:
                check_cancelled(stop)
                self._changed.wait(_WAIT_SECONDS)
            self._claimed += claim
        try:
            limit_polars(budget)
            is_large = input_bytes > max(budget.task_bytes, budget.tuning.min_released_bytes)
            if is_large and budget is not self._released_for:
                self._released_for = budget
                _release_freed_memory(budget, stop)
            yield
        finally:
            with self._changed:
                self._claimed -= claim
                self._changed.notify_all()


admitted = _Admission().admitted
