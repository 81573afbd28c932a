"""Settings of the command line and of scripts."""

from planner.settings.registry import Setting

IGNORE_ERRORS = Setting("hive.cli.errors.ignore", False, "Go on to a script's next statement after a failure.")
