"""`dagengine compare`."""

import json
import sys
from argparse import ArgumentParser, Namespace

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dagengine.errors import ExecutionError
from dagengine.interfaces.cli.options import (
    add_script_options,
    add_tasks_option,
    add_vary_option,
    output_path,
    positive,
    rehearsal,
    varied,
)
from dagengine.tools.compare import Comparison, compare, findings, variants
from planner.explain.expressions import shorten, visible


def add_arguments(parser: ArgumentParser) -> None:
    add_script_options(parser, required=True)
    add = parser.add_argument
    add_vary_option(parser, "default: hive.execution.engine=mr,tez")
    add("--runs", type=positive, default=5, metavar="N", help="timed runs of each side (default: 5)")
    add_tasks_option(parser)
    add("--no-waterfall", action="store_true", help="do not time the steps between mr and tez, which is quicker")
    add("--memory", action="store_true", help="also run each side in a new process, to measure its peak memory")
    add("--json", action="store_true", help="print JSON in place of tables")
    add("-o", "--output", metavar="FILE.html", help="also write a report with diagrams, timelines and charts")


def run(options: Namespace) -> None:
    path = options.output and output_path(options.output, (".html",))
    sides, comparisons = variants(varied(options)), []
    script, with_waterfall = rehearsal(options), not options.no_waterfall
    for comparison in compare(script, sides, options.runs, options.memory, _show_status, with_waterfall):
        _show_status("")
        comparisons.append(comparison)
        if not options.json:
            print_comparison(comparison)
    if options.json:
        print(json.dumps({"queries": [findings.as_data(comparison) for comparison in comparisons]}, indent=2))
    if path:
        from dagengine.tools.compare.report import html_report

        path.write_text(html_report(comparisons), encoding="utf-8")
        print(f"Wrote {path}", file=sys.stderr)
    for comparison in comparisons:
        if not comparison.agreement.same:
            raise ExecutionError(f"Line {comparison.line}: {findings.answers(comparison)}")


def print_comparison(comparison: Comparison) -> None:
    console = Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 200)
    names = [Column(Text(visible(side.name)), justify="right", overflow="fold") for side in comparison.sides]
    table = Table(Column(no_wrap=True), *names, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, row in enumerate(findings.table(comparison)):
        table.add_row(*row, style="bold" if number == 0 else None)
    console.print(shorten(visible(" ".join(comparison.sql.split())), 300), style="dim", soft_wrap=True, end="\n\n")
    console.print(table, "")
    if shares := findings.fan_out(comparison):
        console.print("Rows read by each task", *(f"  {visible(line)}" for line in shares), "", sep="\n")
    console.print(findings.verdict(comparison), style="bold", soft_wrap=True)
    for reason in findings.reasons(comparison):
        console.print(f"- {reason}", soft_wrap=True)
    console.print(visible(findings.answers(comparison)), soft_wrap=True, end="\n\n")


def _show_status(text: str) -> None:
    """Written between runs, since a spinner's thread would disturb their times. The next line printed replaces it."""
    if sys.stderr.isatty():
        print(f"\x1b[K{shorten(visible(text), 70)}\r", end="", file=sys.stderr, flush=True)
