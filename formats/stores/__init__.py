"""Where files lie: the `Store` protocol and its implementations. Most callers go through `formats.filesystem`."""
