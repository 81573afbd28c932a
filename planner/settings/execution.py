"""Settings that decide how a plan runs. None of them changes an answer."""

from planner.settings.registry import Setting

ENGINE = Setting(
    "hive.execution.engine",
    "tez",
    "One in-memory DAG, or a chain of jobs. spark runs tez, with a notice.",
    choices=("tez", "mr"),
    replaced=("spark",),
)
REDUCERS = Setting(
    "mapreduce.job.reduces",
    -1,
    "Tasks per reducer vertex. -1 follows its input's size.",
    aliases=("mapred.reduce.tasks",),
)
MAP_TASKS = Setting(
    "dagengine.tasks.map", 0, "Tasks per map vertex, if its files can be cut so. 0 follows their size.", minimum=0
)
BYTES_PER_REDUCER = Setting("hive.exec.reducers.bytes.per.reducer", 2 << 30, "Input bytes per reduce task.", minimum=1)
MAX_REDUCERS = Setting("hive.exec.reducers.max", 64, "The most tasks that size alone gives a reducer.", minimum=1)
SPLIT_BYTES = Setting(
    "mapreduce.input.fileinputformat.split.maxsize",
    4 << 30,
    "File bytes per map task.",
    aliases=("mapred.max.split.size",),
    minimum=1,
)
VECTORIZED = Setting("hive.vectorized.execution.enabled", True, "When false, operators get one row at a time.")
BATCH_SIZE = Setting("dagengine.batch.size", 0, "Rows per batch. 0 leaves it to the engine.", minimum=0)
COUNT_BATCHES = Setting("dagengine.batch.count", False, "Count the batches that scans give. This slows small batches.")
PARALLEL_TASKS = Setting(
    "dagengine.tasks.parallel", 0, "Tasks to run at once. 0 is one a core, and at least 2.", minimum=0
)
PARALLEL_JOBS = Setting("hive.exec.parallel", False, "On mr, run jobs that do not depend on each other at once.")
KEEP_SCRATCH = Setting("keep.failed.task.files", False, "Keep a run's files of map output until the session ends.")
CACHE_BYTES = Setting(
    "dagengine.cache.size",
    -1,
    "Memory for decoded columns. 0 turns the cache off; -1 is 3/8 of dagengine.memory.limit.",
    minimum=-1,
)
CACHE_AFTER_READS = Setting(
    "dagengine.cache.after.reads",
    1,
    "Reads of a column before it may be cached. 0 caches it at once, whatever that costs.",
    minimum=0,
)
CACHE_DIRECTORY = Setting(
    "dagengine.cache.directory", "", "Where cached columns are kept. Empty is ~/.cache/dagengine."
)
CACHE_DISK_BYTES = Setting(
    "dagengine.cache.disk.size",
    -1,
    "Disk for cached columns. 0 keeps them in memory only; -1 is a tenth of the free space, up to 20g.",
    minimum=-1,
)
