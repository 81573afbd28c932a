import os
import sys
import threading
import time

import pytest

from dagengine.errors import CancelledError, ExecutionError
from dagengine.runtime.operators.transform import split_command

MANY_ROWS = "(SELECT posexplode(split(space(199999), ' ')) AS (i, blank)) t"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("cut  -f 1", ["cut", "-f", "1"]),
        ("""awk '{print "a b"}' "it's" ''""", ["awk", '{print "a b"}', "it's"]),
        ("tr -d'x' a\\ b | wc", ["tr", "-d", "x", "a\\", "b", "|", "wc"]),
    ],
)
def test_a_command_is_split_as_hive_splits_it(command, words):
    assert split_command(command) == words


def test_more_rows_than_the_pipes_hold_come_back_whole(hive):
    query = f"SELECT count(*), sum(n) FROM (SELECT TRANSFORM (i) USING 'cat' AS (n INT) FROM {MANY_ROWS}) u"
    assert hive(query) == ["200000\t19999900000"]


def test_added_files_are_in_the_working_directory_and_settings_in_the_environment(hive, tmp_path):
    (tmp_path / "greet").write_text('read n; echo "$(cat word.txt) $n $my_mark"\n')
    (tmp_path / "word.txt").write_text("hello")
    hive(f"ADD FILE {tmp_path}/greet; ADD FILE {tmp_path}/word.txt; SET my.mark=$(id)")
    assert hive("SELECT TRANSFORM (7) USING 'greet' AS line FROM (SELECT 1) t") == ["hello 7 $(id)"]


def test_no_shell_reads_the_command(hive):
    assert hive("SELECT TRANSFORM (1) USING 'echo $HOME > x' AS line FROM (SELECT 1) t") == ["$HOME > x"]


def test_escaped_input_keeps_tabs_and_newlines_within_their_field(hive):
    piped = r"SELECT TRANSFORM ('a\tb\n\\n', 7) USING 'cat' AS (s, n) FROM (SELECT 1) t"
    query = f"SET hive.transform.escape.input=true; SELECT hex(s), n FROM ({piped}) u"
    assert hive(query) == [b"a\tb\n\\n".hex().upper() + "\t7"]


def test_a_filter_that_calls_python_applies_to_the_output(hive):
    piped = "SELECT TRANSFORM (x) USING 'cat' AS s FROM (SELECT explode(array('5', '500', 'x')) AS x) t"
    assert hive(f"SELECT s FROM ({piped}) u WHERE s < 100") == ["5"]


def test_a_script_does_not_start_without_rows(hive):
    assert hive("SELECT TRANSFORM (n) USING 'wc -l' AS line FROM (SELECT 1 AS n) t WHERE n > 1") == []


def test_a_failure_shows_the_exit_code_and_standard_error(hive, tmp_path):
    (tmp_path / "bad.py").write_text("import sys; sys.stderr.write('x' * 200000); 1 / 0")
    with pytest.raises(ExecutionError, match=r"(?s)bad.py' exited with code 1.*ZeroDivisionError"):
        hive(f"SELECT TRANSFORM (i) USING '{sys.executable} {tmp_path}/bad.py' AS n FROM {MANY_ROWS}")


def test_a_missing_program_is_named(hive):
    with pytest.raises(ExecutionError, match="'no-such-program' is not on the PATH"):
        hive("SELECT TRANSFORM (1) USING 'no-such-program -x' AS n FROM (SELECT 1) t")


def test_unread_input_is_an_error_unless_allowed(hive):
    query = f"SELECT TRANSFORM (i) USING 'head -n 1' AS n FROM {MANY_ROWS}"
    with pytest.raises(ExecutionError, match="left input unread"):
        hive(query)
    assert hive(f"SET hive.exec.script.allow.partial.consumption=true; {query}") == ["0"]


def test_a_limit_ends_an_endless_script(hive):
    assert hive("SELECT TRANSFORM (1) USING 'yes' AS line FROM (SELECT 1) t LIMIT 2") == ["y", "y"]


def test_cancelling_kills_the_script(hive, session, tmp_path):
    pid_file = tmp_path / "pid"
    (tmp_path / "wait.sh").write_text(f"echo $$ > {pid_file}.new; mv {pid_file}.new {pid_file}; exec sleep 600\n")

    def cancel_once_started():
        while not pid_file.exists():
            time.sleep(0.01)
        session.cancel()

    threading.Thread(target=cancel_once_started, daemon=True).start()
    with pytest.raises(CancelledError):
        hive(f"SELECT TRANSFORM (1) USING 'sh {tmp_path}/wait.sh' AS n FROM (SELECT 1) t")
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)
