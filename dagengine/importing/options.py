"""What a user can say about a file, in place of what would be inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from formats.errors import HiveError


class ImportFailure(HiveError):
    """The message names the cause, and the option that settles it."""

    label = "ImportException"


@dataclass(frozen=True)
class ImportOptions:
    """None means "find out". Each is the `dagengine import` option of the same name."""

    format: str | None = None  # csv, tsv, json, excel, parquet or orc
    encoding: str | None = None
    delimiter: str | None = None
    quote: str = '"'  # empty for none
    sheet: str | None = None
    skip: int | None = None  # rows above the header
    header: bool | None = None
    skip_after_header: int | None = None
    skip_footer: int | None = None
    names: Sequence[str] = ()
    types: Mapping[str, str] = field(default_factory=dict)  # column: Hive type
    nulls: Sequence[str] = ()
    decimal: str | None = None  # "." or ","
    date_format: str | None = None  # as in strptime, without the time of day
    exact_text: bool = False


def quoted(value: str) -> str:
    """Show a file's text in a message: short, and with no control characters."""
    return repr(value if len(value) <= 60 else value[:57] + "...")
