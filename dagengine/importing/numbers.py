"""Numbers as people write them: 1,234.5 and 1.234,5 and (12)."""

import polars as pl

from formats import types
from formats.types import MAX_PRECISION, DecimalType, HiveType

_SPECIAL = r"(?i:nan|inf|infinity)"
_UNIT = r"[^\d\s.,+\-()]"
_DOUBLE_DIGITS = 15  # a double keeps any number of so many digits
_PRINTED_DOUBLE_DIGITS = 17


def _pattern(mark: str, thousands: str) -> str:
    grouped = "|".join(rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+" for separator in (thousands, "[ '’]"))
    lakhs = rf"[1-9][0-9]?(?:{thousands}[0-9]{{2}})+{thousands}[0-9]{{3}}"
    return rf"^[+-]?(?:(?:(?:[0-9]+|{grouped}|{lakhs})(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][+-]?[0-9]+)?|{_SPECIAL})$"


_PATTERNS = {".": _pattern(r"\.", ","), ",": _pattern(",", r"\.")}
MARKS = tuple(_PATTERNS)


def plain(texts: pl.Series, mark: str) -> pl.Series:
    """Spell numbers with the given decimal mark as a program would. Anything else becomes null."""
    if not texts.str.contains(r"^[0-9.,-]*[0-9]$").all():
        texts = texts.str.normalize("NFKC").str.strip_chars().str.replace("^[−–]", "-")
        texts = texts.str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
    number = pl.nth(0).str.replace_many([*" '’", "." if mark == "," else ",", mark], [*[""] * 4, "."])
    return texts.to_frame().select(pl.when(pl.nth(0).str.contains(_PATTERNS[mark])).then(number)).to_series()


def without_unit(texts: pl.Series) -> pl.Series:
    """Take off a currency sign or unit, provided that all values that have one have the same."""
    if texts.str.extract(f"({_UNIT}+)").drop_nulls().n_unique() != 1:
        return texts
    return texts.str.replace(rf"^([-(]?){_UNIT}+ ?", "${1}").str.replace(rf" ?{_UNIT}+(\)?)$", "${1}")


def are_codes(texts: pl.Series) -> bool:
    """Say whether digits are postcodes, addresses, part or telephone numbers, which a number type would change."""
    if texts.str.contains(r"^[+-]?0[0-9]|^\+[0-9 ]{7,}$|^[0-9]{39,}$").any():
        return True
    # No program prints a number as 2310009E13, and no double is as large as 1E400.
    if texts.str.contains(r"^[0-9]{2,}[eE][0-9]+$|[eE]\+?(309|3[1-9][0-9]|[4-9][0-9]{2}|[1-9][0-9]{3,})$").any():
        return True
    return bool(texts.str.contains(r"^[0-9]{3}( [0-9]{3})+$|^[0-9]+(\.[0-9]+){3}$").all())


def narrowest_type(numbers: pl.Series) -> HiveType:
    """Return the type for plainly spelt numbers. It is DOUBLE only where that loses none of their digits."""
    numbers = numbers.drop_nulls()
    if numbers.str.contains(r"^[+-]?[0-9]+(\.0)?$").all():
        whole = numbers.str.strip_suffix(".0")
        for candidate in (types.INT, types.BIGINT):
            if not whole.cast(candidate.dtype, strict=False).has_nulls():
                return candidate
        return DecimalType(MAX_PRECISION, 0)
    if numbers.str.contains("[a-zA-Z]").any():
        return types.DOUBLE
    digits = _most(numbers.str.replace_all(r"[+.-]", "").str.strip_chars("0").str.len_bytes())
    scales = numbers.str.extract(r"\.([0-9]*)").str.len_bytes().fill_null(0)
    whole_digits = _most(numbers.str.extract("([0-9]*)(?:\\.|$)").str.len_bytes())
    is_exact = digits > _PRINTED_DOUBLE_DIGITS or (digits > _DOUBLE_DIGITS and _most(scales) < whole_digits)
    if not is_exact:
        return types.DOUBLE
    return DecimalType(MAX_PRECISION, _most(scales)) if whole_digits + _most(scales) <= MAX_PRECISION else types.STRING


def _most(counts: pl.Series) -> int:
    return int(counts.sort(descending=True, nulls_last=True)[0])
