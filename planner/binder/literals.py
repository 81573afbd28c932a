"""The types and values of literals."""

from decimal import ROUND_HALF_UP, Context, Decimal, InvalidOperation

from sqlglot import exp

from formats.types import BIGINT, DOUBLE, INT, MAX_PRECISION, SMALLINT, STRING, TINYINT, DecimalType
from planner.binder.errors import error
from planner.plan.expressions import Literal

_INTEGER_SUFFIXES = {"Y": (TINYINT, 2**7), "S": (SMALLINT, 2**15), "L": (BIGINT, 2**63)}
_DIGITS = Context(prec=MAX_PRECISION, rounding=ROUND_HALF_UP)


def bind_literal(node: exp.Literal) -> Literal:
    text: str = node.args["this"]
    if node.args["is_string"]:
        return Literal(text, STRING)
    if text[0] != "-":
        return _number(node, text)
    # The type is that of the digits alone, so -2147483648 is a BIGINT.
    number = _number(node, text[1:])
    if isinstance(number.value, Decimal):
        return Literal(_DIGITS.minus(number.value), number.type)
    return number if number.value is None else Literal(-number.value, number.type)


def _number(node: exp.Literal, text: str) -> Literal:
    if text.isdigit() and len(text) < 20 and (value := int(text)) < 2**63:
        return Literal(value, INT if value < 2**31 else BIGINT)
    text = text.upper()
    if text[-1] in _INTEGER_SUFFIXES:
        hive_type, end = _INTEGER_SUFFIXES[text[-1]]
        if Decimal(text[:-1]) >= end:
            raise error(node, f"Invalid numerical constant {text[:50]}: it is too large for {hive_type}.", 10029)
        return Literal(int(Decimal(text[:-1])), hive_type)
    if text.endswith("BD"):
        return _decimal(text[:-2]) or Literal(None, DecimalType(1, 0))
    if text.endswith("D") or "E" in text:
        return Literal(float(text.removesuffix("D")), DOUBLE)
    return _decimal(text) or Literal(float(text), DOUBLE)


def _decimal(text: str) -> Literal | None:
    """Hive drops trailing zeros and rounds to 38 digits. Return None if the whole part alone has more."""
    try:
        value = Decimal(text)
        whole = max(value.adjusted() + 1, 0) if value else 0
        if whole > MAX_PRECISION:
            return None
        value = _DIGITS.normalize(value)
        scale = min(max(-int(value.as_tuple().exponent), 0), MAX_PRECISION - whole)
        value = value.quantize(Decimal(1).scaleb(-scale), context=_DIGITS)
    except InvalidOperation:
        return None
    return Literal(value, DecimalType(max(len(value.as_tuple().digits), scale), scale))
