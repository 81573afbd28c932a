"""Prints a stage tree in Hive's layout."""

from collections.abc import Iterator
from typing import Any

from planner.explain.operators import Tree


def tree_lines(tree: Tree) -> list[str]:
    lines: list[str] = []
    for section, body in pruned(tree).items():
        lines.append(f"{section}:")
        if section == "STAGE DEPENDENCIES":
            for stage, needs in body.items():
                after = needs.get("DEPENDENT STAGES")
                lines.append(f"  {stage} depends on stages: {after}" if after else f"  {stage} is a root stage")
        elif section == "STAGE PLANS":
            for stage, work in body.items():
                lines += [f"  Stage: {stage}", *_lines(work, "    "), ""]
            lines.pop()
        else:
            lines += _lines(body, "  ")
        lines.append("")
    return lines


def attribute_lines(tree: Tree) -> list[str]:
    return list(_lines(pruned(tree), "  "))


def pruned(tree: Any) -> Any:
    """Drop the attributes that have nothing to say. An operator stays even if it has none."""
    if isinstance(tree, list):
        return [pruned(item) for item in tree]
    if not isinstance(tree, dict):
        return tree
    items = ((key, pruned(value)) for key, value in tree.items())
    return {key: value for key, value in items if value or (value == {} and not key.endswith(":"))}


def _lines(tree: Tree | list[Any] | str, indent: str) -> Iterator[str]:
    if isinstance(tree, str):
        yield indent + tree
    elif isinstance(tree, list):
        for item in tree:
            yield from _lines(item, indent)
    else:
        for key, value in tree.items():
            if key == "children":
                yield from _lines(value, indent)
            elif isinstance(value, str):
                yield f"{indent}{key} {value}"
            else:
                yield indent + key
                yield from _lines(_edges(value) if key == "Edges:" else value, indent + "  ")


def _edges(edges: Tree) -> list[str]:
    inputs = {target: value if isinstance(value, list) else [value] for target, value in edges.items()}
    return [
        f"{name} <- " + ", ".join(f"{e['parent']} ({e['type']})" for e in listed) for name, listed in inputs.items()
    ]
