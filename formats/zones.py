"""The time zone in which Hive shows the instants of Parquet and Avro files."""

import os


def writer_zone(recorded: str | None) -> str | None:
    """Give the zone that a file records, or else the machine's, as Hive does. None stands for UTC."""
    zone = recorded or machine_zone()
    return None if zone in ("UTC", "Etc/UTC", "GMT", "Z") else zone


def machine_zone() -> str:
    name = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    return (os.path.realpath(name).partition("zoneinfo/")[2] or "UTC") if name.startswith("/") else name
