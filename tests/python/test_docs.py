"""Runs each page's code blocks in order. A `text` block is what the block before it prints."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python", "testing", "udfs", "programs"])
def test_the_examples_do_what_the_page_says(page, tmp_path, monkeypatch, capsys, ipython):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", (DOCS / f"{page}.md").read_text(), re.DOTALL | re.MULTILINE)
    assert len(blocks) > 3
    printed = ""
    for language, code in blocks:
        if file := re.match(r"(?:#|--) file: (\S+)", code):
            Path(file[1]).write_text(code)
        elif language == "text":
            assert printed == code
        elif language == "sh":
            done = subprocess.run(code, shell=True, capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr
            printed = done.stdout
        elif language:
            assert language in ("python", "ipython")
            ipython.run_cell(code).raise_error()
            printed = capsys.readouterr().out
    if "db" in ipython.user_ns:
        ipython.user_ns["db"].close()
