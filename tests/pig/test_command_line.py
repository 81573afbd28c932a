import json

import pytest

from dagengine.interfaces.cli.subcommands import run

SCRIPT = """
P = LOAD '$input' AS (name, team, score:int);
X = FOREACH (GROUP P BY team) GENERATE group, SUM(P.score);
"""


@pytest.fixture
def command(folder, tmp_path, capfd):
    def run_command(*arguments):
        status = run(
            [*arguments, "--hiveconf", f"hive.metastore.warehouse.dir={tmp_path}/w", "--config", str(tmp_path)]
        )
        return status, *capfd.readouterr()

    return run_command


@pytest.mark.parametrize("mode", ["tez", "mr", "local"])
def test_a_script_with_parameters(command, folder, mode):
    (folder / "s.pig").write_text(SCRIPT + "DUMP $which")
    (folder / "s.params").write_text("# the input\ninput = 'players'\nwhich=P\n")
    printed = command("pig", "-x", mode, "-param_file", "s.params", "-param", "which=X", "s.pig")
    assert printed == (0, "(,3)\n(blue,14)\n(red,30)\n", "")


def test_a_failure_is_one_line(command):
    assert command("pig", "-e", "DUMP A") == (1, "", "FAILED: SemanticException Line 1:0 Undefined alias: A.\n")


def test_dag_and_compare_change_nothing(command, folder):
    (folder / "s.pig").write_text(SCRIPT + "STORE X INTO 'out';")
    assert command("dag", "-f", "s.pig", "-d", "input=players", "--analyze", "--engine", "both", "-o", "d.dot")[0] == 0
    assert "Reducer 2" in (folder / "d.dot").read_text()
    (folder / "s.pig").write_text(SCRIPT + "STORE X INTO 'out'; Y = LOAD 'out'; DUMP Y;")
    status, printed, _ = command("compare", "-f", "s.pig", "-d", "input=players", "--runs", "1", "--json")
    assert (status, len(json.loads(printed)["queries"])) == (0, 1)
    assert "the same 3 rows" in printed
    assert not (folder / "out").exists()


def test_a_rehearsal_only_pretends_to_remove_an_earlier_output(command, folder):
    (folder / "s.pig").write_text("rmf out\nT = LOAD 'teams'; STORE T INTO 'out';")
    (folder / "out").mkdir()
    (folder / "out" / "part-m-00000").write_text("kept")
    assert command("compare", "-f", "s.pig", "--runs", "1")[0] == 0
    assert [path.read_text() for path in (folder / "out").iterdir()] == ["kept"]
