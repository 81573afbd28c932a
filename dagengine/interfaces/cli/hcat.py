"""`dagengine hcat`: HCatalog's command line, which runs only statements about metadata."""

from argparse import ArgumentParser, Namespace

from dagengine.interfaces.cli.options import add_script_options, assignment, open_session, script_text
from dagengine.interfaces.cli.runner import Runner
from planner.errors import UnsupportedError
from planner.hiveql.commands import parse_command
from planner.hiveql.commands.alter import AlterDatabase, AlterTable, RenameTable
from planner.hiveql.commands.base import SessionCommand
from planner.hiveql.commands.create import CreateDatabase, CreateTable, CreateView
from planner.hiveql.commands.drop import DropDatabase, DropTable
from planner.hiveql.commands.functions import CreateFunction, DropFunction
from planner.hiveql.commands.msck import Msck
from planner.hiveql.commands.partitions import (
    AddPartitions,
    ChangePartitionColumn,
    DropPartitions,
    RenamePartition,
    Touch,
)
from planner.hiveql.variables import naming_unset_variables, substitute_variables

_METADATA = (
    *(SessionCommand, CreateDatabase, AlterDatabase, DropDatabase, CreateFunction, DropFunction),
    *(CreateView, AlterTable, RenameTable, DropTable),
    *(AddPartitions, ChangePartitionColumn, DropPartitions, RenamePartition, Touch, Msck),
)


def add_arguments(parser: ArgumentParser) -> None:
    add_script_options(parser, required=True)
    add = parser.add_argument
    add("-D", dest="hiveconf", action="append", default=[], type=assignment, metavar="KEY=VALUE", help="a setting")
    add("-S", "--silent", action="store_true", help="print no OK or timings")


def run(options: Namespace) -> int:
    script = script_text(options)
    with open_session(options) as session:
        return _MetadataRunner(session, options.silent).run_script(script)


class _MetadataRunner(Runner):
    def _run(self, statement: str, line: int) -> None:
        text = "\n" * (line - 1) + substitute_variables(statement, self.session.settings, self.session.variables)
        with naming_unset_variables(text, self.session.settings):
            command = parse_command(text)
        if not (isinstance(command, _METADATA) or (isinstance(command, CreateTable) and not command.query)):
            shown = " ".join(text.split())[:60]
            message = f"Operation not supported: hcat runs only metadata statements. Use dagengine -e for '{shown}'."
            raise UnsupportedError(message, line, len(statement) - len(statement.lstrip()))
        super()._run(statement, line)
