"""What a driver keeps of one cluster between statements."""

import pickle
import uuid
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from threading import Lock
from typing import Any

import distributed
import polars as pl

from dagengine.runtime.cache.store import ColumnCache, Source
from dagengine.runtime.executors.cluster import worker

_READS = "dagengine-reads"  # a topic of Dask's events, of which the scheduler keeps the latest


class ClusterState:
    def __init__(self, client: distributed.Client) -> None:
        self.client = client
        self._stream = client.scheduler_comm
        self.awaited: dict[str, Callable[[worker.Report], None]] = {}  # by the key of a Dask task
        self._shared: dict[int, distributed.Future[Any]] = {}  # by the id of a series, for as long as that lives
        self._sharing = Lock()
        earlier: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for _, reads in client.get_events(_READS):
            for fingerprint, name in reads:
                earlier[fingerprint][name] += 1
        self.cache = ColumnCache(earlier)  # describes the columns that the workers hold
        client.subscribe_topic(worker.REPORTS, self._receive)

    @property
    def is_lost(self) -> bool:
        """Dask connects again by itself, but the scheduler then knows neither our subscription nor our futures."""
        stream = self.client.scheduler_comm
        return self.client.status != "running" or stream is not self._stream or stream is None or stream.closed()

    def close(self) -> None:
        """Stop the cluster too, if this process started it."""
        cluster = self.client.cluster
        self.client.close()
        if cluster:
            cluster.close()

    def publish(self, reads: Sequence[tuple[Source, str]]) -> None:
        """Let the next driver count these reads too, since a script may start one for each statement."""
        if reads:
            self.client.log_event(_READS, [(source.fingerprint, name) for source, name in reads])

    def shared(self, series: pl.Series) -> distributed.Future[Any]:
        """Send a series once. It is a task's result, so that Dask can recompute it when a worker dies."""
        with self._sharing:
            if id(series) not in self._shared or self._shared[id(series)].cancelled():  # as by `Client.restart`
                packed = series.to_frame().write_ipc_stream(None, compression="lz4").getvalue()
                key = f"series-{uuid.uuid4().hex}"
                self._shared[id(series)] = self.client.submit(_series_in, packed, key=key)
                weakref.finalize(series, self._shared.pop, id(series), None).atexit = False
            return self._shared[id(series)]

    def _receive(self, event: Any) -> None:
        _, (key, report) = event
        if accept := self.awaited.pop(key, None):
            accept(pickle.loads(report))


def _series_in(packed: bytes) -> pl.Series:
    return pl.read_ipc_stream(packed).to_series().rechunk()
