"""The clauses that several statements share."""

from formats.table import Buckets, Constraint, Skew
from formats.types import Field
from planner.errors import SemanticError
from planner.hiveql.cursor import Cursor, Kind
from planner.hiveql.types import read_type

# Each column, with the HiveQL of its value; None where the statement names the column alone.
PartitionSpec = tuple[tuple[str, str | None], ...]

_AFTER_EXPRESSION = (
    "ENABLE",
    "DISABLE",
    "ENFORCED",
    "NOT ENFORCED",
    "COMMENT",
    "FIRST",
    "AFTER",
    "CASCADE",
    "RESTRICT",
)
_ENFORCEABLE = ("NOT NULL", "DEFAULT", "CHECK")


def partition_spec(cursor: Cursor) -> PartitionSpec:
    """Read `PARTITION (...)` if it is there."""

    def item() -> tuple[str, str | None]:
        return cursor.name("a partition column"), cursor.partition_value() if cursor.accept("=") else None

    return cursor.bracketed(item) if cursor.accept("PARTITION") else ()


def properties(cursor: Cursor) -> dict[str, str]:
    def item() -> tuple[str, str]:
        key = cursor.string("a quoted property name")
        cursor.expect("=")
        return key, cursor.string("a quoted value")

    if cursor.accept("( )"):  # as SHOW CREATE TABLE prints an empty list
        return {}
    return dict(cursor.bracketed(item))


def properties_after(cursor: Cursor, phrase: str) -> dict[str, str]:
    return properties(cursor) if cursor.accept(phrase) else {}


def owner(cursor: Cursor) -> tuple[str, str]:
    """Read a kind of owner, and a name."""
    kind = cursor.expect("USER", "ROLE", "GROUP")
    if cursor.token.kind not in (Kind.WORD, Kind.QUOTED):
        raise cursor.unexpected("the owner's name")
    return kind, cursor.advance().text


def column_names(cursor: Cursor) -> tuple[str, ...]:
    return cursor.bracketed(lambda: cursor.name("a column name"))


def column(cursor: Cursor, constraints: list[Constraint] | None = None) -> Field:
    """Read a column's definition. Where it may have a constraint, that is added to `constraints`."""
    name = cursor.name("a column name")
    column_type = read_type(cursor)
    if constraints is not None and (found := _column_constraint(cursor, name)):
        constraints.append(found)
    return Field(name, column_type, cursor.string_after("COMMENT"))


def at_table_constraint(cursor: Cursor) -> bool:
    # CHECK is not reserved, so it may also name a column.
    return any(map(cursor.at, ("CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "UNIQUE (", "CHECK (")))


def table_constraint(cursor: Cursor) -> Constraint:
    name = cursor.name() if cursor.accept("CONSTRAINT") else ""
    kind = cursor.expect("PRIMARY KEY", "FOREIGN KEY", "UNIQUE", "CHECK")
    columns = () if kind == "CHECK" else column_names(cursor)
    if kind == "FOREIGN KEY":
        cursor.expect("REFERENCES")
    return _constraint(cursor, kind, name, columns)


def _column_constraint(cursor: Cursor, column_name: str) -> Constraint | None:
    name = cursor.name() if cursor.accept("CONSTRAINT") else ""
    kinds = (*_ENFORCEABLE, "PRIMARY KEY", "UNIQUE", "REFERENCES")
    kind = cursor.expect(*kinds) if name else cursor.accept_one(*kinds)
    return _constraint(cursor, kind.replace("REFERENCES", "FOREIGN KEY"), name, (column_name,)) if kind else None


def _constraint(cursor: Cursor, kind: str, name: str, columns: tuple[str, ...]) -> Constraint:
    expression = cursor.expression(*_AFTER_EXPRESSION) if kind in ("DEFAULT", "CHECK") else None
    parent, parent_columns = (str(cursor.table_name()), column_names(cursor)) if kind == "FOREIGN KEY" else (None, ())
    state = cursor.accept_one("ENABLE", "ENFORCED", "DISABLE", "NOT ENFORCED")
    enabled = state not in ("DISABLE", "NOT ENFORCED")
    if enabled and kind not in _ENFORCEABLE:
        raise cursor.located(SemanticError, f"Hive does not enforce a {kind} constraint. Add DISABLE NOVALIDATE to it.")
    if state and cursor.accept_one("VALIDATE", "NOVALIDATE") == "VALIDATE":
        raise cursor.located(SemanticError, "Hive does not validate constraints. Use NOVALIDATE.")
    rely = cursor.accept_one("RELY", "NORELY") == "RELY" if state else True
    return Constraint(kind, name, columns, expression, parent, parent_columns, enabled, rely)


def buckets(cursor: Cursor) -> Buckets | None:
    """Read `CLUSTERED BY ... BUCKETS` if it is there."""

    def sort_key() -> tuple[str, bool]:
        name, descending = cursor.name("a column name"), cursor.accept_one("ASC", "DESC") == "DESC"
        if cursor.accept_one("NULLS FIRST", "NULLS LAST") == ("NULLS FIRST" if descending else "NULLS LAST"):
            raise cursor.located(SemanticError, "SORTED BY takes only ASC NULLS FIRST and DESC NULLS LAST.")
        return name, descending

    if not cursor.accept("CLUSTERED BY"):
        return None
    columns = column_names(cursor)
    sorted_by = cursor.bracketed(sort_key) if cursor.accept("SORTED BY") else ()
    cursor.expect("INTO")
    return Buckets(columns, bucket_count(cursor), sorted_by)


def bucket_count(cursor: Cursor) -> int:
    token, count = cursor.token, cursor.integer()
    if count < 1:
        raise cursor.located(SemanticError, "The number of buckets must be at least 1.", token)
    cursor.expect("BUCKETS")
    return count


def skew(cursor: Cursor) -> Skew | None:
    """Read `SKEWED BY ... ON ...` if it is there."""

    def value() -> str:
        return cursor.string() if cursor.token.kind is Kind.STRING else cursor.expression()

    if not cursor.accept("SKEWED BY"):
        return None
    columns = column_names(cursor)
    cursor.expect("ON")
    token = cursor.token
    values = cursor.bracketed(lambda: cursor.bracketed(value) if cursor.at("(") else (value(),))
    if any(len(row) != len(columns) for row in values):
        raise cursor.located(SemanticError, "Each skewed value needs one part for each skewed column.", token)
    return Skew(columns, values, cursor.accept("STORED AS DIRECTORIES"))
