from pathlib import Path

import pytest


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_end_ends_a_comment_and_counts_as_a_line(cli, end):
    Path("job.hql").write_bytes(end.join(["-- a report", "SELECT 1;", "SELECT 2;", "SELECT nothing;"]).encode())
    status, out, err = cli("-S", "-f", "job.hql")
    assert (status, out) == (1, "1\n2\n")
    assert "Line 4:7" in err


def test_an_error_names_the_sourced_or_initial_file(cli):
    Path("inner.hql").write_text("SELECT 1;\nDROP DATABASE ${gone};")
    Path("outer.hql").write_text("\n\nsource inner.hql;")
    for arguments in (["-e", "source outer.hql"], ["-i", "inner.hql", "-e", "SELECT 1"]):
        err = cli("-S", *arguments).err
        assert err.endswith("(The variable ${gone} is not set.) (In inner.hql, in the statement at line 2.)\n")


def test_a_missing_file_is_reported_where_it_is_sourced(cli):
    Path("outer.hql").write_text("\nsource missing.hql;")
    assert "(In outer.hql, in the statement at line 2.)" in cli("-S", "-e", "source outer.hql").err
