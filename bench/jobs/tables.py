"""The suite's results as Markdown tables. A ratio is a peer's time over ours, so above 1 dagengine is faster."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

from bench.jobs.job import RUNS
from bench.jobs.measure import ENGINES, SESSION, Cost, Results
from bench.report import markdown

_LAST = str(RUNS)
_LONG_SECONDS, _WORST = 0.1, 15


def _ratio(results: Results, label: str, peers: Sequence[str], clock: str) -> float | None:
    times = {name: getattr(run.total, clock) for name, run in results.runs.get(label, {}).items()}
    theirs = [times[peer] for peer in peers if peer in times]
    return min(theirs) / times["dagengine"] if theirs and "dagengine" in times else None


def _ratios(results: Results, clock: str) -> dict[str, float | None]:
    each = [_ratio(results, str(run + 1), ["duckdb"], clock) for run in range(RUNS)]
    return {
        "First run, on files never seen": each[0],
        "The slowest of the four runs, filling included": None if None in each else min(each),
        "Fourth run, in a new process; DuckDB on the same files": each[-1],
        "The same; DuckDB on its own database file": _ratio(results, _LAST, ["duckdb-db"], clock),
        "Repeated in one session; the faster of DuckDB and Polars, preloaded": _ratio(
            results, SESSION, ["duckdb", "polars"], clock
        ),
        "First run; Polars SQL on the same files": _ratio(results, "1", ["polars"], clock),
    }


def summary(suite: Sequence[Results], clock: str) -> str:
    columns, rows = [_ratios(results, clock) for results in suite], []
    for title in columns[0]:
        ratios = [column[title] for column in columns]
        if measured := list(filter(None, ratios)):
            rows.append([title, f"**{geometric_mean(measured):.2f}**", *(f"{r:.2f}" if r else "" for r in ratios)])
    title = f"Their {'CPU' if clock == 'cpu_seconds' else 'elapsed'} time over ours"
    return markdown([title, "Geometric mean", *(results.job.name for results in suite)], rows)


def processes(suite: Sequence[Results]) -> str:
    rows = []
    for results in suite:
        for label, runs in results.runs.items():
            cells = {name: f"{run.total.seconds:.2f} / {run.total.cpu_seconds:.2f}" for name, run in runs.items()}
            rows.append([f"{results.job.name}, run {label}", *(cells.get(name, "") for name in ENGINES)])
    return markdown(["Seconds, elapsed / CPU", *ENGINES], rows)


def _statements(suite: Sequence[Results]) -> Iterator[tuple[list[str], Cost, Cost]]:
    for results in suite:
        for label, runs in results.runs.items():
            if (ours := runs.get("dagengine")) and (theirs := runs.get("duckdb")):
                if label != SESSION:
                    yield [f"{results.job.name} start-up", label, ""], ours.start_up, theirs.start_up
                for statement, *costs in zip(results.job.runs[0], ours.costs, theirs.costs, strict=True):
                    yield [f"{results.job.name} {statement.name}", label, statement.kind], *costs


def statements(suite: Sequence[Results], clock: str, every: bool) -> str:
    """Every statement by the time that we lose on it, or else the worst ratios among those that take us over 100 ms."""
    lines = [(*line, getattr(line[1], clock), getattr(line[2], clock)) for line in _statements(suite)]
    if every:
        lines.sort(key=lambda line: line[4] - line[3])
    else:
        long = [line for line in lines if line[3] > _LONG_SECONDS and line[0][2]]
        lines = sorted(long, key=lambda line: line[4] / line[3])[:_WORST]
    rows = [
        [
            *names,
            *(f"{cost.seconds * 1e3:.0f} / {cost.cpu_seconds * 1e3:.0f}" for cost in costs),
            f"{(ours - theirs) * 1e3:.0f}",
            f"{theirs / ours:.2f}",
        ]
        for names, *costs, ours, theirs in lines
    ]
    title = "Statement" if every else "Worst statements over 100 ms"
    return markdown([title, "Run", "Kind", "dagengine, ms elapsed / CPU", "DuckDB", "Loss, ms", "Ratio"], rows)


def orc_notes(suite: Sequence[Results], clock: str) -> Iterator[str]:
    for results in suite:
        alike = [n for n, statement in enumerate(results.job.runs[0]) if "ORC" not in statement.kind]
        first = results.runs.get("1", {})
        if len(alike) < len(results.job.runs[0]) and {"dagengine", "duckdb"} <= first.keys():
            ours, theirs = (sum(getattr(first[e].costs[n], clock) for n in alike) for e in ("dagengine", "duckdb"))
            yield (
                f"In {results.job.name}, DuckDB writes and reads Parquet where we use ORC. "
                f"The first run's statements without ORC have a ratio of {theirs / ours:.2f}."
            )
