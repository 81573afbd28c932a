"""Files that carry their own types: JSON, Parquet, ORC and Avro."""

import json
from collections.abc import Sequence
from typing import Any

import polars as pl

from dagengine.importing.contents import Contents, check_nothing_lost, column_names, declared_types, storable, tidied
from dagengine.importing.inference import Inference
from dagengine.importing.options import ImportFailure, ImportOptions, quoted
from formats.conversion.conform import conform_batch, evolve, type_of
from formats.errors import reading
from formats.interface import Split
from formats.layout import DataFile, data_file
from formats.read import choose_readers, read_splits
from formats.registry import AVRO, serde_columns, stored_as
from formats.serdes.json import without_half_pairs
from formats.table import Partition, Table
from formats.types import INTEGERS, Field, HiveType
from formats.values.convert import can_convert, convert


def read_json(text: str, options: ImportOptions) -> Contents:
    """Read one object a line, or one array of objects. Strings stay strings, unless they are all dates."""
    frame, long_numbers = _parse_json(text)
    if not frame.width:
        raise ImportFailure("Its records have no keys.")
    frame.columns = names = column_names(frame.columns, options)
    frame = frame.with_columns(tidied(pl.col(pl.String), options))
    declared = declared_types(names, options)
    notices: list[str] = []
    texts = {series.name: series for series in frame if series.dtype == pl.String}
    inference = Inference(texts, options, _record, notices)
    columns = []
    for place, series in enumerate(frame):
        name = series.name
        if place in long_numbers:
            columns.append(inference.typed(name, declared.get(name)))
        elif name in texts:
            columns.append(inference.typed_string(name, declared.get(name)))
        else:
            columns.append(_json_column(series, declared.get(name)))
    rows = pl.DataFrame({column.name: values for column, values in columns})
    return Contents(tuple(column for column, _ in columns), rows.lazy(), notices)


def read_columnar(path: str, format_name: str, options: ImportOptions) -> Contents:
    """Read Parquet, ORC or Avro as a table of it would be read, so that any size streams."""
    notices: list[str] = []
    file = data_file(path)
    properties = _avro_properties(file, notices) if format_name == "avro" else {}
    stored = serde_columns(AVRO, properties, ()) if properties else _stored_columns(file, format_name, notices)
    names = column_names([column.name for column in stored], options)
    declared = declared_types(names, options)
    table = Table("", "", stored, storage=stored_as(format_name), properties=properties)
    split = Split(Partition((), path, stored, table.storage), file, 0, file.size)
    choose_readers(table, [split])
    rows = read_splits(table, [split], [column.name for column in stored])
    columns = tuple(Field(name, storable(column.type)) for name, column in zip(names, stored, strict=True))
    rows = rows.select(
        evolve(pl.nth(position), old.type, new.type).alias(new.name)
        for position, (old, new) in enumerate(zip(stored, columns, strict=True))
    )
    if declared:
        frame = rows.collect()
        retyped = [_retyped(frame[column.name], column.type, declared.get(column.name)) for column in columns]
        columns, rows = tuple(column for column, _ in retyped), pl.LazyFrame([values for _, values in retyped])
    return Contents(columns, rows, notices)


def _avro_properties(file: DataFile, notices: list[str]) -> dict[str, str]:
    """Give a table the file's own schema, and have it read times in UTC whatever the machine's zone."""
    from formats.avro.container import read_header

    with reading(file.path), file.open() as source:
        schema = read_header(source).schema
    names = [member["name"].lower() for member, _ in schema.members]
    if len(set(names)) < len(names):
        raise ImportFailure("Two of its fields have names that differ only in case. Rename one of them.")
    for member, child in schema.members:
        if child.type in INTEGERS and (logical := child.not_null.logical):
            notices.append(f"Column {member['name']} is Avro's {logical}, which Hive lacks: it keeps the number.")
    return {"avro.schema.literal": json.dumps(schema.attributes), "hive.avro.timestamp.skip.conversion": "true"}


def _stored_columns(file: DataFile, format_name: str, notices: list[str]) -> tuple[Field, ...]:
    if format_name == "orc":
        from formats.orc.footer import read_footer

        return tuple(Field(*column) for column in read_footer(file).columns.items())
    from formats.parquet.footer import read_schema

    schema = read_schema(file)
    for name, dtype in schema.items():
        if isinstance(dtype, pl.Time | pl.Duration):
            unit = dtype.time_unit if isinstance(dtype, pl.Duration) else "ns"
            notices.append(f"Column {name} holds times of day or durations, which Hive lacks: it counts their {unit}.")
        elif dtype == pl.Binary:
            notices.append(f"Column {name} is BINARY. If it holds text, such as JSON, --type makes it a string.")
    return tuple(Field(name, type_of(dtype)) for name, dtype in schema.items())


