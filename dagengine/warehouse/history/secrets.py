"""Keeps secrets out of the history."""

import os
import re
from collections.abc import Iterable, Mapping

from planner.settings import KNOWN, Settings
from planner.settings.secrets import is_secret, redact

_STRING = r"""(?s)'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?"""
_PROPERTY_NAME = r"""['"]([\w.-]{1,200})['"]\s*="""


def without_secrets(sql: str) -> str:
    """Where a secret may be any of a statement's strings, such as a key or a property's value, all are hidden."""
    lowered = sql.lower()
    if "aes_" in lowered or ("properties" in lowered and any(map(is_secret, re.findall(_PROPERTY_NAME, sql)))):
        sql = re.sub(_STRING, "'***'", sql)
    return redact(sql) if "://" in sql or "set" in lowered or "password=" in lowered else sql


def shown_settings(settings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Only declared settings, since any other may hold anything."""
    return {name: redact(value) for name, value in settings if name in KNOWN and not is_secret(name)}


def has_secret_value(text: str, settings: Settings, variables: Mapping[str, str]) -> bool:
    named = (*settings, *variables.items(), *os.environ.items())
    return without_secrets(text) != text or any(value and value in text and is_secret(name) for name, value in named)
