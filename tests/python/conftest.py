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
