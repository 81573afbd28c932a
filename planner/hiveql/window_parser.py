"""Window specifications, and the lists of keys that they share with a query's last clauses."""

from sqlglot import exp

from planner.hiveql.expression_parser import ExpressionParser
from planner.hiveql.parser import NAME_TOKENS
from planner.hiveql.syntax import at


class WindowParser(ExpressionParser):
    def _window(self) -> exp.Window:
        """Parse what follows OVER. `this` names the window that it builds on."""
        token = self._curr
        if not self._accept("("):
            return at(exp.Window(this=self._name()), token)
        base = self._name() if self._curr.token_type in NAME_TOKENS and self._word(1) != "BY" else None
        partition_by, order = self._partitioning()
        frame = self._frame() if self._word() in ("ROWS", "RANGE") else None
        self._expect(")")
        return at(exp.Window(this=base, partition_by=partition_by, order=order, spec=frame), token)

    def _named_windows(self) -> dict[str, exp.Window]:
        windows: dict[str, exp.Window] = {}
        while self._accept("," if windows else "WINDOW"):
            token, name = self._curr, self._name()
            if name in windows:
                self.raise_error(f"the window {name} is defined twice.", token)
            self._expect("AS")
            windows[name] = self._window()
        return windows

    def _partitioning(self) -> tuple[list[exp.Expr], list[exp.Ordered]]:
        if self._accept("CLUSTER", "BY"):
            keys = self._keys()
            return keys, ascending(keys)
        keys = self._keys() if self._accept("PARTITION", "BY") or self._accept("DISTRIBUTE", "BY") else []
        return keys, self._sort_keys() if self._accept("ORDER", "BY") or self._accept("SORT", "BY") else []

    def _keys(self) -> list[exp.Expr]:
        """Parse `a, b` or `(a, b)`."""
        keys = self._parse_csv(self.scalar)
        return keys[0].expressions if len(keys) == 1 and isinstance(keys[0], exp.Tuple) else keys

    def _sort_keys(self) -> list[exp.Ordered]:
        """Parse `a DESC, b` or `(a DESC, b)`."""
        if self._word() == "(" and self._encloses_sort_keys():
            return self._parse_wrapped_csv(self._sort_key)
        return self._parse_csv(self._sort_key)

    def _sort_key(self) -> exp.Ordered:
        key = self.scalar()
        descending = not self._accept("ASC") and self._accept("DESC")
        nulls_first = self._accept("NULLS", "FIRST") or not (self._accept("NULLS", "LAST") or descending)
        return exp.Ordered(this=key, desc=descending, nulls_first=nulls_first)

    def _encloses_sort_keys(self) -> bool:
        if self._opens_query() or self._after_parentheses.get(self._index) in (",", "ASC", "DESC", "NULLS"):
            return False
        depth = 0
        for word in self._words[self._index :]:
            depth += (word == "(") - (word == ")")
            if depth == 0:
                break
            if depth == 1 and word in (",", "ASC", "DESC", "NULLS"):
                return True
        return False

    def _frame(self) -> exp.WindowSpec:
        token = self._curr
        self._advance()
        between = self._accept("BETWEEN")
        start = self._frame_edge("PRECEDING")
        end: int | None = 0
        if between:
            self._expect("AND")
            end = self._frame_edge("FOLLOWING")
        return at(exp.WindowSpec(kind=token.text.upper(), start=start, end=end), token)

    def _frame_edge(self, unbounded_side: str) -> int | None:
        """Return an offset from the current row, as in `Frame`."""
        if self._accept("CURRENT", "ROW"):
            return 0
        if self._accept("UNBOUNDED"):
            self._expect(unbounded_side)
            return None
        distance = self._whole_number()
        if self._accept("PRECEDING"):
            return -distance
        self._expect("FOLLOWING")
        return distance


def ascending(keys: list[exp.Expr]) -> list[exp.Ordered]:
    return [exp.Ordered(this=key, desc=False, nulls_first=True) for key in keys]
