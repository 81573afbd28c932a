"""Settings for reading and writing files."""

from planner.settings.registry import Setting

COMPRESS_OUTPUT = Setting("hive.exec.compress.output", False, "Compress the text files that queries write.")
