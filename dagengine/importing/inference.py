"""Choosing a type for each column of text, and converting to it. A column that fits none stays text, unchanged."""

from collections.abc import Callable, Mapping, Sequence

import polars as pl

from dagengine.importing import dates, numbers
from dagengine.importing.contents import check_nothing_lost
from dagengine.importing.options import ImportFailure, ImportOptions, quoted
from formats import types
from formats.types import Field, HiveType
from formats.values.convert import can_convert, convert

# These mean "no value" among numbers, dates or booleans. Among text they are text: NA is Namibia.
_NO_VALUE = r"^(?i:null|none|n/?a|\\N|-?|#N/A|#DIV/0!|#VALUE!|#REF!|#NAME\?|#NUM!|#NULL!)$"
_BOOLEANS = {"true": True, "false": False}
_SAMPLE = 100

Parser = Callable[[pl.Series, str], pl.Series]


def looks_typed(texts: pl.Series) -> pl.Series:
    """Say of each text whether it is a number, a date or a boolean. Null stands for no value."""
    texts = _values(texts.cast(pl.String))
    readings = [_booleans(texts), *(numbers.plain(texts, mark) for mark in numbers.MARKS)]
    readings += [dates.days(texts, date_format) for date_format in dates.FORMATS]
    frame = pl.DataFrame({str(n): reading for n, reading in enumerate(readings)})
    return frame.select(pl.when(texts.is_not_null()).then(pl.any_horizontal(pl.all().is_not_null()))).to_series()


