import shutil
from pathlib import Path

import pytest

from dagengine.pig import PigSession


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with copies of the data files."""
    monkeypatch.chdir(work := shutil.copytree(Path(__file__).parent / "data", tmp_path / "work"))
    return work


@pytest.fixture
def pig(session, folder):
    opened = PigSession(session)
    opened.execute("""
        P = LOAD 'players' AS (name:chararray, team:chararray, score:int, hours:double);
        T = LOAD 'teams' AS (team:chararray, city:chararray);
        N = LOAD 'nested' AS (id:chararray, t:(n:int, s:chararray), b:{(n:int, s:chararray)}, m:map[chararray]);
    """)
    return opened
