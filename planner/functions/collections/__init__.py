"""Arrays, maps, structs and unions, and the table functions that turn them into rows."""
