"""A view's expanded text: names qualified and `*` spelt out, so that later DDL cannot change its meaning."""

from collections.abc import Iterable

from sqlglot import Token, exp

from planner.hiveql.names import quote_name
from planner.hiveql.syntax import token_of


class Expansion:
    def __init__(self, sql: str, names: Iterable[Token]) -> None:
        self._sql = sql
        self._edits = {token.start: (token.end, quote_name(token.text)) for token in names}

    def replace(self, node: exp.Expr, text: str) -> None:
        """Put `text` in place of a name or a `*`."""
        if first := token_of(node):
            self._edits[first.start] = ((node.args.get("last") or first).end, text)

    def text(self) -> str:
        pieces, done = [], 0
        for start, (end, text) in sorted(self._edits.items()):
            if start >= done:
                pieces += [self._sql[done:start], text]
                done = end + 1
        return "".join([*pieces, self._sql[done:]]).strip()
