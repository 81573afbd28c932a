import os

import pytest

from dagengine.session import Session
from tests.support import printed


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep every test, and every process that one starts, out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def session(tmp_path):
    settings = {
        "hive.metastore.warehouse.dir": str(tmp_path / "warehouse"),
        "hive.exec.local.scratchdir": str(tmp_path / "scratch"),
        "dagengine.cache.directory": str(tmp_path / "cache"),
        "hive.local.time.zone": "UTC",
        "dagengine.optimizer.check": "true",
    }
    with Session(settings) as opened:
        yield opened


@pytest.fixture
def hive(session):
    """Run a script, and return the lines that the command line would print."""
    return lambda script: printed(session, script)


@pytest.fixture
def browser():
    from bench.browser import CHROMIUM, chromium

    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with chromium() as opened:
        yield opened
