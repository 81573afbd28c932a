"""Completes keywords, functions, settings, databases, tables and columns in the shell."""

import re
from collections.abc import Iterator
from functools import cache

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from dagengine.session import Session
from formats.errors import HiveError
from formats.table import Table
from planner import functions
from planner.explain.expressions import identifier
from planner.hiveql.keywords import KEYWORDS
from planner.settings import KNOWN

_TABLE_COMES_NEXT = re.compile(r"\b(from|join|table|into|describe|desc|view)\s+$", re.IGNORECASE)
_DATABASE_COMES_NEXT = re.compile(r"\b(use|database|schema)\s+$", re.IGNORECASE)
_SETTING_COMES_NEXT = re.compile(r"^\s*(re)?set\s+$", re.IGNORECASE)
_NAME_AND_ALIAS = re.compile(r"(?<![\w.])(?:(\w+)\.)?(\w+)(?=(?:\s+as\b)?\s+(\w+)|)", re.IGNORECASE)

Candidate = tuple[str, str]  # the text, and what it is


class HiveCompleter(Completer):
    def __init__(self, session: Session) -> None:
        self._session = session

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor.rpartition(";")[2]
        statement = typed + document.text_after_cursor.partition(";")[0]
        word = re.split(r"[^\w.]", typed)[-1]
        before = typed[: len(typed) - len(word)]
        if _SETTING_COMES_NEXT.match(before):
            candidates = [(name, setting.default_text) for name, setting in sorted(KNOWN.items())]
        else:
            qualifier, _, word = word.rpartition(".")
            try:
                candidates = list(self._candidates(before, qualifier.lower(), word, statement))
            except HiveError:  # running a statement will report what is wrong with the warehouse
                return
        for text, kind in dict(candidates).items():
            if text.lstrip("`").lower().startswith(word.lower()):
                yield Completion(text, -len(word), display_meta=kind)

    def _candidates(self, before: str, qualifier: str, word: str, statement: str) -> Iterator[Candidate]:
        warehouse = self._session.warehouse
        databases = [(identifier(name), "database") for name in warehouse.databases()]
        if _DATABASE_COMES_NEXT.search(before):
            yield from databases
            return
        tables = [(identifier(name), "table") for name in warehouse.table_names(qualifier or self._session.database)]
        if _TABLE_COMES_NEXT.search(before):
            yield from tables + ([] if qualifier else databases)
            return
        named = self._named_tables(statement)
        if not named and not qualifier:  # the select list is typed before its FROM
            named = self._named_tables(" , ".join(warehouse.table_names(self._session.database)))
        for alias, table in named.items():
            if qualifier in ("", alias):
                yield from ((identifier(c.name), str(c.type)) for c in (*table.columns, *table.partition_columns))
        yield from tables
        if not qualifier:
            yield from ((text.lower() if word.islower() else text, "keyword") for text in sorted(KEYWORDS))
            yield from ((f"{name}(", "function") for name in sorted(functions.names()) if name.isidentifier())

    def _named_tables(self, statement: str) -> dict[str, Table]:
        """The tables that the text names, under their names and aliases."""
        named: dict[str, Table] = {}
        warehouse = self._session.warehouse
        visible = cache(warehouse.table_names)
        for database, name, alias in _NAME_AND_ALIAS.findall(statement.replace("`", "").lower()):
            database = database or self._session.database
            table = warehouse.table(database, name)
            if table and name in visible(database):
                named |= dict.fromkeys((name, alias or name), table)
        return named
