"""Settings of DDL and the other commands."""

from planner.settings.registry import Setting

DEFAULT_FORMAT = Setting("hive.default.fileformat", "textfile", "The format of a table created without STORED AS.")
