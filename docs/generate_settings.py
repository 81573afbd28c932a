"""Writes settings.md from the registry."""

from pathlib import Path

from planner.settings import KNOWN

PAGE = Path(__file__).with_name("settings.md")
_INTRODUCTION = """# Settings

Set one with `SET name=value;`, with `--hiveconf name=value`, or in `hive-site.xml`. A size takes `k`, `m` or `g`.
Any other name is accepted and kept as a variable, so a script's tuning for a cluster does no harm.

Two families have pages of their own: [`fs.*` for object storage](object-storage.md#settings), and
[`dagengine.udf.class.*`](udfs.md#stand-in-for-a-java-class).

| Setting | Default | Meaning |
| --- | --- | --- |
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
    return _INTRODUCTION + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
