"""The Python interface. It turns calls into statements of a session, and their results into Python's values."""
