"""A grid for rows of data, and a plain table for lists. Both show every value as text."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from nicegui import ui

from formats.types import Field, is_numeric

Cells = Sequence[str | None]


class Grid(ui.aggrid):
    def __init__(self, names: Sequence[str], columns: Sequence[Field], rows: Sequence[Cells], widest: int = 48) -> None:
        """A column starts as wide as its values, up to `widest` characters."""
        definitions: list[dict[str, Any]] = [
            {"field": "n", "headerName": "", "pinned": "left", "width": 84, "cellClass": "row-number"}
        ]
        for place, (name, column) in enumerate(zip(names, columns, strict=True)):
            longest = max([len(name), *(len((row[place] or "NULL").rstrip()) for row in rows)])
            definition = {"field": str(place), "headerName": name, "headerTooltip": f"{name}: {column.type}"}
            numeric = {"type": "rightAligned"} if is_numeric(column.type) else {}
            definitions.append({**definition, **numeric, "width": 36 + 8 * min(longest, widest)})
        shared = {
            "sortable": False,  # it would sort only this page
            "cellDataType": False,
            ":valueFormatter": r"cell => cell.value?.replace(/\r\n?|\n/g, '↵') ?? 'NULL'",  # a row is one line high
            ":tooltipValueGetter": "cell => cell.value?.length > 40 ? cell.value : null",
            "cellClassRules": {":null": "cell => cell.value == null"},
        }
        options = {"columnDefs": definitions, "defaultColDef": shared, "rowData": _records(rows, 0)}
        looks = {
            "rowHeight": 28,
            "headerHeight": 32,
            "enableCellTextSelection": True,
            "localeText": {"noRowsToShow": "No rows"},
        }
        super().__init__(options | looks, auto_size_columns=False)
        self.classes("grid fill")

    def show(self, rows: Sequence[Cells], start: int) -> None:
        self.run_grid_method("setGridOption", "rowData", _records(rows, start))


def _records(rows: Sequence[Cells], start: int) -> list[dict[str, str | None]]:
    numbered = enumerate(rows, start + 1)
    return [{"n": f"{number:,}", **{str(place): cell for place, cell in enumerate(row)}} for number, row in numbered]


def listing(titles: Sequence[str], rows: Iterable[Sequence[object]], numbers: Collection[str] = ()) -> ui.table:
    """`numbers` are the titles of the columns to align right."""
    columns = [
        {"name": str(place), "field": str(place), "label": title, "align": "right" if title in numbers else "left"}
        for place, title in enumerate(titles)
    ]
    records = [{"id": n, **{str(place): str(cell) for place, cell in enumerate(row)}} for n, row in enumerate(rows)]
    return ui.table(columns=columns, rows=records, pagination=200 if len(records) > 200 else None).props(
        "flat dense bordered"
    )
