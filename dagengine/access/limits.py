"""What one client may take from the others."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    sessions: int = 200
    idle_seconds: float = 3600.0  # without a call, on a connection or in a session
    request_bytes: int = 32 << 20
    login_bytes: int = 64 << 10  # of a request before the login
    login_seconds: float = 10.0  # from connecting to being logged in
    transfer_seconds: float = 60.0  # for one request to arrive, or one reply to leave
    operations: int = 256  # open at once in one session

    @property
    def connections(self) -> int:
        return 2 * self.sessions

    @property
    def user_sessions(self) -> int:
        """For one user who is no administrator."""
        return max(1, self.sessions // 2)

    @property
    def user_connections(self) -> int:
        return 2 * self.user_sessions
