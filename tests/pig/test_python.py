import pytest

from formats.errors import HiveError
from tests.support import MODES

FUNCTIONS = """
import polars as pl
from dagengine import udf
from pig_util import outputSchema as returns

@outputSchema("top:(n:int, s:chararray)")
def largest(bag):
    return max(bag) if bag else None

@returns("pairs:{(key:chararray, size:int)}")
def sizes(entries):
    return [(key, len(value)) for key, value in entries.items()]

def shout(text):
    return text and text.upper()

@outputSchema("moment:datetime")
def new_year(moment):
    return moment.replace(month=1, day=1)

@outputSchema("n:int")
def inverse(n):
    return 1 // n

@udf
def twice(n: pl.Expr):
    return n * 2

class Columns:
    def __init__(self, width):
        self.width = int(width)

    def __call__(self, line):
        return (line[: self.width], len(line)) if line else None

def as_line(between, row):
    return between.join(map(str, row))
"""


@pytest.fixture
def registered(pig, folder):
    (folder / "mine.py").write_text(FUNCTIONS)
    pig.execute("REGISTER 'mine.py' USING jython AS mine;")
    return pig


@pytest.mark.parametrize("mode", ["tez", "mr", "many_tasks"])
def test_a_macro_and_a_filter_in_place_of_a_java_class(pig, folder, mode):
    (folder / "Frequent.py").write_text("def Frequent(n, least):\n    return n is not None and n >= least\n")
    (folder / "count.macro").write_text("""
        DEFINE count_words(text) RETURNS counts {
            words = FOREACH $text GENERATE FLATTEN(TOKENIZE($0)) AS word, 1 AS n;
            groups = GROUP words BY word;
            $counts = FOREACH groups GENERATE group, SUM(words.n) AS n;
        };
    """)
    pig.execute("".join(f"SET {name} {value}\n" for name, value in MODES[mode].items()))
    script = """
        IMPORT 'count.macro'; REGISTER Frequent.jar;
        words = LOAD 'story' AS (line:chararray);
        counts = count_words(words);
        X = FILTER counts BY org.example.Frequent(n, 2); DUMP X; DESCRIBE words;
    """
    assert sorted(pig.execute(script)) == ["(cat,2)", "(the,3)", "words: {line: chararray}"]


def test_values_of_every_kind(registered):
    script = """
        X = FOREACH N GENERATE mine.shout(t.s), FLATTEN(mine.largest(b)), mine.sizes(m), mine.twice(t.n),
            mine.new_year(ToDate('2020-05-06T07:00+02:00'));
        DESCRIBE X; X = LIMIT X 2; DUMP X;
    """
    assert registered.execute(script) == [
        "X: {bytearray,top::n: int,top::s: chararray,pairs: {(key: chararray,size: int)},int,moment: datetime}",
        "(X,3,q,{(k,1),(j,3)},2,2020-01-01T07:00:00.000+02:00)",
        "(Y,,,{},,2020-01-01T07:00:00.000+02:00)",
    ]


def test_a_function_inside_a_nested_block(registered):
    script = "X = FOREACH N { p = FILTER b BY mine.shout(s) == 'P'; GENERATE SUM(p.n); } DUMP X"
    assert registered.execute(script) == ["(3)", "()", "()"]


def test_load_and_store_functions(registered):
    script = "L = LOAD 'story' USING mine.Columns('3') AS (a, n:int); STORE L INTO 'o' USING mine.as_line('+'); cat o"
    assert registered.execute(script) == ["the+18", "the+15"]


def test_a_function_sees_only_the_rows_that_reach_it(registered):
    script = """
        A = FOREACH (FILTER P BY score IS NOT NULL) GENERATE score - 7 AS n;
        X = FOREACH (FILTER (FILTER A BY n != 0) BY mine.inverse(n) < 0) GENERATE n; DUMP X;
        X = FOREACH A GENERATE (n == 0 ? 9 : mine.inverse(n)); DUMP X;
    """
    assert registered.execute(script) == ["(-4)", "(0)", "(9)", "(-1)", "(9)", "(0)"]


def test_a_failure_names_both_lines(registered):
    with pytest.raises(
        HiveError, match=r"Line 2: In X: The function inverse failed on \(0\) .*mine\.py, line 23.*Zero"
    ):
        registered.execute("X = FOREACH T GENERATE mine.inverse(0);\nDUMP X")