def _parse_json(text: str) -> tuple[pl.DataFrame, set[int]]:
    """Also give the places of the columns whose integers, being beyond BIGINT, were read as text."""
    is_array = text.lstrip().startswith("[")
    try:
        # As lines, since Polars' reader of arrays treats mixed types differently.
        records = "\n".join(map(json.dumps, json.loads(text))) if is_array else text
        lines = without_half_pairs(pl.Series([records])).item().encode()
        frame = pl.read_ndjson(lines, infer_schema_length=None)
        schema = {name: _holdable(dtype) for name, dtype in frame.schema.items()}
        long_numbers = {place for place, dtype in enumerate(frame.dtypes) if dtype in (pl.Int128, pl.UInt128)}
        return frame if schema == frame.schema else pl.read_ndjson(lines, schema=schema), long_numbers
    except (pl.exceptions.PolarsError, ValueError, RecursionError) as error:
        raise ImportFailure(_find_fault(text, is_array) or f"It cannot be read as records: {error}") from error


def _find_fault(text: str, is_array: bool) -> str | None:
    def refuse(constant: str) -> None:
        raise ValueError(f"JSON has no {constant}; write null")

    kinds: dict[str, str] = {}
    for number, line in enumerate([text] if is_array else text.split("\n"), 1):
        try:
            value = json.loads(line, parse_constant=refuse) if line.strip() else {}
        except json.JSONDecodeError as error:
            line = line.split("\n")[error.lineno - 1]
            expected = "" if is_array else " Each line must hold one whole object."
            return f"Line {number + error.lineno - 1} is not JSON ({error.msg}): {quoted(line)}.{expected}"
        except (ValueError, RecursionError) as error:
            return f"Line {number} is not JSON: {error}."
        for position, record in enumerate(value if is_array else [value], 1):
            place = f"Record {position}" if is_array else f"Line {number}"
            if not isinstance(record, dict):
                return f"{place} is not a JSON object, so it names no columns."
            if conflict := _conflict(record, "", kinds):
                return f"{place} has {conflict}. A column has one type."
    return None


def _conflict(value: object, path: str, kinds: dict[str, str]) -> str | None:
    """Note the kind of value at each path, and describe the first that differs from an earlier record's."""
    kind = {dict: "an object", list: "an array", bool: "a boolean"}.get(type(value), "a number or string")
    if value is not None and kinds.setdefault(path, kind) != kind:
        return f"{kind} at {quoted(path[1:])}, where an earlier one has {kinds[path]}"
    members: Sequence[tuple[str, object]] = ()
    if isinstance(value, dict):
        members = [(f"{path}.{key}", member) for key, member in value.items()]
    elif isinstance(value, list):
        members = [(f"{path}[]", element) for element in value]
    return next(filter(None, (_conflict(member, inner, kinds) for inner, member in members)), None)


def _json_column(series: pl.Series, declared: HiveType | None) -> tuple[Field, pl.Series]:
    if series.dtype == pl.Float64 and not declared and ((series % 1 == 0) & (series.abs() < 2**53)).all():
        series = series.cast(pl.Int64)
    if series.dtype == pl.Int64 and series.cast(pl.Int32, strict=False).null_count() == series.null_count():
        series = series.cast(pl.Int32)
    found = Field(series.name, type_of(series.dtype))
    values = conform_batch(series.to_frame(), [found], {found.name: found.name})
    named = storable(found.type)
    return _retyped(values.select(evolve(pl.nth(0), found.type, named).alias(found.name)).to_series(), named, declared)


def _holdable(dtype: Any) -> pl.DataType:
    """Ask for text where no Hive type fits: integers beyond BIGINT, and objects that never have a key."""
    if isinstance(dtype, pl.List):
        return pl.List(_holdable(dtype.inner))
    if isinstance(dtype, pl.Struct):
        return pl.Struct({name: _holdable(member) for name, member in dtype}) if dtype.fields else pl.String()
    return pl.String() if dtype in (pl.Int128, pl.UInt128) else dtype


def _retyped(values: pl.Series, found: HiveType, declared: HiveType | None) -> tuple[Field, pl.Series]:
    column = Field(values.name, declared or found)
    if column.type == found:
        return column, values
    if not can_convert(found, column.type):
        raise ImportFailure(f"Column {column.name} holds {found}, which cannot be made {column.type}.")
    converted = values.to_frame().select(convert(pl.nth(0), found, column.type).alias(column.name)).to_series()
    check_nothing_lost(values, converted, column, _record)
    return column, converted


def _record(index: int) -> str:
    return f"record {index + 1}"
