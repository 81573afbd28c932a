"""Hive's type names, parsed."""

from formats import types
from formats.conversion.conform import check_member_names
from planner.errors import SemanticError, did_you_mean
from planner.hiveql.cursor import Cursor, Token, parse_all

_MAX_LENGTHS = {"CHAR": 255, "VARCHAR": 65535}
_SIMPLE = {name.upper(): simple for name, simple in types.PRIMITIVES.items() if name != "void"} | {"INTEGER": types.INT}
_NAMES = [*map(str.lower, _SIMPLE), "decimal", "char", "varchar", "array", "map", "struct", "uniontype"]
_FOREIGN = {"TEXT": "STRING", "DATETIME": "TIMESTAMP", "LONG": "BIGINT", "NUMBER": "DECIMAL", "REAL": "DOUBLE"}


def parse_type(text: str) -> types.HiveType:
    """A TIMESTAMP WITH LOCAL TIME ZONE comes back in UTC; the caller gives it the session's zone."""
    return parse_all(text, read_type)


def parse_columns(text: str) -> tuple[types.Field, ...]:
    """Parse a list such as `name STRING, age INT`."""
    cursor = Cursor(text)
    columns = cursor.separated(lambda: types.Field(cursor.name("a column name"), read_type(cursor)))
    cursor.end()
    if len({column.name for column in columns}) < len(columns):
        raise SemanticError(f"The columns '{text}' need different names.")
    return columns


def read_type(cursor: Cursor, depth: int = 0) -> types.HiveType:
    if depth > types.MAX_NESTING:
        raise cursor.error(f"A type may nest at most {types.MAX_NESTING} levels deep.")
    if not cursor.token.keyword[:1].isalpha():
        raise cursor.unexpected("a type")
    token = cursor.advance()
    match token.keyword:
        case "DOUBLE" if cursor.at("PRECISION"):
            cursor.advance()
            return types.DOUBLE
        case "TIMESTAMP" if cursor.at("WITH"):
            cursor.expect("WITH LOCAL TIME ZONE")
            return types.LocalTimestampType()
        case "TIMESTAMPLOCALTZ":
            return types.LocalTimestampType()
        case name if name in _SIMPLE:
            return _SIMPLE[name]
        case "DECIMAL" | "DEC" | "NUMERIC":
            return _decimal(cursor, token)
        case "CHAR" | "VARCHAR":
            return _bounded_text(cursor, token)
        case "ARRAY" | "MAP" | "STRUCT" | "UNIONTYPE":
            cursor.expect("<")
            nested = _nested(cursor, token, depth + 1)
            cursor.expect(">")
            return nested
    hint = f" Use {_FOREIGN[token.keyword]}." if token.keyword in _FOREIGN else did_you_mean(token.text, _NAMES)
    raise cursor.error(f"'{token.text}' is not a type.{hint}", token)


def _decimal(cursor: Cursor, token: Token) -> types.DecimalType:
    if not cursor.accept("("):
        return types.DecimalType()
    precision = cursor.integer()
    scale = cursor.integer() if cursor.accept(",") else 0
    cursor.expect(")")
    if not 1 <= precision <= types.MAX_PRECISION:
        raise cursor.located(SemanticError, f"Decimal precision out of allowed range [1,{types.MAX_PRECISION}].", token)
    if scale > precision:
        raise cursor.located(SemanticError, "Decimal scale must be less than or equal to precision.", token)
    return types.DecimalType(precision, scale)


def _bounded_text(cursor: Cursor, token: Token) -> types.HiveType:
    name = token.keyword
    if not cursor.accept("("):
        raise cursor.error(f"{name} needs a length, as in {name}(20). STRING needs none.", token)
    length = cursor.integer()
    cursor.expect(")")
    if not 1 <= length <= _MAX_LENGTHS[name]:
        message = f"{name.title()} length {length} out of allowed range [1, {_MAX_LENGTHS[name]}]."
        raise cursor.located(SemanticError, message, token)
    return types.CharType(length) if name == "CHAR" else types.VarcharType(length)


def _nested(cursor: Cursor, token: Token, depth: int) -> types.HiveType:
    def member() -> types.Field:
        spelling, name = cursor.token.text, cursor.name("a field name")
        cursor.expect(":")
        member_type = read_type(cursor, depth)
        cursor.string_after("COMMENT")  # Hive reads it and keeps nothing
        return types.Field(name, member_type, spelling=None if spelling == name else spelling)

    match token.keyword:
        case "ARRAY":
            return types.ArrayType(read_type(cursor, depth))
        case "UNIONTYPE":
            return types.UnionType(cursor.separated(lambda: read_type(cursor, depth)))
        case "MAP":
            if types.is_complex(key := read_type(cursor, depth)):
                raise cursor.error(f"A map's key must be of a primitive type, not {key}.", token)
            cursor.expect(",")
            return types.MapType(key, read_type(cursor, depth))
    fields = cursor.separated(member)
    if len({field.name for field in fields}) < len(fields):
        raise cursor.located(SemanticError, "A struct's fields need different names.", token)
    check_member_names(fields)
    return types.StructType(fields)
