from contextlib import closing

import pytest

from dagengine.access import Logins, User
from dagengine.interfaces.studio.saved_settings import SavedSettings
from dagengine.interfaces.studio.state import Studio


@pytest.fixture
def studio(tmp_path):
    """The studio's state, without its pages."""
    saved = SavedSettings(tmp_path / "config", {"hive.metastore.warehouse.dir": str(tmp_path / "warehouse")})
    with closing(Studio(Logins(None), saved, {}, "default")) as opened:
        yield opened


@pytest.fixture
def admin(studio):
    return studio.workspace(User("admin", administrator=True))
