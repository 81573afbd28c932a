"""HiveQL text to a DAG. Does no I/O: it sees tables and statistics through `planner.catalog.Catalog`."""
