"""Typed expressions, printed as HiveQL."""

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal

from formats import types
from planner.hiveql.keywords import RESERVED
from planner.hiveql.names import quote_name
from planner.plan.expressions import AggregateCall, Call, Column, Expr, Frame, Literal, SortKey, WindowCall

MAX_EXPRESSION_LENGTH = 4000  # shared subexpressions can make the full text exponentially long

# How tightly each operator binds. Arguments that bind less tightly get parentheses.
_OR, _AND, _NOT, _COMPARISON, _BITWISE, _SUM, _PRODUCT, _SIGN, _ATOM = range(9)
_INFIX = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(("=", "<>", "<", "<=", ">", ">=", "<=>", "like", "rlike"), _COMPARISON),
    **dict.fromkeys(("&", "|", "^", "||"), _BITWISE),
    **dict.fromkeys("+-", _SUM),
    **dict.fromkeys(("*", "/", "%", "div"), _PRODUCT),
}
_PREFIX = {"negative": "-", "positive": "+", "~": "~"}
_TESTS = {
    f"is{negation.strip()}{value}": f"IS {negation}{value}".upper()
    for negation in ("", "not ")
    for value in ("null", "true", "false")
}
ADDS_PARTIALS = ("$sum0", "merge_sum")
_UNSEEN = ("sum_if_any", "make_decimal", "from_dictionary")  # steps that give a value its declared form
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


