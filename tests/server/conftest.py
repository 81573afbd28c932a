import pytest

from dagengine.access import Accounts, Logins
from tests.server.running import PASSWORD, running


@pytest.fixture(scope="session")
def logins(tmp_path_factory):
    accounts = Accounts(tmp_path_factory.mktemp("accounts"))
    accounts.add("admin", PASSWORD, administrator=True)
    accounts.add("ann", PASSWORD)
    return Logins(accounts)


@pytest.fixture
def server(tmp_path, logins):
    with running(tmp_path, logins) as started:
        yield started


@pytest.fixture
def open_server(tmp_path):
    with running(tmp_path, Logins(None)) as started:
        yield started
