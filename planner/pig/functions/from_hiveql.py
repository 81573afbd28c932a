"""HiveUDF, through which a script calls any scalar function of HiveQL."""

from collections.abc import Sequence

from planner.errors import SemanticError
from planner.functions import call
from planner.pig.functions.registry import builtin
from planner.pig.values.hive_values import from_hive, to_hive
from planner.pig.values.types import BYTEARRAY
from planner.pig.values.value import Value


@builtin("HiveUDF")
def hive_udf(*args: Value, options: Sequence[str] = ()) -> Value:
    if not options:
        raise SemanticError("HiveUDF needs a function's name, as in DEFINE digest HiveUDF('md5').")
    return from_hive(call(options[0], *(arg.expr if arg.type is BYTEARRAY else to_hive(arg) for arg in args)))
