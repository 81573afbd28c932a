"""The syntax tree's nodes where sqlglot has none that fits Hive, and every node's place in the text.

Names in a tree are lower case. A tree is never changed once it is parsed, so a view's or macro's can be kept.
"""

from dataclasses import dataclass, field
from typing import TypeVar

from sqlglot import Token, exp

N = TypeVar("N", bound=exp.Expr)

MAX_DEPTH = 1000
TOO_DEEP = (
    f"The statement is nested more than {MAX_DEPTH} levels deep, counting 5 for a query and 1 for a call, operator "
    "or join. Store an inner part in a temporary table."
)
QUERY_DEPTH = 5


class Invocation(exp.Expression):
    """A call of a function or operator: `this` is its name in the registry, and `over` an `exp.Window`."""

    arg_types = {"this": True, "expressions": True, "distinct": False, "over": False}  # noqa: RUF012


class AllColumns(exp.Expression):
    """`*`, or `table.*`, which ends with the token `last`."""

    arg_types = {"table": False, "last": False}  # noqa: RUF012


class TypedLiteral(exp.Expression):
    """`DATE '2020-01-31'` and the like. `to` is a `HiveType`."""

    arg_types = {"this": True, "to": True}  # noqa: RUF012


class UniqueJoin(exp.Expression):
    """Each of `expressions` is an `exp.Table`, with a list of `keys` and a flag in `preserved` at its position."""

    arg_types = {"expressions": True, "keys": True, "preserved": True}  # noqa: RUF012


class PartitionedFunction(exp.Expression):
    """`this(ON source PARTITION BY ... ORDER BY ...) alias`."""

    arg_types = {"this": True, "source": True, "partition_by": True, "order": True, "alias": False}  # noqa: RUF012


@dataclass
class Features:
    """What the parser noticed about a whole statement, so that the binder need not search the tree for it."""

    names: list[Token] = field(default_factory=list)  # every token that served as a name
    virtual_columns: set[str] = field(default_factory=set)


def at(node: N, token: Token) -> N:
    node.meta["token"] = token
    return node


def token_of(node: exp.Expr) -> Token | None:
    """Return the token that an error should point at; a node that stands for no text has none."""
    return node.meta.get("token")


def features_of(root: exp.Expr) -> Features:
    features: Features = root.meta["features"]
    return features
