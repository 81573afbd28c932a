"""Table functions. Each makes an array with one element for each of its rows."""

import polars as pl

from formats.types import BIGINT, INT, VOID, ArrayType, Field, HiveType, MapType, StructType
from formats.values.batches import over_batches
from planner.errors import SemanticError
from planner.functions.calls import cast
from planner.functions.collections.constructors import make_array, make_struct
from planner.functions.registry import Args, FunctionContext, TableRows, table
from planner.plan.expressions import Call, Expr, Literal, ScalarFunction

_MAX_STACKED_ROWS = 100_000


def _struct_rows(rows: Expr) -> TableRows:
    assert isinstance(rows.type, ArrayType) and isinstance(rows.type.element, StructType)
    return TableRows(rows, rows.type.element.fields, unnest=True)


def _numbered(values: Args | list[Expr]) -> Expr:
    return make_struct([f"col{place}" for place in range(len(values))], values)


@table("explode", 1)
def explode(args: Args, context: FunctionContext) -> TableRows:
    """explode(collection) - A row for each element of an array (col), or each entry of a map (key, value).

    > explode(array('a', 'b'))
    a
    b
    """
    match args[0].type:
        case ArrayType(element):
            return TableRows(args[0], (Field("col", element),), unnest=False)
        case MapType(key, value):
            return TableRows(args[0], (Field("key", key), Field("value", value)), unnest=True)
    raise SemanticError(f"explode takes an array or a map, not {args[0].type}.")


def _with_positions(arrays: pl.Series) -> pl.Series:
    """Numbering within list.eval would run once for each array, at ten times the cost."""
    frame = arrays.rename("val").to_frame().with_row_index("row")
    elements = frame.with_columns(pos=pl.int_ranges(pl.col("val").list.len(), dtype=pl.Int32)).explode(
        "pos", "val", empty_as_null=True, keep_nulls=True
    )
    grouped = elements.select(pl.col("row").set_sorted(), entry=pl.struct("pos", "val")).group_by(
        "row", maintain_order=True
    )
    return grouped.agg("entry").select(pl.when(arrays.list.len() > 0).then("entry")).to_series()


_WITH_POSITIONS = ScalarFunction("posexplode", lambda call, args: over_batches(_with_positions, args, call.type.dtype))


@table("posexplode", 1)
def posexplode(args: Args, context: FunctionContext) -> TableRows:
    """posexplode(array) - A row for each element, with its place from 0 (pos, val).

    > posexplode(array('a', 'b'))
    0	a
    1	b
    """
    if not isinstance(given := args[0].type, ArrayType):
        raise SemanticError(f"posexplode takes an array, not {given}.")
    row = StructType((Field("pos", INT), Field("val", given.element)))
    return _struct_rows(Call(_WITH_POSITIONS, args, ArrayType(row)))


@table("inline", 1)
def inline(args: Args, context: FunctionContext) -> TableRows:
    """inline(array) - A row for each struct in an array, with a column for each field.

    > inline(array(struct(1, 'a'), struct(2, 'b')))
    1	a
    2	b
    """
    if not (isinstance(given := args[0].type, ArrayType) and isinstance(given.element, StructType)):
        raise SemanticError(f"inline takes an array of structs, not {given}.")
    return _struct_rows(args[0])


def _column_type(values: Args) -> HiveType:
    first, *others = dict.fromkeys(value.type for value in values if value.type != VOID) or [VOID]
    if others:
        raise SemanticError(f"stack needs one type in each column, but one has {first} and {others[0]}. Cast them.")
    return first


@table("stack", (2, None))
def stack(args: Args, context: FunctionContext) -> TableRows:
    """stack(n, x, y, ...) - Lays the values out in n rows, and fills up with NULLs (col0, col1, ...).

    > stack(2, 'a', 1, 'b', 2)
    a	1
    b	2
    """
    count, values = args[0], args[1:]
    if not (isinstance(count, Literal) and count.type == INT and 1 <= (count.value or 0) <= _MAX_STACKED_ROWS):
        raise SemanticError(f"stack needs a constant INT from 1 to {_MAX_STACKED_ROWS} as its number of rows.")
    width = -(-len(values) // count.value)
    values += (Literal(None, VOID),) * (width * count.value - len(values))
    types = [_column_type(values[column::width]) for column in range(width)]
    rows = [
        _numbered([cast(values[start + column], types[column]) for column in range(width)])
        for start in range(0, len(values), width)
    ]
    return _struct_rows(make_array(rows, rows[0].type))


_REPEAT = ScalarFunction("replicate_rows", lambda _, args: args[0].repeat_by(args[1].clip(lower_bound=0)))


@table("replicate_rows", (2, None))
def replicate_rows(args: Args, context: FunctionContext) -> TableRows:
    """replicate_rows(n, x, ...) - n copies of the row (n, x, ...), for a BIGINT n.

    > replicate_rows(2L, 'a')
    2	a
    2	a
    """
    if args[0].type != BIGINT:
        raise SemanticError(f"replicate_rows needs a BIGINT as its number of copies, not {args[0].type}.")
    row = _numbered(args)
    return _struct_rows(Call(_REPEAT, (row, args[0]), ArrayType(row.type)))
