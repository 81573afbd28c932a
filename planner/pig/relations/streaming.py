"""STREAM, and the DEFINE of a command."""

from collections.abc import Sequence

from planner.errors import SemanticError, UnsupportedError
from planner.pig.relation import Relation, as_columns
from planner.pig.scope import Scope, StreamCommand
from planner.pig.storage.delimited import LINES, delimiter_of, read_fields, to_line
from planner.pig.syntax.parser import Node, function_spec, unquote
from planner.pig.values.types import Tuple
from planner.plan.operators import Transform


def define_command(text: str, clauses: Sequence[Node], scope: Scope) -> StreamCommand:
    files: list[str] = []
    delimiters = {"stdin": "\t", "stdout": "\t"}
    for word, *items in (clause.children for clause in clauses):
        for target, using in (item.children for item in items):
            if word.lower() == "ship":
                files.append(scope.host.locate(unquote(target)))
            elif (word.lower(), target.lower()) in (("input", "stdin"), ("output", "stdout")):
                name, options = function_spec(using.children[0]) if using else ("PigStreaming", ())
                if name.rpartition(".")[2] not in ("PigStreaming", "PigStorage"):
                    raise UnsupportedError(f"A command can use only PigStreaming, not {name}.")
                delimiters[target.lower()] = delimiter_of(options)
            else:
                raise UnsupportedError(f"{word.upper()}({target}) is not supported. Use SHIP, stdin and stdout.")
    return StreamCommand(text[1:-1], tuple(files), delimiters["stdin"], delimiters["stdout"])


def stream(source: Relation, through: str, schema: Tuple | None, scope: Scope) -> Relation:
    command = StreamCommand(through[1:-1]) if through.startswith("`") else scope.defined.get(through)
    if not isinstance(command, StreamCommand):
        raise SemanticError(f"{through} is not a command. DEFINE it, or put it in backticks.")
    reading = source.open()
    lines, _ = as_columns(reading.plan(), [to_line(reading.row, command.input_delimiter)])
    storage, columns, row = read_fields(command.output_delimiter, schema)
    return Relation.of(Transform(lines, command.text, columns, LINES, storage, command.files, shell=True), row)
