"""Settings of the command line and of scripts."""

from planner.settings.registry import Setting

IGNORE_ERRORS = Setting("hive.cli.errors.ignore", False, "Go on to a script's next statement after a failure.")
PRINT_HEADER = Setting("hive.cli.print.header", False, "Print column names above the rows.")
ESCAPE_NEWLINES = Setting("hive.cli.print.escape.crlf", False, "Print line breaks inside values as \\r and \\n.")
PRINT_DATABASE = Setting("hive.cli.print.current.db", False, "Show the current database in the prompt.")
PROMPT = Setting("hive.cli.prompt", "hive", "The shell's prompt.")
SILENT = Setting("hive.session.silent", False, "Print no progress, OK or timings, as with -S.")
PROGRESS = Setting("hive.tez.exec.inplace.progress", True, "Show each vertex's progress on a terminal.")
SUBSTITUTE = Setting("hive.variable.substitute", True, "Replace ${name} in statements.")
SUBSTITUTE_DEPTH = Setting("hive.variable.substitute.depth", 40, "How deeply variables may name variables.", minimum=0)
