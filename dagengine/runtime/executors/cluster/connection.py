"""The process's connections to Dask schedulers. Sessions share them, and so share the workers' caches."""

import atexit
import logging
import os
import sys
from contextlib import ExitStack
from ipaddress import ip_address
from multiprocessing.util import Finalize
from threading import Lock
from urllib.parse import urlsplit

import dask.config
from distributed import Client, LocalCluster, Scheduler, SchedulerPlugin, Security, Worker, WorkerPlugin

from dagengine.errors import ExecutionError
from dagengine.runtime.executors.cluster.state import ClusterState
from formats.stores.temporary import temporary_folder
from planner.settings import Settings
from planner.settings.capacity import ATTEMPTS, DASK_ADDRESS, DASK_WORKERS

_CONNECT_SECONDS = 10
_SWITCH_SECONDS = 0.0002  # how long a task may hold the GIL while another worker waits for rows; the default is 5 ms

_lock = Lock()
_folders = ExitStack()  # of the clusters that this process started
_states: dict[str | int, ClusterState] = {}  # by address or, for a cluster on this machine, by size


def state_for(settings: Settings) -> ClusterState:
    address, workers = settings[DASK_ADDRESS], settings[DASK_WORKERS]
    with _lock:
        dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"})  # tasks carry dictionaries
        if (key := address or workers) in _states and _states[key].is_lost:
            _states.pop(key).close()
        if key not in _states:
            client = _join(address) if address else _start(workers, settings[ATTEMPTS])
            try:
                _states[key] = ClusterState(client)
            except OSError as error:
                client.close()
                raise ExecutionError(f"Cannot reach the Dask scheduler: {error}") from None
        return _states[key]


@atexit.register
def disconnect() -> None:
    """Close every connection, and stop the clusters that this process started."""
    while _states:
        _states.popitem()[1].close()
    _folders.close()


# A child of multiprocessing skips atexit and kills its own children, which Dask would then start again.
Finalize(None, disconnect, exitpriority=1)


def _start(workers: int, attempts: int) -> Client:
    threads = str(max(1, (os.cpu_count() or 1) // workers))
    options = {
        "temporary-directory": _folders.enter_context(temporary_folder()),
        "distributed.scheduler.allowed-failures": attempts - 1,
        "distributed.scheduler.work-stealing-interval": "50ms",
        "distributed.scheduler.active-memory-manager.start": False,  # it would drop workers' copies of dictionaries
        "distributed.scheduler.http.routes": [],  # HTTP has no authentication
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.admin.system-monitor.gil.enabled": False,  # these two would wake each process all the time
        "distributed.admin.tick.interval": "500ms",
        "distributed.nanny.pre-spawn-environ": {},  # Dask would set these in this process too
    }
    # Dask reads this whenever a worker dies, and gives up on one that takes longer to come back.
    dask.config.set({"distributed.deploy.lost-worker-timeout": "1000 days"})
    with dask.config.set(options):
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tls",
            security=True,  # a fresh certificate: without one, any local user could run code as this one
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "plugins": [_PromptScheduler()]},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            env={"POLARS_MAX_THREADS": threads},
            plugins=[_PromptWorker()],
        )
    client = Client(cluster, set_as_default=False)
    assert client.scheduler_comm is not None
    client.scheduler_comm.interval = 0
    return client


class _PromptScheduler(SchedulerPlugin):
    """Dask holds messages back for up to 10 ms to send them in batches, which suits many more tasks than a DAG has."""

    def update_graph(self, scheduler: Scheduler, **_: object) -> None:
        for stream in (*scheduler.stream_comms.values(), *scheduler.client_comms.values()):
            stream.interval = 0


class _PromptWorker(WorkerPlugin):
    def setup(self, worker: Worker) -> None:
        worker.batched_stream.interval = 0
        sys.setswitchinterval(_SWITCH_SECONDS)


def _join(address: str) -> Client:
    try:
        url = urlsplit(address if "://" in address else f"tls://{address}")
        has_more = url.path or url.query or url.fragment or "@" in url.netloc  # Dask would take it for the host's name
        if url.scheme not in ("tls", "tcp") or not (url.hostname and url.port) or has_more:
            raise ValueError
    except ValueError:
        raise ExecutionError(f"{DASK_ADDRESS.name} takes an address like tls://host:8786, not '{address}'.") from None
    if url.scheme == "tcp" and not _is_loopback(url.hostname):
        raise ExecutionError(f"A Dask scheduler on another machine needs TLS. Use tls://{url.netloc}.")
    security = Security(require_encryption=url.scheme == "tls")
    if url.scheme == "tls" and not all(map(security.get_tls_config_for_role("client").get, ("ca_file", "cert"))):
        raise ExecutionError(
            f"To reach {url.geturl()}, set distributed.comm.tls.ca-file, client.cert and client.key in Dask's "
            "configuration."
        )
    try:
        return Client(url.geturl(), timeout=_CONNECT_SECONDS, security=security, set_as_default=False)
    except OSError as error:
        raise ExecutionError(f"Cannot reach the Dask scheduler at {url.geturl()}: {error}") from None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
