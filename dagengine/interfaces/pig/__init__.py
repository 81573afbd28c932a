"""Runs Pig Latin in a session. The language itself is `planner.pig`."""

from dagengine.interfaces.pig.session import PigSession

__all__ = ["PigSession"]
