"""`dagengine demo`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import indent

from dagengine.errors import ExecutionError
from dagengine.interfaces.cli.options import session_settings
from dagengine.session import Session
from dagengine.tools import demo
from dagengine.tools.compare import Comparison, compare, findings, variants
from dagengine.tools.compare.report import html_report
from dagengine.tools.drawing.diagram import draw_diagrams
from dagengine.tools.rehearsal import Rehearsal
from formats.stores.temporary import temporary_folder
from formats.values.display import format_rows
from planner.explain.diagram import Diagram
from planner.explain.quantities import counted, duration
from planner.settings.execution import BATCH_SIZE
from planner.settings.warehouse import DIRECTORY, METASTORE_URL

_NEXT = """
Try it on a larger database, or on your own:
  dagengine load tpch --scale 1
  dagengine --database tpch
  dagengine compare --database tpch -e 'SELECT ...' -o report.html
  dagengine dag --database tpch -e 'SELECT ...' --engine both -o plan.svg"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = (
        "It uses a scratch warehouse, and writes three files named dagengine-demo* in the working directory."
    )


def run(options: Namespace) -> None:
    with temporary_folder() as warehouse:
        settings = session_settings(options) | {DIRECTORY.name: warehouse, METASTORE_URL.name: ""}
        print(
            f"A shop with {demo.SALES:,} sales, in a scratch warehouse:\n\n{indent(demo.JOIN_QUERY, '  ')}\n",
            flush=True,
        )
        with Session(settings) as session:
            demo.create_shop(session, demo.SALES)
            result = session.execute(demo.JOIN_QUERY)
            print(indent(format_rows(result.frame(), [column.type for column in result.columns]).decode(), "  "))

        print("1. MapReduce against Tez", flush=True)
        [engines] = compare(Rehearsal(demo.JOIN_QUERY, settings), variants({}))
        for side in engines.sides:
            print(f"  {side.name:<4}{duration(side.median):>9}")
        _conclude(engines, *findings.reasons(engines))

        print(f"2. Vectorization\n  {demo.SCAN_QUERY}", flush=True)
        [sweep] = compare(Rehearsal(demo.SCAN_QUERY, settings), variants({BATCH_SIZE.name: demo.BATCH_SIZES}), runs=3)
        for side in sweep.sides:
            batch = counted(int(side.settings[BATCH_SIZE.name]), "row")
            print(f"  {batch:>11} a batch{duration(side.seconds_per_row or 0):>10} a row")
        _conclude(sweep)

    print("3. Diagrams", flush=True)
    for side in engines.sides:
        diagram = Diagram(side.record.dag, side.record)
        _write(f"dagengine-demo-{side.name}.svg", draw_diagrams([diagram]).svg(), diagram.title)
    _write("dagengine-demo.html", html_report([engines, sweep]), "all of the above, with timelines and charts")
    print(_NEXT)


def _conclude(comparison: Comparison, *reasons: str) -> None:
    if not comparison.agreement.same:
        raise ExecutionError(findings.answers(comparison))
    lines = [findings.verdict(comparison), *(f"- {reason}" for reason in reasons), findings.answers(comparison)]
    print(indent("\n".join(lines), "  ") + "\n")


def _write(name: str, content: str, description: str) -> None:
    Path(name).write_text(content, encoding="utf-8")
    print(f"  {name:<24}{description}")