class Printer:
    """Prints each column under the name that `names` gives it, or else its own."""

    def __init__(self, names: Mapping[Column, str | Expr]) -> None:
        self._names = names
        self._printed: dict[Expr, tuple[str, int]] = {}

    def __call__(self, expr: Expr, context: int = _OR) -> str:
        if expr not in self._printed:
            text, binding = self._print(expr)
            self._printed[expr] = shorten(text, MAX_EXPRESSION_LENGTH), binding
        text, binding = self._printed[expr]
        return f"({text})" if binding < context else text

    def listed(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(map(self, exprs))

    def operand(self, expr: Expr) -> str:
        return self(expr, _COMPARISON + 1)

    def conjunct(self, expr: Expr) -> str:
        return self(expr, _AND)

    def order(self, keys: Iterable[SortKey]) -> str:
        def nulls(key: SortKey) -> str:
            return "" if key.nulls_last == key.descending else " NULLS LAST" if key.nulls_last else " NULLS FIRST"

        return ", ".join(f"{self(key.column)}{' DESC' * key.descending}{nulls(key)}" for key in keys)

    def _print(self, expr: Expr) -> tuple[str, int]:
        match expr:
            case Column():
                name = self._names.get(expr, identifier(expr.name))
                return (name, _ATOM) if isinstance(name, str) else (self(name), self._printed[name][1])
            case Literal():
                return (text := literal(expr)), _SIGN if text.startswith("-") else _ATOM
            case AggregateCall() | WindowCall():
                arguments = self.listed(expr.args) or "*" * (expr.name == "count")
                return (
                    f"{'sum' if expr.name in ADDS_PARTIALS else expr.name}({'DISTINCT ' * expr.distinct}{arguments})",
                    _ATOM,
                )
        assert isinstance(expr, Call)
        if shown := expr.written or (expr.name in _UNSEEN and expr.args[0]):
            return self(shown), self._printed[shown][1]
        return self._operator(expr) or (self._call(expr), _ATOM)

    def _operator(self, call: Call) -> tuple[str, int] | None:
        name, args = call.name, call.args
        if name in _INFIX and len(args) > 1:
            binding = _INFIX[name]
            if binding == _BITWISE:  # few readers know how Hive ranks these, so spell it out
                return f" {name} ".join(self(arg, _SIGN) for arg in args), binding
            first = self(args[0], binding + (binding in (_COMPARISON, _OR)) + (binding == _OR))
            rest = (self(arg, binding + 1 + (binding == _OR)) for arg in args[1:])
            return f" {name.upper()} ".join([first, *rest]), binding
        if name in _PREFIX:
            return _PREFIX[name] + self(args[0], _ATOM), _SIGN
        if name in _TESTS:
            return f"{self(args[0], _ATOM)} {_TESTS[name]}", _COMPARISON
        if name == "not":
            return f"NOT {self(args[0], _ATOM)}", _NOT
        if name == "in":
            return f"{self.operand(args[0])} IN ({self.listed(args[1:])})", _COMPARISON
        return None

    def _call(self, call: Call) -> str:
        match call.name, call.args:
            case "cast", (value,):
                return f"CAST({self(value)} AS {call.type})"
            case "index", (collection, key):
                return f"{self(collection, _ATOM)}[{self(key)}]"
            case ".", (struct, Literal(value=str(member))):
                return f"{self(struct, _ATOM)}.{identifier(member)}"
            case "mean", (_, count) if isinstance(counted := self._definition(count), AggregateCall) and counted.args:
                return f"avg({'DISTINCT ' * counted.distinct}{self.listed(counted.args)})"
            case "mean", (total, count):
                return f"({self(total, _ATOM)} / {self(count, _ATOM)})"
            case "when", branches:
                return f"CASE {self._branches(branches)} END"
            case "case", (value, *rest):
                return f"CASE {self(value)} {self._branches(tuple(rest))} END"
        return f"{call.name}({self.listed(call.args)})"

    def _definition(self, expr: Expr) -> Expr:
        while isinstance(expr, Column) and isinstance(name := self._names.get(expr), Expr):
            expr = name
        return expr

    def _branches(self, args: tuple[Expr, ...]) -> str:
        parts = [f"WHEN {self(test)} THEN {self(value)}" for test, value in zip(args[::2], args[1::2], strict=False)]
        otherwise = self(args[-1]) if len(args) % 2 else "NULL"
        return " ".join(parts + [f"ELSE {otherwise}"] * (otherwise != "NULL"))


def identifier(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.upper() not in RESERVED
    return name if plain else quote_name(visible(name))


def quoted(text: str) -> str:
    return f"'{visible(text.translate(str.maketrans(_ESCAPES)))}'"


def visible(text: str) -> str:
    """Spell out control characters, which would break a line of EXPLAIN or an SVG file."""
    return re.sub(
        "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]",
        lambda found: f"\\u{ord(found[0]):04x}",
        text,
    )


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def frame_text(frame: Frame) -> str:
    def bound(offset: int | None, unbounded: str) -> str:
        if offset is None:
            return f"UNBOUNDED {unbounded}"
        return f"{abs(offset)} {'PRECEDING' if offset < 0 else 'FOLLOWING'}" if offset else "CURRENT ROW"

    unit = "RANGE" if frame.by_range else "ROWS"
    return f"{unit} BETWEEN {bound(frame.start, 'PRECEDING')} AND {bound(frame.end, 'FOLLOWING')}"


def literal(constant: Literal) -> str:
    match constant.value:
        case None:
            return "NULL"
        case bool(value):
            return str(value).upper()
        case str(text):
            return quoted(text)
        case bytes(data):
            return f"unhex('{data.hex()}')"
        case float(number) if not math.isfinite(number):
            spelling = "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
            return f"CAST('{spelling}' AS {constant.type})"
        case float(number) if constant.type == types.FLOAT:
            return f"CAST({number:.9g} AS float)"
    value = constant.value
    try:
        return _temporal(value, constant.type) or (f"{value:f}" if isinstance(value, Decimal) else str(value))
    except OverflowError:  # date arithmetic can leave the years 1 to 9999
        return f"CAST({value} AS {constant.type})"


def _temporal(value: int | Decimal, hive_type: types.HiveType) -> str | None:
    if hive_type == types.DATE:
        return f"DATE '{date(1970, 1, 1) + timedelta(int(value))}'"
    if hive_type == types.INTERVAL_YEAR_MONTH:
        return f"INTERVAL '{value}' MONTH"
    if hive_type == types.INTERVAL_DAY_TIME:
        days, rest = divmod(value, 86400)
        return f"INTERVAL '{Decimal(value).normalize():f}' SECOND" if rest else f"INTERVAL '{days:.0f}' DAY"
    if hive_type == types.TIMESTAMP or isinstance(hive_type, types.LocalTimestampType):
        seconds = math.floor(value)
        text = f"{datetime(1970, 1, 1) + timedelta(seconds=seconds)}{f'{value - seconds:.9f}'[1:].rstrip('0.')}"
        return f"TIMESTAMP '{text}'" if hive_type == types.TIMESTAMP else f"TIMESTAMPLOCALTZ '{text} UTC'"
    return None
