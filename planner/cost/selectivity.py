"""What share of the rows a condition keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from formats.statistics import ColumnStatistics
from planner.algebra.predicates import conjuncts, is_call
from planner.plan.expressions import Call, Column, Expr, Literal, Lookup

_UNKNOWN_EQUALITY = 0.1
_UNKNOWN_RANGE = 0.33
_UNKNOWN = 0.2
_FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "="}


@dataclass(frozen=True, slots=True)
class Spread:
    """How one column's values are spread."""

    domain: float  # the distinct values that it draws from; a filter on other columns leaves this alone
    table_rows: float  # the rows of the table that it came from
    low: float | None = None
    high: float | None = None
    null_share: float | None = None
    guessed: bool = False  # `domain` is only an upper bound

    @classmethod
    def of(cls, known: ColumnStatistics, rows: float) -> "Spread":
        low, high = known.seen or (known.low, known.high)
        null_share = None if known.nulls is None else known.nulls / max(rows, 1)
        domain = max(min(known.distinct or rows, rows), 1.0)
        return cls(domain, rows, as_number(low), as_number(high), null_share, guessed=not known.distinct)


def as_number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float | Decimal) else None


def comparison_with_constant(predicate: Expr) -> tuple[Expr, str, Literal] | None:
    """Read `x < 1` and `1 > x` alike, as `(x, "<", 1)`."""
    if isinstance(predicate, Call) and predicate.name in _FLIPPED:
        left, right = predicate.args
        if isinstance(right, Literal):
            return left, predicate.name, right
        if isinstance(left, Literal):
            return right, _FLIPPED[predicate.name], left
    return None


def apply_filter(predicate: Expr, spreads: Mapping[Column, Spread]) -> tuple[float, dict[Column, Spread]]:
    """Return the share of rows kept, and the new spread of the columns that the predicate narrows."""
    kept = 1.0
    narrowed: dict[Column, Spread] = {}
    for part in conjuncts(predicate):
        column = next(iter(part.columns)) if len(part.columns) == 1 else None
        spread = narrowed.get(column) or spreads.get(column) if column else None
        share = _selectivity(part, {column: spread} if column and spread else spreads)
        kept *= share
        if column and spread and not is_call(part, "isnotnull"):
            narrowed[column] = _narrowed(spread, part, share)
    return kept, narrowed


def _narrowed(spread: Spread, predicate: Expr, share: float) -> Spread:
    low, high = spread.low, spread.high
    found = comparison_with_constant(predicate)
    value = as_number(found[2].value) if found and isinstance(found[0], Column) else None
    if found and value is not None and low is not None and high is not None:
        low = max(low, value) if found[1] in (">", ">=", "=") else low
        high = min(high, value) if found[1] in ("<", "<=", "=") else high
    return replace(spread, domain=max(1.0, spread.domain * share), low=low, high=high, null_share=0.0)


def _selectivity(predicate: Expr, spreads: Mapping[Column, Spread]) -> float:
    if not isinstance(predicate, Call):
        return 0.5
    if isinstance(predicate.function, Lookup):
        return max(float(predicate.function.values.sum()), 1) / len(predicate.function.values)
    args = predicate.args
    subject = _spread_of(args[0], spreads) if args else None
    match predicate.name:
        case "and":
            return apply_filter(predicate, spreads)[0]
        case "or":
            # Across tables, what the branches imply of each has been applied already, and only their pairing is left.
            tables = {spreads[column].table_rows for column in predicate.columns if column in spreads}
            return min(1.0, max(sum(_selectivity(arg, spreads) for arg in args), (len(tables) > 1) / len(args)))
        case "not":
            return max(0.05, 1 - _selectivity(args[0], spreads))
        case "isnull" | "isnotnull":
            nulls = subject.null_share if subject and subject.null_share is not None else 0.1
            return max(nulls, 0.001) if predicate.name == "isnull" else 1 - nulls
        case "=" | "<=>" | "<>":
            equal = min((_equality_selectivity(_spread_of(arg, spreads)) for arg in args if arg.columns), default=0.5)
            return max(0.5, 1 - equal) if predicate.name == "<>" else equal
        case "in":
            return min(0.9, (len(args) - 1) * _equality_selectivity(subject))
        case "<" | "<=" | ">" | ">=":
            return _range_selectivity(predicate, spreads)
        case "like" | "rlike":
            return 0.08
    return _UNKNOWN


def _spread_of(expr: Expr, spreads: Mapping[Column, Spread]) -> Spread | None:
    while is_call(expr, "cast"):
        expr = expr.args[0]
    return spreads.get(expr) if isinstance(expr, Column) else None


def _equality_selectivity(spread: Spread | None) -> float:
    return _UNKNOWN_EQUALITY if spread is None or spread.guessed else 1 / spread.domain


def _range_selectivity(predicate: Call, spreads: Mapping[Column, Spread]) -> float:
    found = comparison_with_constant(predicate)
    if not found or (value := as_number(found[2].value)) is None:
        return 0.5
    spread = _spread_of(found[0], spreads)
    if spread is None or spread.low is None or spread.high is None:
        return _UNKNOWN_RANGE
    step = (spread.high - spread.low) / max(spread.domain - 1, 1) or 1.0
    inside = value - spread.low if found[1] in ("<", "<=") else spread.high - value
    share = (inside + (step if found[1].endswith("=") else 0)) / (spread.high - spread.low + step)
    return min(1.0, max(share, 1 / max(spread.table_rows, 1))) if share == share else _UNKNOWN_RANGE
