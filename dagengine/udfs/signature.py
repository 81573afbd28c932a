"""What a function takes and gives, from its decorator and its annotations."""

import inspect
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, get_origin

import polars as pl

from dagengine.udfs.annotations import Annotation
from dagengine.udfs.declarations import Kind, Udf
from formats.types import ArrayType, DecimalType, Field, HiveType, StructType, is_text
from formats.values.convert import can_convert
from planner.errors import ParseError, SemanticError
from planner.functions import cast
from planner.functions.coercion import conversion_cost
from planner.hiveql.types import parse_columns, parse_type
from planner.plan.expressions import Expr, Literal


class Form(Enum):
    """How an argument is handed over."""

    VALUE = auto()  # to an aggregate, a list of values
    SERIES = auto()
    ARROW = auto()
    EXPRESSION = auto()
    CONSTANT = auto()  # one value, beside arguments that are columns


_FORMS = {"value": Form.VALUE, "batch": Form.SERIES, "expression": Form.EXPRESSION}


@dataclass(frozen=True)
class Parameter:
    name: str
    form: Form
    type: HiveType | None  # None takes any type as it is
    nullable: bool
    optional: bool
    repeats: bool


@dataclass(frozen=True)
class Signature:
    name: str
    kind: Kind
    form: Form  # VALUE, SERIES or EXPRESSION
    parameters: tuple[Parameter, ...]
    returns: HiveType | None  # of a table function, an array of its rows; None if the expression decides
    columns: tuple[Field, ...] = ()  # of a table function, if it names them

    @property
    def arity(self) -> tuple[int, int | None]:
        least = sum(not parameter.optional for parameter in self.parameters)
        return least, None if any(parameter.repeats for parameter in self.parameters) else len(self.parameters)

    def spread(self, count: int) -> tuple[Parameter, ...]:
        """Return the parameter of each of so many arguments."""
        return (self.parameters + self.parameters[-1:] * count)[:count]

    def cast_arguments(self, args: Sequence[Expr]) -> tuple[Expr, ...]:
        pairs = enumerate(zip(self.spread(len(args)), args, strict=True), 1)
        return tuple(self._cast(place, parameter, arg) for place, (parameter, arg) in pairs)

    def _cast(self, place: int, parameter: Parameter, arg: Expr) -> Expr:
        if parameter.type and not _accepts(parameter.type, arg.type):
            raise SemanticError(
                f"Wrong arguments for {self.name}: argument {place}, {parameter.name}, takes {parameter.type}, "
                f"not {arg.type}. Cast it."
            )
        arg = cast(arg, parameter.type or arg.type)
        if parameter.form is Form.CONSTANT and not isinstance(arg, Literal):
            raise SemanticError(f"Argument {place} of {self.name}, {parameter.name}, must be a constant.")
        return arg


def read_signature(name: str, udf: Udf[..., Any]) -> Signature:
    try:
        return _read(name, udf)
    except (ValueError, TypeError, NameError, AttributeError, SyntaxError, ParseError) as error:
        reason = error.message if isinstance(error, ParseError) else str(error)
        raise SemanticError(f"Cannot define the function {name}: {reason.rstrip('.')}.") from None


