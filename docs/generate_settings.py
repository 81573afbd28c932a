"""Writes settings.md from the registry."""

from pathlib import Path

from planner.settings import KNOWN
from planner.settings.unsupported import PROPERTIES, SETTINGS

PAGE = Path(__file__).with_name("settings.md")
_INTRODUCTION = """# Settings

Set one with `SET name=value;`, with `--hiveconf name=value`, or in `hive-site.xml`. A size takes `k`, `m` or `g`.
Any other name is accepted and kept as a variable, so a script's tuning for a cluster does no harm. A few of Hive's
settings are [supported only at their defaults](#unsupported-values).

A value that a setting cannot take is an error if Hive's SET refuses it too, or if the setting starts with `dagengine.`.
Otherwise the default is used, with a notice: after `SET hive.map.aggr=ture`, for example.

Two families have pages of their own: [`fs.*` for object storage](object-storage.md#settings), and
[`dagengine.udf.class.*`](udfs.md#stand-in-for-a-java-class).

| Setting | Default | Meaning |
| --- | --- | --- |
"""
_UNSUPPORTED = """
## Unsupported values

These settings and table properties change Hive's answers in ways that dagengine does not follow. You can set them, but
the statements that another value than the default would affect are refused, and the error says how to set it back.
A table with such a property can still be described, altered and dropped.

Settings that let Hive skip damaged data, such as `orc.skip.corrupt.data`, have no effect: a damaged file is an error.
Nor have Java hooks, or settings that only shape a file's blocks and indexes.

| Name | Kind | Default | Refused for |
| --- | --- | --- | --- |
"""


def page() -> str:
    rows = []
    for name, setting in sorted(KNOWN.items()):
        if name == setting.name:
            notes = [setting.help]
            notes += [f"One of {', '.join(setting.choices)}."] if setting.choices else []
            notes += [f"Also `{alias}`." for alias in setting.aliases]
            default = f"`{setting.default_text}`" if setting.default_text else ""
            rows.append(
                "| " + " | ".join(c.replace("|", "\\|") for c in (f"`{name}`", default, " ".join(notes))) + " |\n"
            )
    rows.append(_UNSUPPORTED)
    for each in sorted({*SETTINGS, *PROPERTIES}, key=lambda each: each.name):
        kind = " or ".join(word for word, group in (("setting", SETTINGS), ("property", PROPERTIES)) if each in group)
        default = f"`{each.default}`" if each.default else ""
        rows.append(f"| `{each.name}` | {kind} | {default} | {each.use.value} |\n")
    return _INTRODUCTION + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
