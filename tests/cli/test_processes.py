"""What only a real process shows: pipes, signals and a terminal."""

import os
import pty
import select
import signal
import subprocess
import sys
from subprocess import PIPE

import pytest

COMMAND = [sys.executable, "-m", "dagengine"]
ENDLESS = "FROM n a CROSS JOIN n b CROSS JOIN n c"  # 27 billion rows


@pytest.fixture
def numbers(cli):
    sql = "CREATE TABLE n AS SELECT pos AS i FROM (SELECT posexplode(split(space(2999), ' '))) s"
    assert cli("-S", "-e", sql).status == 0


@pytest.fixture
def start():
    processes = []

    def spawn(*arguments, **streams):
        processes.append(subprocess.Popen([*COMMAND, *arguments], **streams))
        return processes[-1]

    yield spawn
    for process in processes:
        process.kill()
        process.wait()


def test_rows_stream_and_a_closed_pipe_ends_quietly(numbers, start):
    process = start("-S", "-e", f"SELECT a.i, b.i, c.i {ENDLESS}", stdout=PIPE, stderr=PIPE)
    assert process.stdout.readline().count(b"\t") == 2
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_ctrl_c_ends_a_script_and_undoes_its_write(numbers, start, cli):
    sql = f"!echo started; INSERT OVERWRITE TABLE n SELECT max(a.i + b.i * c.i) {ENDLESS}; SELECT 'not reached'"
    process = start("-S", "--hiveconf", "hive.cli.errors.ignore=true", "-e", sql, stdout=PIPE, stderr=PIPE)
    process.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.7)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60) == (b"", b"FAILED: Execution Error: The statement was cancelled.\n")
    assert process.returncode == 130
    assert cli("-S", "-e", "SELECT count(*) FROM n").out == "3000\n"


def test_the_shell_shows_progress_and_outlives_ctrl_c(numbers, start, home, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    terminal, far_end = pty.openpty()
    process = start(stdin=far_end, stdout=far_end, stderr=far_end)

    def expect(text):
        seen = b""
        while text not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 1)

    expect(b"hive>")
    os.write(terminal, f"SELECT max(a.i + b.i * c.i)\r{ENDLESS};\r".encode())
    expect(b"SUCCEEDED")
    process.send_signal(signal.SIGINT)
    expect(b"cancelled")
    expect(b"hive>")
    os.write(terminal, b"SELECT 6 * 7;\r")
    expect(b"42\r\nTime taken")
    expect(b"hive>")
    os.write(terminal, b"\x04")
    assert process.wait(60) == 0
    history = home / ".local" / "state" / "dagengine" / "history"
    assert "SELECT 6 * 7;" in history.read_text() and history.stat().st_mode & 0o077 == 0
