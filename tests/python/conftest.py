import sys

import pytest

from dagengine import Hive
from tests.support import MODES


@pytest.fixture
def db(tmp_path):
    with Hive(tmp_path, {"dagengine.optimizer.check": True}) as connection:
        yield connection


@pytest.fixture(params=MODES)
def in_each_mode(request, db):
    for name, value in MODES[request.param].items():
        db.session.settings.set(name, value)
    return db


@pytest.fixture
def ipython(tmp_path, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # the shell puts its own there
    yield InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    InteractiveShell.clear_instance()
