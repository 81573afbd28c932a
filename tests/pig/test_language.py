import re
from pathlib import Path

import pytest

from formats.errors import HiveError
from planner.errors import StatementError
from planner.pig.functions.registry import BUILTINS
from planner.pig.syntax.script import is_complete


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("X = FILTER P BY scor > 1;", r"Line 2:16 In X: There is no field 'scor' .* Did you mean 'score'\?"),
        ("X = FILTER Q BY a;", "Line 2:0 In X: Undefined alias: Q"),
        ("X = FILTER P\n  WHERE a;", "Line 3:2 In X: Syntax error at 'WHERE'. Expected 'BY'"),
        ("X = FILTER P BY name = 'a';", "Syntax error at '='"),
        ("X = FILTER P BY name == 'a;", "Line 2:0 This ' is never closed"),
        ("X = FILTER P BY name > 1;", "Incompatible types in '>': chararray and int"),
        ("X = FILTER P BY score;", "A condition must be boolean"),
        ("X = FOREACH P GENERATE $4;", r"There is no field \$4"),
        ("X = FOREACH P GENERATE name, team AS name;", "Duplicate schema alias: name"),
        ("X = FOREACH P GENERATE COUNT(name);", "COUNT takes a bag, not chararray"),
        ("X = FOREACH P GENERATE upper(name);", "Did you mean 'UPPER'"),
        ("X = FOREACH P GENERATE SUBSTRING(name, 1);", r"SUBSTRING takes \(text, start, end\)"),
        ("X = FOREACH P GENERATE com.acme.Clean(name);", "com.acme.Clean. Java classes do not run here"),
        ("X = FOREACH P GENERATE (bigdecimal)hours + 1;", "bigdecimal is not supported"),
        ("X = FOREACH N GENERATE (int)b;", "Cannot cast"),
        ("X = FOREACH (JOIN P BY team, T BY team) GENERATE team;", "Write P::team or T::team"),
        ("X = JOIN P BY team, P BY team;", "P is an input twice. Give it a second alias first: P2 = P;"),
        ("X = COGROUP P BY team, T BY team, P BY name;", "P is an input twice"),
        ("X = CROSS T, T;", "T is an input twice"),
        ("X = JOIN P BY score, T BY team;", "Incompatible types in the keys"),
        ("X = JOIN P BY team RIGHT, T BY team USING 'replicated';", "only be inner or LEFT"),
        ("X = CUBE P BY CUBE(team, name);", "CUBE is not supported"),
        ("X = LOAD 'x' USING HBaseStorage('a');", "HBaseStorage"),
        ("X = LOAD 'x' USING PigStorage('::');", "one ASCII character"),
        ("X = LOAD '$input';", "Undefined parameter: input"),
        ("ILLUSTRATE P;", "'illustrate P' is not supported"),
        ("DEFINE m(A) RETURNS B { $B = m($A); }; X = m(P);", "The macro m uses itself"),
        ("DEFINE m(A) RETURNS B {\n$B = LIMIT $A n; };\nX = m(P);", "Line 4:0 In X: At line 3 of the macro m: "),
    ],
)
def test_a_fault_is_named_before_anything_runs(pig, folder, statement, message):
    with pytest.raises(StatementError, match=message):
        pig.execute(f"STORE P INTO 'out'; DUMP P;\n{statement}")
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("T.city", "Scalar has more than one row"),
        ("ToDate(name)", "not an ISO 8601"),
        ("ToDate(name, 'yy')", "'yy'"),
        ("ToDate(CONCAT('2023-02-', (chararray)(score + 20)), 'yyyy-MM-dd')", "does not fit"),
    ],
)
def test_a_fault_in_the_data(pig, expression, message):
    with pytest.raises(HiveError, match=f"Line 2: In X: .*{message}"):
        pig.execute(f"X = FOREACH P GENERATE {expression};\nDUMP X")


@pytest.mark.parametrize(
    "expression",
    [
        "name MATCHES 'a)(b'",
        "REGEX_EXTRACT_ALL(name, 'a)(b')",
        "REPLACE(name, 'a)(b', '')",
        "STRSPLIT(name, 'a)(b', 2)",
    ],
)
def test_a_bad_pattern_is_named_as_written_before_anything_runs(pig, expression):
    with pytest.raises(HiveError, match=re.escape("In X: Invalid regular expression 'a)(b'")):
        pig.translate(f"X = FOREACH P GENERATE {expression};")


@pytest.mark.parametrize("pattern", [r"(R)\\Qome", "(?x) (R) ome # a city", "(R)ome#?", "Ro|(R)ome"])
def test_a_pattern_means_the_same_when_it_must_match_the_whole_text(pig, pattern):
    script = f"""
        X = FILTER T BY city MATCHES '{pattern}' AND city MATCHES CONCAT(SUBSTRING(city, 0, 0), '{pattern}');
        X = FOREACH X GENERATE city, REGEX_EXTRACT_ALL(city, '{pattern}');
        DUMP X
    """
    assert pig.execute(script) == ["(Rome,(R))"]


def test_parameters_and_comments(pig):
    script = r"""
        %default city 'Rome'
        %default city 'Oslo'  -- a default does not replace a value
        %declare label '${city}s';
        /* $unset; */ X = FILTER T BY city == '$city'; -- it's $unset
        X = FOREACH X GENERATE '$label \$5 -- ;', REPLACE('a\$', '\\$', 'b');
        DUMP X
    """
    assert pig.execute(script) == ["(Romes $5 -- ;,ab)"]


def test_macros_nest_and_return_several_aliases_or_none(pig):
    script = """
        DEFINE halves(A, key, limit) RETURNS low, high { SPLIT $A INTO $low IF $key < $limit, $high OTHERWISE; };
        DEFINE save(A, place) RETURNS void { x, y = halves($A, score, 5); STORE x INTO '$place'; };
        save(P, 'out');
        cat out
    """
    assert pig.execute(script) == ["dee\t\t3\t"]


def test_an_alias_keeps_the_relations_that_it_was_made_from(pig):
    script = """
        S = FOREACH (GROUP T ALL) GENERATE COUNT(T) AS n;
        G = FILTER (GROUP P BY team) BY COUNT_STAR(P) >= S.n;
        S = T; P = T;
        X = FOREACH G GENERATE group; DUMP X;
    """
    assert pig.execute(script) == ["(red)"]


@pytest.mark.parametrize(
    ("text", "complete"),
    [("dump A", True), ("A = LOAD 'x'", False), ("A = LOAD 'x;", False), ("B = FOREACH A { x = y;", False), ("", True)],
)
def test_the_shell_waits_for_the_end_of_a_statement(text, complete):
    assert is_complete(text) is complete


def test_the_manual_lists_every_function():
    manual = (Path(__file__).parents[2] / "docs" / "pig.md").read_text()
    table = manual.partition("## Functions")[2].split("\n\n")[1]
    assert set(re.findall(r"`(\w+)`", table)) == set(BUILTINS)
