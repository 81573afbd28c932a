"""Makes the table and chart of dagengine's speed against its fastest peer. Every answer is checked against DuckDB's."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from html import escape
from math import log2
from pathlib import Path
from statistics import geometric_mean

from bench import etl, overhead, tpc
from bench.report import machine, markdown, same_rows
from bench.tpc import Times
from bench.workloads import Workload

FILES, PRELOADED = ("duckdb", "polars"), ("duckdb-preloaded", "polars-preloaded")
PARTS = ("tpch", "tpcds", "tpch-first", "tpcds-first", "text", "orc", "etl", "small")


@dataclass(frozen=True)
class Line:
    work: str
    peers: str
    ratios: dict[object, float]  # by query: the fastest peer's time over ours
    peak_bytes: tuple[int, int] | None = None  # ours, and the least of the peers'
    wrong: tuple[str, ...] = ()

    @property
    def mean(self) -> float:
        return geometric_mean(self.ratios.values())

    def cells(self) -> list[str]:
        worst = min(self.ratios, key=self.ratios.__getitem__)
        peaks = " / ".join(f"{size / 2**30:.1f}" for size in self.peak_bytes or ())
        return [self.work, self.peers, f"**{self.mean:.2f}**", f"{self.ratios[worst]:.2f} ({worst})", peaks]


@cache
def _times(engine: str, workload: Workload, repeats: int) -> Times:
    workload.generate()
    print(f"Running {engine} on {workload.warehouse.name}", file=sys.stderr)
    return tpc.measure(engine, workload, workload.queries(), repeats)


def _tpc_lines(work: str, workload: Workload, peers: tuple[str, ...], repeats: int, details: Path | None) -> list[Line]:
    # Spark is timed once, and that time serves for a first run and a repeated one.
    if repeats or "spark" in peers:
        results = {name: _times(name, workload, 1 if name == "spark" else repeats) for name in ("tez", *peers)}
    else:
        workload.generate()
        results = tpc.first_runs(("tez", *peers), workload, workload.queries())
    ours = results["tez"]
    expected = results.get("duckdb") or _times("duckdb", Workload(workload.benchmark, workload.scale), repeats or 1)
    wrong = tuple(f"{work}: {each}" for each in tpc.wrong_answers(results, expected))
    best = {n: min(results[peer][n].seconds for peer in peers if n in results[peer]) for n in ours}
    ratios: dict[object, float] = {n: best[n] / ours[n].seconds for n in ours}
    peaks = [max(timing.peak_bytes for timing in times.values()) for times in results.values()]
    if details:
        with details.open("a") as file:
            print(f"## {work}: {', '.join(peers)}\n\n{tpc.table(results, 'seconds')}\n", file=file)
    lines = [Line(work, ", ".join(peers), ratios, None if "spark" in peers else (peaks[0], min(peaks[1:])), wrong)]
    if workload.benchmark == "tpcds":
        held_out = {n: ratios[n] for n in ours if n % 3 == 0}
        lines.append(Line(f"{work}, the third kept out of tuning", lines[0].peers, held_out))
    return lines


def measure(part: str, scale: float, repeats: int, details: Path | None) -> Iterator[Line]:
    benchmark = part.removesuffix("-first")
    name = {"tpch": "TPC-H", "tpcds": "TPC-DS"}.get(benchmark, "")
    if part in ("tpch", "tpcds"):
        for peers in (FILES, PRELOADED):
            yield from _tpc_lines(f"{name} SF{scale:g}, repeated", Workload(part, scale), peers, repeats, details)
    elif name:
        yield from _tpc_lines(f"{name} SF{scale:g}, first run", Workload(benchmark, scale), FILES, 0, details)
    elif part in ("text", "orc"):
        workload = Workload("tpch", min(scale, 1), part)
        Workload("tpch", workload.scale).generate()
        for label, runs in (("first run", 0), ("repeated", repeats)):
            work = f"TPC-H SF{workload.scale:g} as {'text' if part == 'text' else 'ORC'}, {label}"
            yield from _tpc_lines(work, workload, ("duckdb",) if part == "text" else ("spark",), runs, details)
    elif part == "etl":
        yield _etl_line(scale * 2)
    else:
        _, *statements = overhead.measure().values()
        ratios = (theirs / ours for ours, theirs in statements)
        yield Line("A statement on 10 rows", "polars", dict(zip(("filter", "group"), ratios, strict=True)))


def _etl_line(millions: float) -> Line:
    logs = etl.Logs("logs", millions)
    logs.generate()
    runs = {
        name: [etl.measure(e, logs, step, 1, "seconds") for e in ("tez", "duckdb")] for name, step in etl.STEPS.items()
    }
    ratios: dict[object, float] = {name: theirs.seconds / ours.seconds for name, (ours, theirs) in runs.items()}
    ours, theirs = (max(pair[side].peak_bytes for pair in runs.values()) for side in (0, 1))
    wrong = tuple(f"log ETL: {name}" for name, pair in runs.items() if not same_rows(pair[1].rows, pair[0].rows))
    return Line(f"Log ETL on {millions:g} million rows, first run", "duckdb", ratios, (ours, theirs), wrong)


def chart(lines: list[Line]) -> str:
    """Bars on a logarithmic axis that start at 1, where dagengine and its fastest peer are level."""

    def across(ratio: float) -> float:
        return 640 + 52 * log2(ratio)

    height = 60 + 26 * len(lines)
    parts = [f'<rect width="1000" height="{height}" fill="white"/>']
    for tick in (0.25, 0.5, 1, 2, 4, 8, 16, 32):
        x, colour = across(tick), "#555" if tick == 1 else "#ddd"
        parts.append(f'<line x1="{x}" x2="{x}" y1="30" y2="{height - 24}" stroke="{colour}"/>')
        parts.append(f'<text x="{x}" y="{height - 8}" text-anchor="middle" fill="#555">{tick:g}×</text>')
    parts.append('<text x="640" y="18" text-anchor="middle">The fastest peer\'s time over dagengine\'s</text>')
    for place, line in enumerate(lines):
        y, (start, end) = 36 + 26 * place, sorted((across(1), across(line.mean)))
        colour = "#1f77b4" if line.mean >= 1 else "#d9822b"
        parts.append(f'<text x="8" y="{y + 13}">{escape(line.work)} <tspan fill="#777">({line.peers})</tspan></text>')
        parts.append(f'<rect x="{start:.1f}" y="{y}" width="{end - start:.1f}" height="17" fill="{colour}"/>')
        parts.append(f'<text x="{end + 6:.1f}" y="{y + 13}">{line.mean:.2f}</text>')
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 {height}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=5)
    parser.add_argument("--repeats", type=int, default=1, help="timed runs of a repeated query, after warming up")
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    parser.add_argument("--details", type=Path, metavar="FILE.md", help="append each query's times to this file")
    options = parser.parse_args()
    lines = [line for part in options.parts for line in measure(part, options.scale, options.repeats, options.details)]
    header = ["Work", "Peers", "Ratio", "Worst query", "Peak GiB, ours / theirs"]
    print(markdown(header, (line.cells() for line in lines)), machine(), sep="\n\n")
    if options.chart:
        options.chart.write_text(chart([line for line in lines if "kept out" not in line.work]), encoding="utf-8")
    wrong = [each for line in lines for each in line.wrong]
    print(f"Wrong or failed: {'; '.join(wrong)}" if wrong else "Every answer agrees with DuckDB's.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
