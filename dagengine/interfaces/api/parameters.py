"""Puts a literal in place of each `?`. Whatever a value holds, it stays one value."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from numbers import Integral, Real
from typing import Any

from sqlglot import Token, TokenType

from dagengine.interfaces.api.exceptions import ProgrammingError
from formats.types import MAX_PRECISION
from planner.hiveql.lexer import tokenize
from planner.hiveql.script import is_sql

Parameters = Sequence[Any]
_DOUBLE_DIGITS = 15  # a double keeps any number of so many digits
# Escaping `$` keeps a value from naming a variable.
_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), *b"$;")} | {ord("\\"): "\\\\", ord("'"): "\\'"}


def bind(sql: str, parameters: Parameters) -> str:
    """The statement's variables must be substituted already."""
    _check_sequence(parameters)
    if not len(parameters):
        return sql
    if not is_sql(sql):
        raise ProgrammingError("SET, ADD, dfs and the other plain commands take no parameters.")
    return _filled(_pieces(sql, tokenize(sql)), parameters)


def bind_rows(sql: str, rows: Sequence[Parameters]) -> list[str]:
    """Return the statements that run `sql` for each row. For an INSERT ... VALUES that is one, which is atomic."""
    tokens = tokenize(sql) if is_sql(sql) else []
    if not rows or (start := _values_row(tokens)) is None:
        return [bind(sql, row) for row in rows]
    head, *pieces = _pieces(sql, tokens)
    return [head[:start] + ", ".join(_filled([head[start:], *pieces], row) for row in _kept_exact(rows))]


def _kept_exact(rows: Sequence[Parameters]) -> Sequence[Parameters]:
    """A column of VALUES has one type, so one row's float would round the others' numbers. As text they stay whole."""
    for row in rows:
        _check_sequence(row)
    floats = {place for row in rows for place, value in enumerate(row) if isinstance(value, float)}

    def kept(value: Any) -> Any:
        is_long = isinstance(value, Integral | Decimal) and len(Decimal(str(+value)).as_tuple().digits) > _DOUBLE_DIGITS
        return _exact(value).removesuffix("BD") if is_long else value

    return [[kept(value) if place in floats else value for place, value in enumerate(row)] for row in rows]


def literal(value: Any) -> str:
    if type(value).__module__ == "numpy":
        return _numpy(value)
    match value:
        case _ if value is None or type(value).__name__ in ("NAType", "NaTType"):  # pandas' own
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case str():
            return _string(value)
        case Integral() | Decimal():
            return _exact(value)
        case Real():
            number = float(value)
            special = "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"
            return f"{number!r}D" if math.isfinite(number) else f"CAST('{special}' AS DOUBLE)"
        case bytes() | bytearray() | memoryview():
            return f"unhex('{value.hex()}')"
        case datetime() if value.tzinfo:
            return f"TIMESTAMPLOCALTZ '{value.astimezone(UTC).replace(tzinfo=None).isoformat(' ')} UTC'"
        case datetime():
            return f"TIMESTAMP {_string(value.isoformat(' '))}"
        case date():
            return f"DATE {_string(value.isoformat())}"
        case time():
            return _string(value.isoformat())
        case timedelta():
            return _interval(value)
        case list() | tuple():
            return f"array({', '.join(map(literal, value))})"
        case Mapping():
            return f"map({', '.join(map(literal, chain.from_iterable(value.items())))})"
    raise ProgrammingError(f"A parameter cannot be of type {type(value).__name__}.")


def _numpy(value: Any) -> str:
    if value.ndim:
        return literal(list(value))
    if value.dtype.kind == "M" and "ns" in value.dtype.name and value == value:  # item() would give a bare number
        return f"TIMESTAMP '{str(value).replace('T', ' ')}'"
    if value.dtype.kind == "m":
        return literal(value.astype("timedelta64[us]").item())
    return literal(float(value) if value.dtype.kind == "f" else value.item())


def _string(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ProgrammingError("A parameter holds half of a surrogate pair, which is not text.") from None
    return f"'{str.translate(text, _ESCAPES)}'"


def _exact(value: Integral | Decimal) -> str:
    number = value if isinstance(value, Decimal) else Decimal(int(value))
    if not number.is_finite() or not -MAX_PRECISION <= (number.adjusted() if number else 0) < MAX_PRECISION:
        raise ProgrammingError(f"A whole or decimal parameter must be finite and fit {MAX_PRECISION} digits.")
    return (f"{number:f}" if number else "0") + "BD" * isinstance(value, Decimal)


def _interval(value: timedelta) -> str:
    size, sign = abs(value), "-" * (value < timedelta())
    clock = f"{size.seconds // 3600}:{size.seconds // 60 % 60}:{size.seconds % 60}.{size.microseconds:06}"
    return f"INTERVAL '{sign}{size.days} {clock}' DAY TO SECOND"


def _check_sequence(parameters: object) -> None:
    if isinstance(parameters, str | bytes | Mapping | set) or not hasattr(parameters, "__len__"):
        raise ProgrammingError(f"Parameters come as a tuple or list, not as a {type(parameters).__name__}.")


def _pieces(sql: str, tokens: Sequence[Token]) -> list[str]:
    """Return the text before, between and after the marks. One in a string, a name or a comment is not a mark."""
    marks = [token.start for token in tokens if token.token_type is TokenType.PLACEHOLDER]
    return [sql[start + 1 : end] for start, end in zip([-1, *marks], [*marks, len(sql)], strict=True)]


def _filled(pieces: Sequence[str], parameters: Parameters) -> str:
    _check_sequence(parameters)
    if len(parameters) != len(pieces) - 1:
        raise ProgrammingError(f"The statement takes {len(pieces) - 1} parameters, not {len(parameters)}.")
    # The spaces keep `1-?` with a negative number from starting a comment.
    return pieces[0] + "".join(
        f" {literal(value)} {piece}" for value, piece in zip(parameters, pieces[1:], strict=True)
    )


def _values_row(tokens: Sequence[Token]) -> int | None:
    """Return where the rows of an INSERT ... VALUES start, if all its marks are in them."""
    depth = 0
    for token in tokens if tokens and tokens[0].token_type is TokenType.INSERT else ():
        kind = token.token_type
        depth += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
        if kind in (TokenType.PLACEHOLDER, TokenType.SELECT, TokenType.FROM):
            return None
        if kind is TokenType.VALUES and not depth:
            return token.end + 1 if tokens[1].token_type is TokenType.INTO else None
    return None
