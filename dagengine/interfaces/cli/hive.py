"""`dagengine` without a subcommand: Hive's CLI."""

import sys
from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import NoReturn

from dagengine.commands.scripts import decode_script, read_script
from dagengine.interfaces.cli.options import add_script_options, config_directory, open_session, script_text


class _PrintVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version  # too slow to import on every start

        print(f"dagengine {version('dagengine')} (HiveQL of Apache Hive 3.1)")
        parser.exit()


def add_arguments(parser: ArgumentParser) -> None:
    add_script_options(parser, required=False)
    parser.add_argument("-i", dest="init", action="append", metavar="FILE", help="run this first, in place of .hiverc")
    parser.add_argument("-S", "--silent", action="store_true", help="print no progress, OK or timings")
    parser.add_argument("-v", "--verbose", action="store_true", help="echo each statement")
    parser.add_argument("-H", action="help", help="the same as -h")
    parser.add_argument("--version", action=_PrintVersion, nargs=0, help="show the version and exit")


def run(options: Namespace) -> int:
    script = None if options.sql is None and options.file is None else script_text(options)
    with open_session(options) as session:
        from dagengine.interfaces.cli.runner import Runner  # after the engine, which `open_session` imports faster

        for path in options.init or _hiverc_files(options):
            if status := Runner(session, silent=True).run_script(read_script(path), path):
                return status
        runner = Runner(session, options.silent, options.verbose)
        if script is not None:
            return runner.run_script(script)
        if not sys.stdin.isatty():
            return runner.run_script(decode_script(sys.stdin.buffer.read()))
        from dagengine.interfaces.cli.shell import run_shell

        return run_shell(runner)


def _hiverc_files(options: Namespace) -> list[str]:
    paths = (folder / ".hiverc" for folder in dict.fromkeys((config_directory(options), Path.home())))
    return [str(path) for path in paths if path.is_file()]
