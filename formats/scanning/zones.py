"""The time zones in which files are read."""

import os


def writer_zone(recorded: str | None) -> str | None:
    """Give the zone that a file records, or else the machine's, as Hive does. None stands for UTC."""
    zone = recorded or machine_zone()
    return None if zone in ("UTC", "Etc/UTC", "GMT", "Z") else zone


def machine_zone() -> str:
    name = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    return (os.path.realpath(name).partition("zoneinfo/")[2] or "UTC") if name.startswith("/") else name


def use_zone_files() -> None:
    """Point ORC's C++ library at the tzdata package, if the directory where it would look has no zone files."""
    conda = os.environ.get("CONDA_PREFIX")
    directory = os.environ.get("TZDIR", "/usr/share/zoneinfo" if conda is None else f"{conda}/share/zoneinfo")
    # Some systems leave out only the older names, which Java still writes.
    if not all(os.path.exists(f"{directory}/{zone}") for zone in ("GMT", "US/Pacific")):
        import tzdata

        os.environ["TZDIR"] = os.path.join(os.path.dirname(tzdata.__file__), "zoneinfo")
