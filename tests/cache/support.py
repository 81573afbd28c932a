import time

from dagengine.runtime.cache import CACHE, entry
from dagengine.runtime.cache.pacing import PACE
from dagengine.runtime.cache.reads import READS


def read(session, sql):
    """Return a query's rows, and whether it read any file."""
    result = session.execute(sql)
    return result.rows(), result.record.counters.table_bytes_read > 0


def restart():
    """Leave the cache as a new process would find it."""
    CACHE.forget(lambda _: True)
    READS.__init__()
    PACE.__init__()
    entry._verified.clear()
    time.sleep(0.025)  # a file is not cached while it could still change within one tick of the clock
