"""The open sessions of one server."""

import hmac
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from dagengine.access import LoginError, Logins, User, UserSession
from dagengine.access.limits import Limits
from dagengine.interfaces.server.failures import Failure
from dagengine.interfaces.server.operations import Operation, Work, new_identifier
from dagengine.interfaces.server.shapes import for_client
from dagengine.runtime.result import Result
from dagengine.session import OnRun
from planner.settings.server import QUERY_TIMEOUT
from planner.tuning import Tuning


class ClientSession:
    """Runs a session's operations in turn, on a thread of its own."""

    def __init__(self, session: UserSession, limits: Limits) -> None:
        self.id = new_identifier()
        self.session = session
        self.operations: dict[bytes, Operation] = {}
        self._limits = limits
        self._worker = ThreadPoolExecutor(1, "session")
        self._lock = threading.Lock()
        self._closed = False

    def execute(self, sql: str, settings: Mapping[str, str], timeout: float = 0) -> Operation:
        """`settings` hold for this statement alone."""
        session = self.session

        def work(on_run: OnRun, limit_time: Callable[[float], None]) -> Result:
            with ExitStack() as restore:
                for name, value in settings.items():
                    before = dict(session.settings)
                    session.set(name, value)
                    for changed, _ in set(session.settings) - before.items():  # `name` may be an alias
                        restore.callback(self._restore, changed, before.get(changed))
                limit_time(session.settings[QUERY_TIMEOUT])
                return for_client(session.execute(sql, on_run=on_run))

        return self.submit(work, timeout)

    def submit(self, work: Work, timeout: float = 0) -> Operation:
        with self._lock:
            if self._closed:
                raise Failure("Invalid SessionHandle: the session was closed.")
            if len(self.operations) >= self._limits.operations:
                self._make_room()
            for earlier in list(self.operations.values()):
                earlier.rows.hurry()
            operation = Operation(self.session, work, timeout)
            self.operations[operation.id.guid] = operation
            self._worker.submit(operation.run)
        return operation

    def close_operation(self, operation: Operation) -> None:
        self.operations.pop(operation.id.guid, None)
        operation.stop()

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for operation in reversed(list(self.operations.values())):  # so that none starts as the one before it stops
            self.close_operation(operation)
        self._worker.shutdown()
        self.session.close()

    def _make_room(self) -> None:
        """Some tools never close their statements. The oldest that has nothing left to fetch gives way."""
        for operation in list(self.operations.values()):
            if operation.failure or not operation.rows.has_more:
                return self.close_operation(operation)
        raise Failure(f"The session has {len(self.operations)} open operations, which is the limit. Close some.")

    def _restore(self, name: str, value: str | None) -> None:
        if value is None:
            self.session.settings.unset(name)
        else:
            self.session.settings.set(name, value)


@dataclass
class Service:
    """What the listeners of one process share."""

    logins: Logins
    settings: Mapping[str, str]
    variables: Mapping[str, str] = field(default_factory=dict)
    database: str | None = None
    limits: Limits = field(default_factory=Limits)
    tuning: Tuning | None = None
    sessions: dict[bytes, ClientSession] = field(default_factory=dict, init=False)
    _connections: Counter[str] = field(default_factory=Counter, init=False)  # by user
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @contextmanager
    def connected(self, user: User) -> Iterator[None]:
        """Count a connection as the user's. One without a session would otherwise stay, uncounted, until it is idle."""
        with self._lock:
            if (own := self._connections[user.key]) >= self.limits.user_connections and not user.administrator:
                raise LoginError(f"{user.name} has {own} connections, which is the limit for one user. Close some.")
            self._connections += Counter([user.key])
        try:
            yield
        finally:
            with self._lock:
                self._connections -= Counter([user.key])

    def open(self, user: User, configuration: Mapping[str, str]) -> ClientSession:
        """`configuration` is a JDBC URL's: `use:database`, `set:hiveconf:x`, `set:hivevar:x`, or a setting's name."""
        with self._lock:
            if len(self.sessions) >= self.limits.sessions:
                raise Failure(
                    f"The server has {self.limits.sessions} sessions, which is its limit. Try later.", "08004"
                )
            own = sum(each.session.user.key == user.key for each in self.sessions.values())
            if own >= self.limits.user_sessions and not user.administrator:
                raise Failure(f"{user.name} has {own} sessions, which is the limit for one user. Close some.", "08004")
            session = UserSession(user, self.logins, self.settings, self.variables, self.tuning)
            opened = ClientSession(session, self.limits)
            self.sessions[opened.id.guid] = opened
        try:
            _configure(opened.session, {"use:database": self.database or "", **configuration})
        except BaseException:
            self.close(opened)
            raise
        return opened

    def close(self, opened: ClientSession) -> None:
        with self._lock:
            was_open = self.sessions.pop(opened.id.guid, None)
        if was_open:
            opened.close()

    def find_session(self, handle: Any, users: set[User]) -> ClientSession:
        """A handle counts only with its secret, and on a connection where its own user has logged in."""
        identifier = handle and handle.id
        opened = self.sessions.get(identifier.guid) if identifier else None
        if not (opened and opened.session.user in users and _proves(identifier, opened.id)):
            raise Failure("Invalid SessionHandle: the session was closed, or is not yours.")
        self._check_login(opened)
        return opened

    def find_operation(self, handle: Any, users: set[User]) -> tuple[ClientSession, Operation]:
        identifier = handle and handle.id
        for opened in list(self.sessions.values()) if identifier else ():
            operation = opened.operations.get(identifier.guid)
            if operation and opened.session.user in users and _proves(identifier, operation.id):
                self._check_login(opened)
                return opened, operation
        raise Failure("Invalid OperationHandle: the operation was closed, or is not yours.")

    def _check_login(self, opened: ClientSession) -> None:
        try:
            self.logins.check_current(opened.session.user)
        except LoginError:
            self.close(opened)
            raise


def _proves(given: Any, own: Any) -> bool:
    return hmac.compare_digest(given.secret or b"", own.secret)


def _configure(session: UserSession, configuration: Mapping[str, str]) -> None:
    for name, value in configuration.items():
        if name == "use:database":
            session.use_database(value)
        elif name not in ("hive.server2.proxy.user", "impala.doas.user"):
            session.set(name.removeprefix("set:"), value)
        elif value != session.user.name:
            raise Failure(f"Acting as another user is not supported. Log in as {value}.", "28000")
    session.initial_settings = session.settings.copy()
