"""Settings that say how much memory a statement gets, and on which machines. None of them changes an answer."""

from planner.settings.registry import Setting

MEMORY_LIMIT = Setting(
    "dagengine.memory.limit",
    0,
    "Memory for a process's tasks, edges and cache, such as 2g. 0 is 80% of the machine's or container's.",
    minimum=0,
)
SPILL_DIRECTORY = Setting(
    "hive.exec.local.scratchdir", "", "Where rows go that outgrow memory. Empty is ~/.cache/dagengine/scratch."
)
EXECUTOR = Setting(
    "dagengine.executor", "threads", "Run tasks in this process, or on a Dask cluster.", choices=("threads", "dask")
)
DASK_ADDRESS = Setting(
    "dagengine.dask.address", "", "A Dask scheduler, such as tls://host:8786. Empty starts a cluster on this machine."
)
DASK_WORKER_TIMEOUT = Setting(
    "dagengine.dask.worker.timeout",
    60,
    "Seconds that a statement waits while the scheduler at dagengine.dask.address has no workers. 0 means no limit.",
    minimum=0,
)
DASK_WORKERS = Setting("dagengine.dask.workers", 2, "Worker processes in a cluster started on this machine.", minimum=1)
ATTEMPTS = Setting(
    "tez.am.task.max.failed.attempts", 4, "Attempts at a task that fails for no fault of the query's.", minimum=1
)
