"""Replaces `${name}` in a statement's text, before it is parsed."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from formats.errors import HiveError
from planner.errors import SemanticError, add_sentence
from planner.rights import UNRESTRICTED, AccessError, Rights
from planner.settings import Settings
from planner.settings.shell import SUBSTITUTE, SUBSTITUTE_DEPTH

MAX_SUBSTITUTED_CHARACTERS = 16 << 20
_NAMES_SHOWN = 5
REFERENCE = re.compile(r"\$\{([^}$ ]+)\}")


def substitute_variables(
    text: str, settings: Settings, variables: Mapping[str, str], rights: Rights = UNRESTRICTED
) -> str:
    """Values may name other variables. As in Hive, a reference to an unknown one stays as it is."""
    if "${" not in text or not settings[SUBSTITUTE]:
        return text
    from planner.settings.secrets import is_credential, sets_secret

    replaced: list[str] = []
    characters = 0

    def replace(reference: re.Match[str]) -> str:
        nonlocal characters
        if reference[1].startswith(("hiveconf:", "env:", "system:")) and not rights.sees_variable(reference[1]):
            raise AccessError(f"only an administrator may read {reference[0]}.")
        if (value := variable_value(reference[1], settings, variables)) is None:
            return reference[0]
        if is_credential(reference[1].partition(":")[2], value) and not sets_secret(text):
            raise SemanticError(f"{reference[0]} is a secret, so it can only be the value of another secret setting.")
        replaced.append(reference[0])
        characters += len(value) + 64  # so that countless short values are refused as quickly as one long one
        if characters > MAX_SUBSTITUTED_CHARACTERS:
            raise SemanticError(f"{reference[0]} expands to more than 16 MB of text. Does it refer to itself?")
        return value

    for _ in range(settings[SUBSTITUTE_DEPTH] + 1):
        replaced.clear()
        text = REFERENCE.sub(replace, text)
        if not replaced:
            return text
    raise SemanticError(
        f"Variable substitution is deeper than {settings[SUBSTITUTE_DEPTH]} at {replaced[0]}. Does it refer to itself?"
    )


@contextmanager
def naming_unset_variables(text: str, settings: Settings) -> Iterator[None]:
    """If the statement fails, name the references that substitution has left in its text, as a likely cause."""
    try:
        yield
    except HiveError as error:
        names = list(dict.fromkeys(REFERENCE.findall(text)))[:_NAMES_SHOWN]
        if names and (sentence := _unset(names, settings)) not in str(error):  # `source` runs inside a statement
            add_sentence(error, sentence)
        raise


def _unset(names: Sequence[str], settings: Settings) -> str:
    listed = ", ".join(f"${{{name}}}" for name in names)
    if not settings[SUBSTITUTE]:
        return f"({SUBSTITUTE.name} is false, so the statement still holds {listed}.)"
    if len(names) > 1:
        return f"(The variables {listed} are not set.)"
    return f"(The variable {listed} is not set.)"


def variable_value(name: str, settings: Settings, variables: Mapping[str, str]) -> str | None:
    """Look up `hivevar:x`, `hiveconf:x`, `env:x`, `system:x`, or a bare name, which is a hivevar."""
    match name.partition(":"):
        case "hivevar", ":", key:
            return variables.get(key)
        case "hiveconf", ":", key:
            return settings.text(key)
        case "env", ":", key:
            return os.environ.get(key)
        case "system", ":", key:
            # `SET system:x=...` is kept under its full name. Hive makes each --hiveconf a system property too.
            candidates = (settings.text(name), system_properties().get(key), settings.text(key))
            return next((value for value in candidates if value is not None), None)
    return variables.get(name)


def system_properties() -> dict[str, str]:
    """The JVM's properties that mean something without a JVM."""
    import getpass
    import platform
    import tempfile

    return {
        "file.encoding": "UTF-8",
        "file.separator": os.sep,
        "java.io.tmpdir": tempfile.gettempdir(),
        "line.separator": os.linesep,
        "os.name": platform.system(),
        "path.separator": os.pathsep,
        "user.dir": os.getcwd(),
        "user.home": os.path.expanduser("~"),
        "user.name": getpass.getuser(),
    }
