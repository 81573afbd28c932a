"""A script's text: its statements, parameters, macros and grammar."""
