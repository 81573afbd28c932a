"""Times TPC-H or TPC-DS on several engines, one after another, and checks every answer against DuckDB's."""

import argparse
import sys
from collections.abc import Sequence
from statistics import geometric_mean, median

from bench.engines import PEERS, SETTINGS, Engine, EngineError, Timing
from bench.report import machine, markdown, same_rows
from bench.workloads import Workload

Times = dict[int, Timing]  # by query; one that failed is left out


def first_runs(names: Sequence[str], workload: Workload, queries: dict[int, str]) -> dict[str, Times]:
    """Give each query's time in a new process. The engines take turns, so that a busy spell slows them alike."""
    results: dict[str, Times] = {name: {} for name in names}
    for number, sql in queries.items():
        workload.warm()
        for name in names:
            with Engine(name, workload) as engine:
                results[name] |= _runs(engine, number, sql, 0, 1)
    return results


def measure(name: str, workload: Workload, queries: dict[int, str], repeats: int) -> Times:
    """Give each query's median run in one session, after warming up; with no repeats, its first run."""
    if not repeats:
        return first_runs([name], workload, queries)[name]
    fills_cache = name in SETTINGS and "dagengine.cache.size" not in SETTINGS[name]
    warm_ups, repeats = (0, 1) if name == "spark" else (1 + fills_cache, repeats)  # Spark is timed once
    times: Times = {}
    workload.warm()
    with Engine(name, workload) as engine:
        for number, sql in queries.items():
            times |= _runs(engine, number, sql, warm_ups, repeats)
    return times


def _runs(engine: Engine, number: int, sql: str, warm_ups: int, repeats: int) -> Times:
    try:
        runs = [engine.run(sql) for _ in range(warm_ups + repeats)][warm_ups:]
    except EngineError as error:
        print(f"Query {number} failed on {str(error)[:300]}", file=sys.stderr)
        return {}
    seconds, cpu_seconds = median(run.seconds for run in runs), median(run.cpu_seconds for run in runs)
    return {number: runs[-1]._replace(seconds=seconds, cpu_seconds=cpu_seconds)}


def wrong_answers(results: dict[str, Times], expected: Times) -> list[str]:
    return [
        f"{name} {number}"
        for name, times in results.items()
        for number in expected
        if name in SETTINGS and not (number in times and same_rows(expected[number].rows, times[number].rows))
    ]


def table(results: dict[str, Times], clock: str) -> str:
    """A row per query, in milliseconds. The ratio is the fastest other engine's time over the first engine's."""
    ms = {name: {n: getattr(t, clock) * 1000 for n, t in times.items()} for name, times in results.items()}
    first, *others = ms
    rivals = [name for name in others if name in PEERS] or others
    ratios = {n: min((ms[r][n] for r in rivals if n in ms[r]), default=own) / own for n, own in ms[first].items()}
    rows = [[n, *(f"{ms[e][n]:.0f}" if n in ms[e] else "fails" for e in ms), f"{r:.2f}"] for n, r in ratios.items()]
    means = [f"**{geometric_mean(times.values()):.1f}**" for times in ms.values()]
    peaks = [max(timing.peak_bytes for timing in times.values()) >> 20 for times in results.values()]
    rows += [["**Geometric mean**", *means, f"**{geometric_mean(ratios.values()):.2f}**"], ["Peak MiB", *peaks, ""]]
    return markdown(["Query", *ms, "Ratio"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["tpch", "tpcds"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--format", default="parquet", choices=["parquet", "text", "orc"])
    default = ["tez", "tez-uncached", "mr-uncached", "duckdb", "polars"]
    parser.add_argument("--engines", nargs="+", default=default, choices=[*SETTINGS, *PEERS])
    parser.add_argument("--queries", nargs="+", type=int, help="query numbers (default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="timed runs; 0 times a first run in a new process")
    parser.add_argument("--cpu", action="store_true", help="report processor time instead of elapsed time")
    options = parser.parse_args()

    workload, parquet = (
        Workload(options.benchmark, options.scale, options.format),
        Workload(options.benchmark, options.scale),
    )
    workload.generate()
    parquet.generate()
    queries = {n: sql for n, sql in workload.queries().items() if not options.queries or n in options.queries}
    results = {name: measure(name, workload, queries, options.repeats) for name in options.engines}
    expected = results.get("duckdb") or measure("duckdb", parquet, queries, 1)
    print(table(results, "cpu_seconds" if options.cpu else "seconds"), machine(), sep="\n\n")
    wrong = wrong_answers(results, expected)
    print(f"Wrong or failed: {', '.join(wrong)}" if wrong else f"All {len(expected)} answers agree with DuckDB's.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
