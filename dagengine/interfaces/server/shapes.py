"""Reports as HiveServer2 sends them, where that differs from what Hive's CLI prints."""

from dagengine.runtime.result import Result

Row = list[str | None]


def for_client(result: Result) -> Result:
    """A cell that a row lacks is NULL rather than a space, and the lists of columns are not padded."""
    names = [column.name for column in result.columns]
    if result.record or not names or names[0] not in ("col_name", "field", "prpt_name"):
        return result
    rows: list[Row] = []
    lists_columns = names[0] != "prpt_name"
    for cells in result.rows():
        row: Row = [None if cell == " " else cell for cell in cells]
        lists_columns = lists_columns and not cells[0].startswith(("# Detailed ", "Detailed "))
        if not lists_columns:
            rows.append(row)
        elif cells[0].isspace() and rows:  # a further line of a comment
            rows[-1][-1] = f"{rows[-1][-1]}\\n{cells[-1].rstrip()}"
        else:
            rows.append([cell and cell.rstrip() for cell in row])
    shaped = Result.of_text(names, rows)
    shaped.notices = result.notices
    return shaped
