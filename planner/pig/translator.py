"""A script's statements, in turn, to the actions that they ask for. Nothing runs here."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import count

from formats.errors import HiveError
from planner.errors import ParseError, SemanticError, StatementError, UnsupportedError, did_you_mean
from planner.pig import actions
from planner.pig.actions import Action, Place
from planner.pig.functions.dates import check_zone
from planner.pig.relation import Relation
from planner.pig.relations import rows
from planner.pig.relations.assignments import Assignment, storage_function
from planner.pig.relations.streaming import define_command
from planner.pig.scope import FunctionSpec, Host, Scope
from planner.pig.storage import store
from planner.pig.syntax.macros import Macro, macro_in
from planner.pig.syntax.parameters import declaration, substitute
from planner.pig.syntax.parser import Node, function_spec, parse, unquote
from planner.pig.syntax.script import FILE_COMMANDS, Source, split_script
from planner.pig.values.datetimes import DEFAULT_ZONE
from planner.settings.language import session_zone

_DEEPEST = 32  # macros and scripts within one another
_SHORT_FORMS = {"rm": "-rm -r", "rmf": "-rm -r -f", "mkdir": "-mkdir -p"}
_SHORT_FORMS |= {"copyfromlocal": "-put", "copytolocal": "-get"}


class Translator:
    """Keeps aliases, macros, functions and parameters from one call to the next, as the shell needs."""

    def __init__(self, host: Host, parameters: Mapping[str, str]) -> None:
        self._scope = Scope(host)
        self._parameters = dict(parameters)
        self._macros: dict[str, Macro] = {}
        self._imported: set[str] = set()
        self._calls = count()
        self._zone = cache(self._session_zone)

    @property
    def aliases(self) -> list[str]:
        return list(self._scope.relations)

    def translate(self, script: str, first_line: int = 1) -> list[Action]:
        self._scope = replace(self._scope, stored={})
        return list(self._statements(split_script(script, first_line), self._parameters, ()))

    def _session_zone(self) -> str:
        with self._scope.host.context() as context:
            return session_zone(context.settings)

    def _statements(
        self, sources: Iterator[Source], parameters: dict[str, str], within: tuple[str, ...]
    ) -> Iterator[Action]:
        if len(within) > _DEEPEST or len(set(within)) < len(within):
            raise SemanticError(f"{within[-1]} uses itself, or is nested more than {_DEEPEST} deep.")
        for source in sources:
            DEFAULT_ZONE.set(self._zone)
            with _blaming(source):
                if not source.command and (macro := macro_in(source)):
                    self._macros[macro.name] = macro
                elif source.command.startswith("%"):
                    name, value = declaration(source.text, parameters)
                    parameters[name] = value if source.command == "%declare" else parameters.get(name, value)
                else:
                    text = substitute(source.text, parameters)
                    handle = self._command if source.command else self._latin
                    for action in handle(replace(source, text=text), parameters, within):
                        yield action
                        if isinstance(action, actions.Quit):
                            return

    def _latin(self, source: Source, parameters: dict[str, str], within: tuple[str, ...]) -> Iterator[Action]:
        node, scope = parse(source), self._scope
        parts = node.children
        match node.data:
            case "assignment":
                self._assign(parts[0], Assignment(str(parts[0]), scope).relation(parts[1], parts[2]))
            case "macro_call":
                yield from self._call(parts[-1], parts[:-1], parameters, within)
            case "split":
                self._split(Assignment("", scope).input(parts[0])[1], parts[1:])
            case "assertion":
                relation = scope.relation(parts[0])
                self._assign(parts[0], rows.asserted(relation, parts[1], unquote(parts[2] or "''"), scope))
            case "define_function":
                self._scope = replace(
                    scope, defined={**scope.defined, parts[0]: FunctionSpec(*function_spec(parts[1]))}
                )
            case "define_command":
                command = define_command(parts[1], parts[2:], scope)
                self._scope = replace(scope, defined={**scope.defined, parts[0]: command})
            case "store":
                alias, relation = Assignment("", scope).input(parts[0])
                output = store(unquote(parts[1]), storage_function(parts[2], scope), relation, alias, scope)
                if output.schema:
                    self._scope = replace(
                        scope, stored={**scope.stored, scope.host.locate(output.location): output.schema}
                    )
                yield actions.Store(Place(source.line, source.text.strip(), alias), relation, output)

    def _assign(self, alias: str, relation: Relation) -> None:
        self._scope = replace(self._scope, relations={**self._scope.relations, str(alias): relation}, last=str(alias))

    def _split(self, source: Relation, branches: Sequence[Node]) -> None:
        scope, conditions = self._scope, [branch.children[1] for branch in branches if branch.data == "branch"]
        for branch in branches:
            alias, detail = branch.children
            if branch.data == "branch":
                relation = rows.filtered(source, detail, scope)
            else:
                relation = rows.otherwise(source, conditions, bool(detail), scope)
            self._assign(alias, replace(relation, parallel=source.parallel))

    def _call(
        self, node: Node, targets: Sequence[str], parameters: dict[str, str], within: tuple[str, ...]
    ) -> Iterator[Action]:
        name, *given = node.children
        if (macro := self._macros.get(name)) is None:
            raise SemanticError(f"There is no macro or operator {name}.{did_you_mean(name, self._macros)}")
        texts = [each if isinstance(each, str) else "-" + each.children[0] for each in given]
        values = macro.bind([text[1:-1] if text.startswith("'") else text for text in texts], targets)
        with _inside(f"the macro {name}"):
            sources = iter(macro.expand(next(self._calls)))
            yield from self._statements(sources, {**parameters, **values}, (*within, f"The macro {name}"))

    def _command(self, source: Source, parameters: dict[str, str], within: tuple[str, ...]) -> Iterator[Action]:
        command, place = source.command, Place(source.line, f"{source.command} {source.text}")
        try:
            words = shlex.split(source.text)
        except ValueError as error:
            raise ParseError(f"{error} in the {command} command.") from None
        match command, words:
            case "dump" | "describe" | "explain", [] | [_]:
                alias = words[0] if words and words[0] != "@" else self._scope.last
                relation, place = self._scope.relation(alias or "@"), replace(place, alias=alias)
                if command == "describe":
                    yield actions.Print(place, (_description(alias, relation),))
                else:
                    yield (actions.Dump if command == "dump" else actions.Explain)(place, relation)
            case "aliases", []:
                yield actions.Print(place, (f"aliases: [{', '.join(self.aliases)}]",))
            case "pwd", []:
                yield actions.Print(place, (f"file:{os.getcwd()}",))
            case "set", ["pig.datetime.default.tz", zone]:
                check_zone(zone)
                self._zone = cache(lambda: zone)
            case "set", [name, *value] if value:
                yield actions.Set(place, name, " ".join(value))
            case "register", [path, *clauses]:
                self._register(path, clauses)
            case "import" | "run", [path]:
                if command == "run" or path not in self._imported:
                    with _inside(path):
                        sources = split_script(self._scope.host.read_script(path))
                        yield from self._statements(sources, parameters, (*within, path))
                    self._imported.add(path)
            case "exec", []:
                yield actions.Barrier(place)
            case "quit", []:
                yield actions.Quit(place)
            case "fs" | "sh" | "cat", [_, *_]:
                yield actions.FileCommand(place, command, tuple(words))
            case _ if command in FILE_COMMANDS[1:-1]:
                yield actions.FileCommand(place, "fs", (*_SHORT_FORMS.get(command, f"-{command}").split(), *words))
            case _:
                raise UnsupportedError(f"'{place.text.strip()}' is not supported. The commands are in docs/pig.md.")

    def _register(self, path: str, clauses: Sequence[str]) -> None:
        """A jar stands for the Python file of the same name, if there is one."""
        namespace = f"{clauses[-1]}." if len(clauses) >= 2 and clauses[-2].lower() == "as" else ""
        if path.endswith(".jar"):
            if not self._scope.host.is_local_file(path := path.removesuffix("jar") + "py"):
                return
        elif not path.endswith(".py"):
            raise UnsupportedError(f"Cannot register {path}: functions are written in Python here, in a .py file.")
        functions = {namespace + name: function for name, function in self._scope.host.register(path).items()}
        self._scope = replace(self._scope, python={**self._scope.python, **functions})


def _description(alias: str, relation: Relation) -> str:
    return f"Schema for {alias} unknown." if relation.row.is_open else f"{alias}: {{{str(relation.row)[1:-1]}}}"


@contextmanager
def _blaming(source: Source) -> Iterator[None]:
    """Give an error the statement's line and alias."""
    try:
        yield
    except HiveError as error:
        assigned = re.match(r"\s*(\w+)\s*=", source.text)
        blame(error, Place(source.line, source.text, assigned[1] if assigned and not source.command else ""))
        raise


def blame(error: HiveError, place: Place) -> None:
    subject = f"In {place.alias}: " if place.alias else ""
    if isinstance(error, StatementError):
        error.message, error.line = subject + error.message, error.line or place.line
    else:
        error.args = (f"Line {place.line}: {subject}{error}",)


@contextmanager
def _inside(name: str) -> Iterator[None]:
    """An error's line is that of the outermost script, so the line in a macro or file moves into its message."""
    try:
        yield
    except StatementError as error:
        if error.line is not None:
            error.message, error.line, error.column = f"At line {error.line} of {name}: {error.message}", None, None
        raise
