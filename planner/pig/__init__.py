"""Pig Latin 0.17 as a second front end: `Translator` turns a script into actions on typed plans."""

from planner.pig.translator import Translator

__all__ = ["Translator"]
