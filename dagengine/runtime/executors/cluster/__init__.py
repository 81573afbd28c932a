"""Tasks on Dask. It places them, carries their rows between workers, and makes again what a lost worker held."""

from dagengine.errors import ExecutionError
from dagengine.runtime.executors import Executor
from planner.settings import Settings
from planner.settings.capacity import EXECUTOR


def connect(settings: Settings) -> Executor:
    try:
        import distributed  # noqa: F401
    except ImportError:
        raise ExecutionError(f"{EXECUTOR.name}=dask needs Dask: pip install 'dagengine[dask]'.") from None
    from dagengine.runtime.executors.cluster.connection import state_for
    from dagengine.runtime.executors.cluster.driver import Cluster

    return Cluster(state_for(settings), settings)
