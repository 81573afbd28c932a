"""Users and their hashed passwords, in a file that only the operating system's user can read."""

import fcntl
import hashlib
import hmac
import json
import os
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from dagengine.warehouse.change import process_user
from formats.errors import HiveError
from formats.stores.local import sync_descriptor
from formats.table import PUBLIC

MIN_PASSWORD_LENGTH = 8
_SCRYPT_COST = 1 << 15


class AccountError(HiveError):
    """The accounts are as they were."""


@dataclass(frozen=True)
class User:
    name: str
    administrator: bool = False
    password_hash: str = field(default="", repr=False)
    # When the account was added. What was granted to its name, owned or run before then is someone else's.
    # It is 0 for the owner and for accounts of format version 1.
    since: float = 0

    @property
    def key(self) -> str:
        """Tells this account from every other that has had its name."""
        return f"{self.name} {self.since!r}" if self.since else self.name


class Accounts:
    """Each call reads the file afresh, so a change by another process counts at once."""

    def __init__(self, directory: Path) -> None:
        self._path = directory / "accounts.json"
        self._removed_path = directory / "removed-accounts.json"  # by name, the `since` of its last account
        self.password_file = directory / "password"  # the owner's, while it is the one that was generated
        self.owner = process_user()

    def users(self) -> dict[str, User]:
        try:
            return {record["name"]: User(**record) for record in json.loads(self._path.read_bytes())}
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError, KeyError):
            advice = "Restore it, or remove it and add the users again with --inherit."
            raise AccountError(f"{self._path} is damaged. {advice}") from None

    def since(self, name: str) -> float:
        """Return when the name's present account was added or, if it has none, its last."""
        user = self.users().get(name)
        return user.since if user else self._removed().get(name, 0)

    def ensure_owner(self) -> None:
        """On the first start, make the operating system's user an administrator with a random password."""
        with self._changing() as users:
            if self.owner not in users:
                _write_private(self.password_file, password := secrets.token_hex(16))
                users[self.owner] = User(self.owner, True, hash_password(password))

    def owner_password(self) -> str | None:
        """Return the generated password, or None once the owner has chosen another."""
        return self.password_file.read_text() if self.password_file.exists() else None

    def add(self, name: str, password: str, administrator: bool = False, inherit: bool = False) -> None:
        """With `inherit`, the account continues the last one of this name."""
        if not re.fullmatch(r"\w[\w.@-]{0,127}", name, re.ASCII) or name.lower() == PUBLIC:
            raise AccountError(f"Invalid user name '{name}': use up to 128 letters, digits and _.@-, and not {PUBLIC}.")
        with self._changing() as users:
            if name in users:
                raise AccountError(f"The user {name} already exists.")
            password_hash = _hash_new(password)
            since = 0 if name == self.owner else self.since(name) if inherit else time.time()
            users[name] = User(name, administrator or name == self.owner, password_hash, since)

    def set_password(self, name: str, password: str) -> None:
        with self._changing() as users:
            users[name] = replace(_existing(name, users), password_hash=_hash_new(password))
            if name == self.owner:
                self.password_file.unlink(missing_ok=True)

    def remove(self, name: str) -> None:
        if name == self.owner:
            raise AccountError(f"{name} owns the accounts, and cannot be removed.")
        with self._changing() as users:
            _write_private(self._removed_path, json.dumps(self._removed() | {name: _existing(name, users).since}))
            del users[name]

    def _removed(self) -> dict[str, float]:
        try:
            return dict(json.loads(self._removed_path.read_bytes()))
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise AccountError(f"{self._removed_path} is damaged. Restore it, or remove it.") from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, User]]:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(self._path.with_suffix(".lock"), "w", opener=_private) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            users = self.users()
            yield users
            _write_private(self._path, json.dumps([vars(user) for user in users.values()], indent=1))


def hash_password(password: str, salt: str = "", cost: int = _SCRYPT_COST) -> str:
    salt = salt or secrets.token_hex(16)
    key = hashlib.scrypt(password.encode(errors="replace"), salt=salt.encode(), n=cost, r=8, p=1, maxmem=2048 * cost)
    return f"scrypt:{cost}:{salt}:{key.hex()}"


def password_matches(password: str, password_hash: str) -> bool:
    _, cost, salt, _ = password_hash.split(":")
    return hmac.compare_digest(hash_password(password, salt, int(cost)), password_hash)


def _hash_new(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise AccountError(f"A password needs at least {MIN_PASSWORD_LENGTH} characters.")
    return hash_password(password)


def _existing(name: str, users: dict[str, User]) -> User:
    if name not in users:
        raise AccountError(f"There is no user {name}. `dagengine users list` shows them.")
    return users[name]


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _write_private(path: Path, text: str) -> None:
    draft = path.with_suffix(".new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", opener=_private) as file:
        file.write(text)
        file.flush()
        sync_descriptor(file.fileno())
    draft.replace(path)
