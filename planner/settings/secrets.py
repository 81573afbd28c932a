"""Which settings and variables are secret, and how to keep them out of what is shown or stored."""

import re
from collections.abc import Iterable

_SECRET = r"(?i)passw|paswd|secret|token|credential|(access|api|private|account|encryption)[._]?key"
_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "PGPASSWORD", "MYSQL_PWD")
_OF_STORAGE = ("fs.", "dagengine.metastore.", "javax.jdo.")
_URL_PASSWORD = r"(?i)(://[^\s/:@]*:)(?!\d+/)[^\s'\"]*(?=@)|([?&]\w*password=)[^\s&'\"]+"
# To a semicolon that ends its line, since a secret may hold one.
_ASSIGNMENT = r"(?is)(\bset\s+([^\s=;]+)\s*=\s*)(.*?)(?=;\s*(?:\n|\Z)|;\s|\Z)"


def is_secret(name: str) -> bool:
    """Say whether a setting's or an environment variable's value is never shown."""
    return name.removeprefix("env:") in _VARIABLES or bool(re.search(_SECRET, name))


def is_credential(name: str, value: str) -> bool:
    """Say whether it opens a store or the metastore. Such a value reaches neither a statement nor a script."""
    return name in _VARIABLES or (name.startswith(_OF_STORAGE) and (is_secret(name) or redact(value) != value))


def without_credentials(values: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in values if not is_credential(name, value)}


def sets_secret(statement: str) -> bool:
    assignment = re.match(_ASSIGNMENT, statement.lstrip())
    return bool(assignment and is_credential(assignment[2].removeprefix("hiveconf:"), ""))


def redact(text: str) -> str:
    """Return statements or a URL with `***` for each password, and for each value that is given to a secret."""

    def assignment(found: re.Match[str]) -> str:
        is_hidden = is_secret(found[2]) and not re.fullmatch(r"\$\{[^}]+\}\s*", found[3])
        return found[1] + ("***" if is_hidden else redact(found[3]))

    return re.sub(_URL_PASSWORD, r"\1\2***", re.sub(_ASSIGNMENT, assignment, text))
