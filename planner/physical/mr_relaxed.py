"""An mr DAG without some of MapReduce's rules. `compare` times these to find what each rule costs."""

from collections.abc import Collection
from dataclasses import replace

from planner.physical.dag import Dag, VertexKind

DISK, SORTING, BARRIERS = "disk", "sorting", "barriers"


def relax(jobs: Dag, uncut: Dag, without: Collection[str]) -> Dag:
    """`uncut` is the DAG that was cut into these jobs. Its edges have only the orders that the query needs."""
    edges = jobs.edges
    if DISK in without:
        edges = tuple(replace(edge, on_disk=False) for edge in edges)
    if SORTING in without:
        needed = {edge.number: edge.sort_keys for edge in uncut.edges}
        edges = tuple(replace(edge, sort_keys=needed.get(edge.number, ())) for edge in edges)
    if BARRIERS not in without:
        return replace(jobs, edges=edges)
    # Outside a job, a vertex starts as soon as its inputs are complete.
    kinds = {True: VertexKind.REDUCER, False: VertexKind.MAP}
    return Dag("tez", tuple(replace(v, job=None, kind=kinds[v.is_reducer]) for v in jobs.vertices), edges)
