"""The ways in. Each parses a request, calls a session and formats the reply."""
