"""Writes a name into HiveQL so that it stays a name."""


def quote_name(*parts: str | None) -> str:
    """Put each part that is given in backticks, with dots between."""
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts if part is not None)