def _read(name: str, udf: Udf[..., Any]) -> Signature:
    if udf.takes not in _FORMS:
        raise ValueError(f"`takes` is one of {', '.join(_FORMS)}, not {udf.takes!r}")
    python = inspect.signature(udf.function, eval_str=True)
    result = Annotation.of(python.return_annotation)
    yields = inspect.isgeneratorfunction(udf.function) or get_origin(result.python) in (Iterator, Iterable, Generator)
    kind = udf.kind or ("table" if yields else "scalar")
    given = [each for each in python.parameters.values() if _is_positional(each)]
    if udf.types and len(udf.types) != len(given):
        raise ValueError(f"it has {len(given)} parameters, and its decorator names {len(udf.types)} types")

    annotations = [Annotation.of(each.annotation) for each in given]
    forms = [_FORMS[udf.takes] if each.is_open else _form_of(each) for each in annotations]
    columnar = {Form.SERIES if form is Form.ARROW else form for form in forms} - {Form.VALUE}
    if len(columnar) > 1:
        raise ValueError("it takes both batches and expressions")
    form = columnar.pop() if columnar else Form.VALUE
    parameters = tuple(
        _parameter(each, annotation, own_form, form, kind, parse_type(udf.types[place]) if udf.types else None)
        for place, (each, annotation, own_form) in enumerate(zip(given, annotations, forms, strict=True))
    )
    if udf.nullable:
        parameters = tuple(replace(each, nullable=True) for each in parameters)
    if kind == "aggregate" and all(each.form is Form.CONSTANT or each.optional for each in parameters):
        raise ValueError("an aggregate needs a parameter for its group's values: a list, a Series or an Expr")
    return _with_result(Signature(name, kind, form, parameters, None), udf.returns, result)


def _is_positional(parameter: inspect.Parameter) -> bool:
    if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty:
        raise ValueError(f"HiveQL cannot pass its keyword-only parameter {parameter.name}")
    return parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)


def _form_of(annotation: Annotation) -> Form:
    python = annotation.python
    if python in (pl.Series, pl.Expr):
        return Form.SERIES if python is pl.Series else Form.EXPRESSION
    is_arrow = isinstance(python, type) and python.__module__ == "pyarrow.lib" and python.__name__.endswith("Array")
    return Form.ARROW if is_arrow else Form.VALUE


def _parameter(
    python: inspect.Parameter, annotation: Annotation, own: Form, form: Form, kind: Kind, stated: HiveType | None
) -> Parameter:
    if own is Form.VALUE:
        is_list = annotation.is_open or (get_origin(annotation.python) or annotation.python) in (list, Sequence)
        if form is not Form.VALUE or (kind == "aggregate" and not is_list):
            own = Form.CONSTANT
        elif kind == "aggregate":
            annotation = annotation.element
    hive_type = stated or annotation.stated
    if hive_type is None and own in (Form.VALUE, Form.CONSTANT) and not annotation.is_open:
        try:
            hive_type = annotation.hive_type(is_result=False)
        except ValueError as error:
            raise ValueError(f"the type of its parameter {python.name} is unknown, since {error}") from None
    repeats = python.kind is python.VAR_POSITIONAL
    optional = repeats or python.default is not python.empty
    return Parameter(python.name, own, hive_type, annotation.nullable, optional, repeats)


def _with_result(signature: Signature, returns: str | None, annotation: Annotation) -> Signature:
    is_table = signature.kind == "table"
    if returns and is_table:
        columns = parse_columns(returns)
        row = StructType(columns) if len(columns) > 1 else columns[0].type
        return replace(signature, returns=ArrayType(row), columns=columns)
    if returns or annotation.stated:
        return replace(signature, returns=parse_type(returns) if returns else annotation.stated)
    if signature.form is Form.EXPRESSION:
        return signature
    try:
        found = (annotation.element if is_table else annotation).hive_type(is_result=True)
    except ValueError as error:
        raise ValueError(f"the type of its result is unknown, since {error}. Annotate it, or give `returns`") from None
    return replace(signature, returns=ArrayType(found) if is_table else found)


def _accepts(wanted: HiveType, given: HiveType) -> bool:
    if isinstance(wanted, StructType) and isinstance(given, StructType):
        pairs = zip(wanted.fields, given.fields, strict=False)
        return can_convert(given, wanted) and all(a.name == b.name and _accepts(a.type, b.type) for a, b in pairs)
    if isinstance(wanted, ArrayType) and isinstance(given, ArrayType):
        return _accepts(wanted.element, given.element)
    return conversion_cost(given, wanted) is not None or (is_text(given) and isinstance(wanted, DecimalType))
