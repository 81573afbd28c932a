"""Picks the subcommand, and turns every way of ending into an exit status."""

import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module

from dagengine.interfaces.cli.failures import INTERRUPTED, PIPE_CLOSED, discard_stdout, report_failure
from dagengine.interfaces.cli.options import add_session_options

# Name: module, summary. A module has `add_arguments(parser)` and `run(options)`, and is imported only when used.
# `run` may return an exit status.
SUBCOMMANDS = {
    "demo": ("demo", "show diagrams, mr against tez, and vectorization on generated data"),
    "dag": ("dag", "draw a query's plan, or what happened when it ran"),
    "compare": ("compare", "time a query under several settings, and say why one wins"),
    "hcat": ("hcat", "run only statements about metadata, as HCatalog's hcat does"),
    "studio": ("studio", "write, run, see and compare queries in a browser"),
    "import": ("import_file", "make a table from a CSV, TSV, JSON Lines, Excel, Parquet, ORC or Avro file"),
    "load": ("load", "generate a TPC-H or TPC-DS database"),
    "pig": ("pig", "run Pig Latin; with no script, start the grunt shell"),
    "server": ("server", "be a HiveServer2 for Beeline, JDBC, dbt and BI tools"),
    "users": ("users", "list, add and remove the server's users, and change their passwords"),
}
_BEELINE = ("beeline", "run HiveQL on a HiveServer2, as Beeline does")
_HIVE = ("hive", "run HiveQL as Hive's CLI does, or with -u URL on a server; without -e or -f, a shell")


def run(arguments: Sequence[str]) -> int:
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        discard_stdout()
        return PIPE_CLOSED
    except SystemExit:
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        return report_failure(error)
    return status


def _dispatch(arguments: Sequence[str]) -> int:
    name = arguments[0] if arguments and arguments[0] in SUBCOMMANDS else ""
    module_name, summary = SUBCOMMANDS.get(name, _BEELINE if "-u" in arguments else _HIVE)
    listing = "".join(f"\n  {other:<10}{text}" for other, (_, text) in SUBCOMMANDS.items())
    parser = ArgumentParser(
        prog=f"dagengine {name}".strip(),
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=None if name else f"subcommands, each with its own --help:{listing}",
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if arguments and not name and not arguments[0].startswith("-"):
        parser.error(f"'{arguments[0]}' is not one of {', '.join(SUBCOMMANDS)}. Give HiveQL with -e, a script with -f.")
    module = import_module(f"{__package__}.{module_name}")
    module.add_arguments(parser)
    add_session_options(parser)
    options = parser.parse_args(arguments[bool(name) :])
    from dagengine.runtime.process import engine_settings

    with engine_settings():  # plans are also drawn between sessions
        return module.run(options) or 0
