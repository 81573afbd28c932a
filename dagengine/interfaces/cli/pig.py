"""`dagengine pig`, and the grunt shell."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing

from dagengine.commands.scripts import decode_script, read_script
from dagengine.interfaces.cli.failures import report_failure
from dagengine.interfaces.cli.options import assignment, open_session
from dagengine.interfaces.cli.runner import write_output
from dagengine.interfaces.common.progress import Progress
from dagengine.pig import PigSession
from planner.pig.actions import Quit
from planner.pig.syntax.parameters import read_parameter_file
from planner.pig.syntax.script import is_complete
from planner.settings.execution import ENGINE
from planner.settings.shell import PROGRESS

_ENGINES = {"tez": "tez", "mr": "mr", "mapreduce": "mr", "local": None, "tez_local": "tez"}


def add_arguments(parser: ArgumentParser) -> None:
    source, add = parser.add_mutually_exclusive_group(), parser.add_argument
    source.add_argument("script", nargs="?", metavar="SCRIPT", help="a file of Pig Latin")
    source.add_argument("-f", "-file", dest="file", metavar="SCRIPT", help="the same")
    source.add_argument("-e", "-execute", dest="text", metavar="TEXT", help="statements")
    add("-x", "-exectype", dest="mode", choices=_ENGINES, help="the engine; local ignores PARALLEL")
    add("-param", "-p", action="append", default=[], type=assignment, metavar="KEY=VALUE", help="a value for $KEY")
    add("-param_file", "-m", action="append", default=[], metavar="FILE", help="a file of KEY=VALUE lines")
    add("-check", "-c", action="store_true", help="check the script, and run nothing")


def run(options: Namespace) -> None:

    parameters = dict(options.hivevar)
    for path in options.param_file:
        parameters |= read_parameter_file(read_script(path))
    path = options.script or options.file
    script = read_script(path) if path else options.text
    if script is None and not sys.stdin.isatty():
        script = decode_script(sys.stdin.buffer.read())
    with open_session(options) as session:
        if engine := _ENGINES.get(options.mode):
            session.settings.set(ENGINE.name, engine)
        pig = PigSession(session, parameters | dict(options.param), local="local" in (options.mode or ""))
        if script is None:
            _grunt(pig)
        elif options.check:
            pig.translate(script)
            print("The script is valid.", file=sys.stderr)
        else:
            _run_script(pig, script)


def _run_script(pig: PigSession, script: str) -> None:

    for task in pig.translate(script):
        if isinstance(task, Quit):
            raise SystemExit(0)
        live = pig.session.settings[PROGRESS] and sys.stderr.isatty()
        with closing(Progress()) as progress:
            for lines in pig.output(task, progress.watch if live else None):
                progress.finish()
                write_output(lines)
            progress.finish()


def _grunt(pig: PigSession) -> None:
    from pygments.lexers.jvm import PigLexer

    from dagengine.interfaces.cli.shell import new_editor

    editor = new_editor(is_complete, lexer=PigLexer)
    while True:
        try:
            _run_script(pig, editor.prompt("grunt> ", handle_sigint=False))
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        except (SystemExit, BrokenPipeError):
            raise
        except BaseException as error:  # a panic in Polars is no Exception
            report_failure(error)
