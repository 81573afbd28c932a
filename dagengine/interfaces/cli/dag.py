"""`dagengine dag`."""

import sys
from argparse import ArgumentParser, Namespace

from dagengine.interfaces.cli.options import (
    add_script_options,
    add_tasks_option,
    add_vary_option,
    output_path,
    positive,
    rehearsal,
    varied,
)
from dagengine.tools.diagrams import FailedRun, make_diagrams
from dagengine.tools.drawing.render import EXTENSIONS, render
from dagengine.tools.variants import variants
from planner.errors import SemanticError
from planner.settings.execution import ENGINE


def add_arguments(parser: ArgumentParser) -> None:
    add_script_options(parser, required=True)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help=f"its extension picks the format: {' '.join(EXTENSIONS)}")
    add("--engine", choices=("tez", "mr", "both"), help="default: the value of hive.execution.engine")
    add_vary_option(parser, "each gets a diagram")
    add("--analyze", action="store_true", help="run the query, and add what happened")
    add_tasks_option(parser, "; implies --analyze")
    add("--query", type=positive, metavar="N", help="which of a script's queries to draw (default: the last)")


def run(options: Namespace) -> int:
    path = output_path(options.output, EXTENSIONS)
    chosen, script = _variants(options), rehearsal(options)
    steps = script.subject_steps
    number = options.query or len(steps)
    if number > len(steps):
        raise SemanticError(f"There is no query {number}: the script has {len(steps)}.")
    step = steps[number - 1]
    try:
        diagrams, error = make_diagrams(script, step, chosen, options.analyze or bool(options.tasks)), None
    except FailedRun as failed:
        diagrams, error = [failed.diagram], failed.error
    path.write_bytes(render(diagrams, path.suffix.lower(), step.sql))
    which = f": query {number} of {len(steps)}, on line {step.line} (--query picks another)" * (len(steps) > 1)
    print(f"Wrote {path}{which}", file=sys.stderr)
    if error:
        raise error
    return 0


def _variants(options: Namespace) -> list[dict[str, str]]:
    vary = varied(options)
    if options.engine and ENGINE.name in vary:
        raise SemanticError(f"Give --engine or --vary {ENGINE.name}, not both.")
    if options.engine == "both":
        return variants({ENGINE.name: ["mr", "tez"], **vary})
    engine = {ENGINE.name: options.engine} if options.engine else {}
    return [engine | variant for variant in variants(vary)] if vary else [engine]
