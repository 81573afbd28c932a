"""Writes docs/functions.md and planner/functions/index.py from the registry. Run it after changing a function."""

from itertools import groupby
from pathlib import Path
from textwrap import wrap

from planner.functions.registry import Entry, entries

ROOT = Path(__file__).parent.parent
INTRODUCTION = """\
# Functions

Every built-in function and operator, by family. `SHOW FUNCTIONS` lists the names, and `DESCRIBE FUNCTION EXTENDED name`
prints one entry. [Types](types.md) has the rules for casts and for the types of results.

The tests run every example. `python docs/generate_functions.py` writes this page from the functions' docstrings.
"""
INDEX_HEADER = '''\
"""Which family defines each name, so that a query imports only what it calls. docs/generate_functions.py writes it."""

# fmt: off
FAMILIES: dict[str, str] = {
'''


def families() -> list[tuple[str, list[Entry]]]:
    ordered = sorted(entries(), key=lambda entry: entry.family)
    return [(family, list(members)) for family, members in groupby(ordered, key=lambda entry: entry.family)]


def index() -> str:
    text = INDEX_HEADER
    for family, members in families():
        names = " ".join(name for entry in members for name in (entry.name, *entry.aliases))
        lines = "".join(f'        "{line} "\n' for line in wrap(names, 108, break_on_hyphens=False))
        text += f'    "{family}": (\n{lines}    ),\n'
    return text + "}\n"


def _code(text: str) -> str:
    return "`" + text.replace("|", "\\|").replace("\t", "  ") + "`" if text else "(empty)"


def _prose(text: str) -> str:
    return "".join("\\" + character if character in "\\|*<[" else character for character in text)


def _row(entry: Entry) -> str:
    usage, _, meaning = entry.help.rpartition(" - ") if entry.name == "-" else entry.help.partition(" - ")
    also = [f"Also {', '.join(map(_code, entry.aliases))}."] if entry.aliases else []
    examples = [
        _code(example.sql) + (" → " + ", ".join(map(_code, example.lines)) if example.lines else "")
        for example in entry.examples
    ]
    return (
        f"| {_code(usage)} | {' '.join([*map(_prose, [meaning, *entry.details]), *also])} | {'<br>'.join(examples)} |"
    )


def page() -> str:
    sections = [INTRODUCTION]
    for family, members in families():
        if rows := [_row(entry) for entry in members if entry.doc]:
            title = family.replace(".", ": ").replace("_", " ").capitalize()
            sections.append(
                "\n".join([f"## {title}", "", "| Call | Meaning | Example |", "| --- | --- | --- |", *rows, ""])
            )
    return "\n".join(sections)


def generated() -> dict[Path, str]:
    return {ROOT / "docs/functions.md": page(), ROOT / "planner/functions/index.py": index()}


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, encoding="utf-8")
