"""`dagengine dag`."""

import sys
from argparse import ArgumentParser, Namespace

from dagengine.interfaces.cli.options import add_script_options, output_path, positive, rehearsal
from dagengine.tools.diagrams import make_diagrams
from dagengine.tools.drawing.render import EXTENSIONS, render
from planner.errors import SemanticError


def add_arguments(parser: ArgumentParser) -> None:
    add_script_options(parser, required=True)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="FILE", help=f"its extension picks the format: {' '.join(EXTENSIONS)}")
    add("--engine", choices=("tez", "mr", "both"), help="default: the value of hive.execution.engine")
    add("--analyze", action="store_true", help="run the query, and add what happened")
    add("--query", type=positive, metavar="N", help="which of a script's queries to draw (default: the last)")


def run(options: Namespace) -> int:
    path = output_path(options.output, EXTENSIONS)
    script = rehearsal(options)
    steps = script.subject_steps
    number = options.query or len(steps)
    if number > len(steps):
        raise SemanticError(f"There is no query {number}: the script has {len(steps)}.")
    step = steps[number - 1]
    engines = {None: [], "both": ["mr", "tez"]}.get(options.engine, [options.engine])
    path.write_bytes(render(make_diagrams(script, step, engines, options.analyze), path.suffix.lower(), step.sql))
    which = f": query {number} of {len(steps)}, on line {step.line} (--query picks another)" * (len(steps) > 1)
    print(f"Wrote {path}{which}", file=sys.stderr)
    return 0