class Inference:
    """Types for the text columns of one file. What one column shows of its numbers or dates settles another."""

    def __init__(
        self,
        columns: Mapping[str, pl.Series],
        options: ImportOptions,
        place: Callable[[int], str],
        notices: list[str],
        expects_points: bool = True,
    ) -> None:
        """With `expects_points`, 1.234 has decimals unless the file shows otherwise."""
        nulls = dict.fromkeys(options.nulls)
        self._columns = {name: texts.replace(nulls) if nulls else texts for name, texts in columns.items()}
        self._options = options
        self._place = place
        self._notices = notices
        self._expects_points = expects_points
        self._distinct = {
            name: _values(t.unique(maintain_order=True)).drop_nulls() for name, t in self._columns.items()
        }
        marks = [options.decimal] if options.decimal else numbers.MARKS
        date_formats = [*filter(None, [options.date_format]), *dates.FORMATS]
        self._marks = {name: _fitting(texts, numbers.plain, marks) for name, texts in self._distinct.items()}
        self._formats = {name: _fitting(texts, dates.days, date_formats) for name, texts in self._distinct.items()}

    def typed(self, name: str, declared: HiveType | None) -> tuple[Field, pl.Series]:
        column = Field(name, declared or self._infer(name))
        texts = self._columns[name]
        if column.type == types.STRING:
            return column, texts
        if not types.is_text(column.type):
            texts = _values(texts)
            if len(errors := self._columns[name].str.starts_with("#").arg_true()):
                self._notices.append(f"Column {name} has spreadsheet errors, from {self._place(errors[0])}: now NULL.")
        values = self._converted(column, texts)
        check_nothing_lost(texts, values, column, self._place, " If that means no value, name it with --null.")
        return column, values

    def typed_string(self, name: str, declared: HiveType | None) -> tuple[Field, pl.Series]:
        """Type a column that its file calls a string. Only dates, which JSON has no other way to write, change."""
        if declared or self._formats[name]:
            return self.typed(name, declared)
        if self._marks[name] and not numbers.are_codes(self._distinct[name]):
            self._notices.append(f"Column {name} is STRING, because its numbers are in quotes. --type changes that.")
        elif not self._marks[name]:
            self._explain_text(name)
        return self.typed(name, types.STRING)

    def _infer(self, name: str) -> HiveType:
        texts = self._distinct[name]
        if texts.is_empty():
            return types.STRING
        if not _booleans(texts).has_nulls():
            return types.BOOLEAN
        if self._formats[name] and (self._options.date_format or not self._marks[name]):
            return dates.narrowest_type(texts)
        if not self._marks[name]:
            self._explain_text(name)
        elif not numbers.are_codes(texts):
            if dates.may_be_serials(name, texts):
                self._notices.append(
                    f"Column {name} may hold a spreadsheet's day numbers. If so, give --type {name}=date."
                )
            if self._marks[name] == [","] and self._expects_points and not self._options.decimal:
                self._notices.append(
                    f"Column {name} was read as numbers like 1.234,5. --type {name}=string keeps its text."
                )
            return numbers.narrowest_type(numbers.plain(texts, self._mark(name)))
        return types.STRING

    def _converted(self, column: Field, texts: pl.Series) -> pl.Series:
        name, target = column.name, column.type
        if target == types.BOOLEAN:
            return _booleans(texts, {"yes": True, "no": False, "y": True, "n": False, "1": True, "0": False})
        if target in (types.DATE, types.TIMESTAMP):
            if target == types.TIMESTAMP and dates.have_zones(self._distinct[name]):
                self._notices.append(f"Column {name} has times with zones. They were converted to UTC.")
            return (dates.days if target == types.DATE else dates.timestamps)(texts, self._date_format(name))
        if types.is_numeric(target):
            if not self._marks[name]:
                texts = numbers.without_unit(texts)
                self._distinct[name] = texts.drop_nulls().unique(maintain_order=True)
                self._marks[name] = _fitting(self._distinct[name], numbers.plain, numbers.MARKS)
            texts = numbers.plain(texts, self._mark(name))
            if target in types.INTEGERS:
                return texts.str.replace(r"\.0*$", "").cast(target.dtype, strict=False)
            if target in types.FLOATS:
                return texts.cast(target.dtype, strict=False)
        if not can_convert(types.STRING, target):
            raise ImportFailure(f"Column {name} holds text, which cannot be made {target}.")
        return texts.to_frame().select(convert(pl.nth(0), types.STRING, target)).to_series()

    def _mark(self, name: str) -> str:
        fitting = self._marks[name]
        if self._options.decimal or len(fitting) < 2:
            return self._options.decimal or (fitting or ["."])[0]
        texts = self._distinct[name]
        if not len(open_texts := texts.filter(texts.str.contains("[.,]"))):
            return "."
        shown = {marks[0] for marks in self._marks.values() if len(marks) == 1}
        has_commas = open_texts.str.contains(",").any()
        if shown == {","} and self._has_decimal_commas():
            if has_commas or not self._expects_points:
                return ","
        elif shown == {"."} or (self._expects_points and not has_commas):
            return "."
        raise ImportFailure(
            f"Column {name} is ambiguous: {self._find(name, open_texts[0])} could have thousands or decimals. "
            "Name the decimal mark with --decimal . or --decimal ,"
        )

    def _has_decimal_commas(self) -> bool:
        columns = (self._distinct[name] for name, marks in self._marks.items() if marks == [","])
        return self._options.decimal == "," or any(texts.str.contains(",").any() for texts in columns)

    def _date_format(self, name: str) -> str:
        fitting, texts, given = self._formats[name], self._distinct[name], self._options.date_format
        if not fitting:
            candidates = [given] if given else [*dates.FORMATS, dates.SERIAL]
            return min(candidates, key=lambda date_format: dates.days(texts, date_format).null_count())
        if len(fitting) == 1 or fitting[0] == given:
            return fitting[0]
        differing = texts.filter(dates.days(texts, dates.DAY_FIRST) != dates.days(texts, dates.MONTH_FIRST))
        shown = {formats[0] for formats in self._formats.values() if len(formats) == 1} & set(fitting)
        if len(shown) == 1 or differing.is_empty():
            return min(shown or fitting)
        raise ImportFailure(
            f"Column {name} is ambiguous: {self._find(name, differing[0])} could start with the day or the month. "
            f"Give --date-format {dates.DAY_FIRST} or --date-format {dates.MONTH_FIRST}"
        )

    def _explain_text(self, name: str) -> None:
        """Say why a column that is nearly one of numbers or dates is not."""
        texts = self._distinct[name]
        sample = texts.head(_SAMPLE)
        if looks_typed(sample).sum() > len(sample) / 2:
            strays = texts.filter(~looks_typed(texts))
            reason = f"{self._find(name, strays[0])} fits no other type" if len(strays) else "it mixes spellings"
            advice = "Correct that, or name a value that stands for NULL with --null"
        elif sample.str.contains(dates.SHORT_YEAR).all():
            reason, advice = f"{self._find(name, sample[0])} may be a date", "If so, give --date-format"
        elif sample.str.contains(r"\p{Sc}|[0-9] ?(%|\p{L}{1,3})$").any() and self._are_quantities(sample):
            reason, advice = f"{self._find(name, sample[0])} has a unit", f"--type {name}=double drops the unit"
        else:
            return
        self._notices.append(f"Column {name} is STRING, because {reason}. {advice}.")

    @staticmethod
    def _are_quantities(texts: pl.Series) -> bool:
        return bool(_fitting(numbers.without_unit(texts), numbers.plain, numbers.MARKS))

    def _find(self, name: str, value: str) -> str:
        index = self._columns[name].str.contains(value, literal=True).arg_true()[0]
        exact = self._columns[name].index_of(value)
        return f"{quoted(value)} in {self._place(index if exact is None else exact)}"


def _values(texts: pl.Series) -> pl.Series:
    return texts.set(texts.str.contains(_NO_VALUE).fill_null(False), None)


def _booleans(texts: pl.Series, more: Mapping[str, bool] | None = None) -> pl.Series:
    spellings = {**_BOOLEANS, **(more or {})}
    return texts.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Boolean)


def _fitting(texts: pl.Series, parse: Parser, styles: Sequence[str]) -> list[str]:
    """Return the styles in which every text can be read. A sample rules most out cheaply."""
    parts = [texts.head(_SAMPLE), texts[_SAMPLE:]] if len(texts) else []
    return [style for style in styles if parts and not any(len(p) and parse(p, style).has_nulls() for p in parts)]
