"""Runs Pig Latin in a session. The language itself is `planner.pig`."""

from dagengine import _check_packages

_check_packages()

from dagengine.pig.rehearsal import PigRehearsal
from dagengine.pig.session import PigSession

__all__ = ["PigRehearsal", "PigSession"]
