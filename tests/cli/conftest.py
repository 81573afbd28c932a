import os
from collections import namedtuple

import pytest

from dagengine.interfaces.cli.subcommands import run

Outcome = namedtuple("Outcome", "status out err")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home, which also holds the default warehouse, and an empty working directory."""
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    for folder in ("home", "work"):
        (tmp_path / folder).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "home"


@pytest.fixture
def cli(capfd):
    def command(*arguments):
        try:
            status = run([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capfd.readouterr())

    return command


@pytest.fixture
def shop(cli):
    script = """
        CREATE TABLE sale (item int, amount double); CREATE TABLE item (id int, name string);
        INSERT INTO sale VALUES (1, 0.1), (1, 0.2), (2, 4), (3, 8), (3, 16);
        INSERT INTO item VALUES (1, 'pen'), (2, 'ink'), (3, 'pad')"""
    assert cli("-S", "-e", script) == (0, "", "")
    return "SELECT name, sum(amount) AS total FROM sale JOIN item ON sale.item = item.id GROUP BY name ORDER BY total"
