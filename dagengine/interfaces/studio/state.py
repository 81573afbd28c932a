"""What outlives a page: the studio's own state, and each user's."""

import itertools
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import mkdtemp
from weakref import WeakValueDictionary

from dagengine.access import Logins, User, UserSession
from dagengine.interfaces.studio.documents import Documents
from dagengine.interfaces.studio.rows import Rows
from dagengine.interfaces.studio.saved_settings import SavedSettings
from dagengine.interfaces.studio.worksheet import Worksheet
from formats.errors import HiveError
from formats.stores.temporary import temporary_folder

MAX_WORKSHEETS = 20


class Studio:
    def __init__(self, logins: Logins, saved: SavedSettings, variables: Mapping[str, str], database: str) -> None:
        self.logins, self.saved, self.variables, self.database = logins, saved, variables, database
        self._held = ExitStack()
        self.scratch = self._held.enter_context(temporary_folder())
        self._workspaces: dict[str, Workspace] = {}

    def workspace(self, user: User) -> "Workspace":
        workspace = self._workspaces.get(user.name)
        if workspace is None or workspace.user != user:
            if workspace:
                workspace.close()
            workspace = self._workspaces[user.name] = Workspace(self, user)
        return workspace

    def close(self) -> None:
        for workspace in self._workspaces.values():
            workspace.close()
        self._held.close()


class Workspace:
    """One user's worksheets, saved queries, results and upload, in whichever browser."""

    def __init__(self, studio: Studio, user: User) -> None:
        self.studio, self.user, self.saved = studio, user, studio.saved
        self.scratch = Path(mkdtemp(dir=studio.scratch))
        self.preferences = Documents(studio.saved.directory, "preference", user.key)
        self.saved_queries = Documents(studio.saved.directory, "query", user.key)
        self.results: WeakValueDictionary[str, Rows] = WeakValueDictionary()
        self.upload: Path | None = None
        self._drafts = Documents(studio.saved.directory, "worksheet", user.key)
        self.worksheets = {name: Worksheet(self, name, **draft) for name, draft in self._drafts.all().items()}
        self.current = next(iter(self.worksheets.values()), None) or self.add_worksheet()

    @property
    def history_user(self) -> str | None:
        """Whose statements this user sees. An administrator sees everyone's."""
        return None if self.user.administrator else self.user.name

    @property
    def history_since(self) -> float:
        """Earlier statements under this user's name were someone else's."""
        return 0 if self.user.administrator else self.user.since

    def open_session(self) -> UserSession:
        studio = self.studio
        session = UserSession(self.user, studio.logins, dict(studio.saved.values), studio.variables)
        session.history.interface = "studio"
        return session

    def browsing(self) -> closing[UserSession]:
        """A short session for a page, which need not wait for any worksheet's."""
        return closing(self.open_session())

    def add_worksheet(self, title: str = "", sql: str = "", database: str = "") -> Worksheet:
        if len(self.worksheets) >= MAX_WORKSHEETS:
            raise HiveError(f"{MAX_WORKSHEETS} worksheets are open. Close one first.")
        name = next(str(number) for number in itertools.count(1) if str(number) not in self.worksheets)
        sheet = Worksheet(self, name, title or f"Worksheet {name}", sql, database or self.studio.database)
        self.worksheets[name] = self.current = sheet
        if sql:
            self.keep(sheet)
        return sheet

    def keep(self, sheet: Worksheet) -> None:
        if self.worksheets.get(sheet.name) is sheet:
            self._drafts.put(sheet.name, {"title": sheet.title, "sql": sheet.sql, "database": sheet.database})

    def close_worksheet(self, sheet: Worksheet) -> None:
        if self.worksheets.get(sheet.name) is sheet:
            self.worksheets.pop(sheet.name).close()
            self._drafts.remove(sheet.name)
        if self.current is sheet:
            self.current = next(reversed(self.worksheets.values()), None) or self.add_worksheet()

    def close(self) -> None:
        for sheet in self.worksheets.values():
            sheet.close()
