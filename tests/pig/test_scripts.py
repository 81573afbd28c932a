"""Runs scripts/*.pig. The `--|` lines after a statement are what it prints, in any order unless it says `in order`."""

import re
from pathlib import Path

import pytest

from dagengine.pig import PigSession
from tests.support import MODES

HERE = Path(__file__).parent
PRINTING = re.compile(r"(?ms)(.*?^(?:DUMP|DESCRIBE) ([^\n]*)\n)((?:--\| [^\n]*\n)*)")


@pytest.mark.parametrize("mode", ["tez", "mr", "many_tasks", "cached"])
@pytest.mark.parametrize("script", sorted((HERE / "scripts").glob("*.pig")), ids=lambda path: path.stem)
def test_script(session, script, mode):
    for name, value in MODES[mode].items():
        session.settings.set(name, value)
    pig, wrong = PigSession(session, {"data": str(HERE / "data")}), []
    for statements, last, answer in PRINTING.findall(script.read_text()):
        arrange = list if "in order" in last else sorted
        printed, expected = arrange(pig.execute(statements)), arrange(line[4:] for line in answer.splitlines())
        if printed != expected:
            wrong.append(f"{statements}gives {printed}\n  not {expected}")
    assert not wrong, "\n\n".join(wrong)
