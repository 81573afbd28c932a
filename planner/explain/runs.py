"""The attributes that EXPLAIN ANALYZE, and a diagram of a run, add to a plan."""

from collections.abc import Sequence

from planner.explain import analysis
from planner.explain.quantities import count, counted, duration, size
from planner.physical.dag import Edge, Vertex
from planner.physical.record import RunRecord


def run_facts(record: RunRecord) -> dict[str, str]:
    counters = record.counters
    return {
        "time:": f"{duration(record.seconds or 0)}, after {duration(record.planning_seconds)} of planning",
        "critical path:": " -> ".join(analysis.critical_path(record)),
        "vertices overlapped:": duration(analysis.overlap_seconds(record)),
        "scratch files:": f"{size(counters.scratch_bytes_written)} written, {size(counters.scratch_bytes_read)} read",
        "peak memory in edges:": size(record.peak_edge_bytes),
    }


def vertex_facts(vertex: Vertex, record: RunRecord) -> dict[str, str]:
    run = record.vertices[vertex.name]
    if run.start is None:
        return {"tasks:": "0"}
    counters = run.counters
    skew = analysis.skew(analysis.task_rows(run))
    return {
        "tasks:": str(len(run.tasks)),
        "workers:": ", ".join(sorted({task.worker for task in run.tasks})) if record.on_cluster else "",
        "time:": f"{duration(analysis.elapsed(run))}, starting at {duration(run.start)}",
        "input rows:": f"{counters.input_rows:,}",
        "output rows:": f"{counters.output_rows:,} (estimated {vertex.estimated_rows:,.0f})",
        "table bytes read:": size(counters.table_bytes_read) if counters.table_bytes_read else "",
        "table bytes written:": size(counters.table_bytes_written) if counters.table_bytes_written else "",
        "spills:": f"{counters.spills} ({size(counters.scratch_bytes_written)})" if counters.spills else "",
        "skew:": f"the largest task read {skew:.1f} times the mean" if skew else "",
        "batches:": f"{counters.batches:,}, the largest of {count(counters.largest_batch)}" if counters.batches else "",
    }


def rows_by_task(rows: Sequence[int], most_listed: int = 4) -> str:
    listed = " · ".join(map(count, rows)) if len(rows) <= most_listed else f"{count(min(rows))} to {count(max(rows))}"
    return f"{listed} (skew {skew:.1f}x)" if (skew := analysis.skew(rows)) else listed


def edge_traffic(edge: Edge, record: RunRecord) -> str:
    run = record.edges[edge.number]
    skew = analysis.skew(run.partition_rows)
    remark = ", too large to broadcast" if edge.number in record.reshuffled else f", skew {skew:.1f}x" if skew else ""
    return f"{counted(run.rows, 'row')}, {size(run.bytes)}{remark}"
