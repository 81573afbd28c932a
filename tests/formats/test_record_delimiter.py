import gzip
import random

import pytest

from dagengine.pig import PigSession
from formats.interface import OFFSET
from formats.tuning import FormatTuning
from tests.formats.tables import make_table, read, read_in_tasks

NAME = "textinputformat.record.delimiter"
COMMAS = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"


@pytest.fixture
def table_of(hive, tmp_path):
    def create(data, clause=COMMAS, properties="'a'='b'"):
        (directory := tmp_path / "data").mkdir()
        (directory / "a").write_bytes(data)
        place = f"LOCATION '{directory}' TBLPROPERTIES ({properties})"
        hive(f"CREATE EXTERNAL TABLE t (id STRING, v STRING) {clause} {place}")

    return create


# The rows expected in this file's queries are those of Hive 2.3.9.
DATA = b"1,two\nlines~~2,b\r~~~3,c~~~~4,d\n"
ROWS = ["1\t74776F0A6C696E6573\t0", "2\t620D\t13", "~3\t63\t19", "\tNULL\t25", "4\t640A\t27"]
QUERY = "SELECT id, hex(v), block__offset__inside__file FROM t"


def test_the_setting_ends_records(hive, table_of):
    table_of(DATA)
    assert hive(f"SET {NAME}=~~; {QUERY}") == ROWS
    assert hive("SELECT count(*) FROM t") == ["5"]
    assert hive("ANALYZE TABLE t COMPUTE STATISTICS; SHOW TBLPROPERTIES t ('numRows')")[0].split() == ["5"]


def test_the_property_ends_records_unless_the_setting_does(hive, table_of):
    table_of(DATA, properties=f"'{NAME}'='~~'")
    assert hive(QUERY) == ROWS
    assert hive(f"SET {NAME}=b; SELECT hex(id) FROM t") == ["31", "0D7E7E7E33"]


def test_header_and_footer_count_records(hive, table_of):
    table_of(DATA, properties=f"'{NAME}'='~~', 'skip.header.line.count'='1', 'skip.footer.line.count'='1'")
    assert hive(QUERY) == ROWS[1:-1]


def test_the_cache_follows_the_setting(hive, table_of):
    table_of(b"1,a~~2,b\n3,c~~4,d")
    hive("SET dagengine.cache.after.reads=0")
    for delimiter, expected in [("", "2\t3"), ("~~", "3\t4"), ("b", "2\t1"), ("", "2\t3")]:
        assert hive(f"SET {NAME}={delimiter};" + "SELECT count(v), max(id) FROM t;" * 3) == [expected] * 3


def test_pig_follows_the_setting(session, tmp_path):
    (tmp_path / "a").write_text("a,1~~b,2")
    script = f"set {NAME} '~~'; A = LOAD '{tmp_path}/a' USING PigStorage(','); DUMP A;"
    assert PigSession(session).execute(script) == ["(a,1)", "(b,2)"]


def test_a_line_feed_in_the_property_is_spelt_out(hive, table_of):
    table_of(b"1,a\n2\\n3,b", properties=rf"'{NAME}'='\n'")
    assert hive("SELECT id, hex(v) FROM t") == ["1\t610A32", "3\t62"]


@pytest.mark.parametrize(
    ("serde", "data"),
    [
        ("OpenCSVSerde'", b'"1","a\nb"~~"2","c"~~'),
        ("JsonSerDe'", b'{"id": "1",\n "v": "a\\nb"}~~\n{\n"id": "2", "v": "c"}\n'),
        ("RegexSerDe' WITH SERDEPROPERTIES ('input.regex'='(.)(.*)')", b"1a\nb~~2c"),
    ],
)
def test_other_serdes_take_records_of_several_lines(hive, table_of, serde, data):
    table_of(data, f"ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.{serde}")
    assert hive(f"SET {NAME}=~~; SELECT id, hex(v) FROM t; SELECT count(*) FROM t") == ["1\t610A62", "2\t63", "2"]


def test_line_delim_ends_the_rows_that_are_written(hive, tmp_path):
    hive(f"""
        CREATE TABLE t (id INT, v STRING) ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe'
        WITH SERDEPROPERTIES ('field.delim'=',', 'line.delim'='|') LOCATION '{tmp_path}/t';
        INSERT INTO t VALUES (1, 'a'), (2, NULL)""")
    assert (tmp_path / "t/000000_0").read_bytes() == b"1,a|2,\\N|"


@pytest.mark.parametrize("seed", range(12))
def test_records_survive_any_blocks_splits_and_compression(tmp_path, seed):
    rng = random.Random(seed)
    tuning = FormatTuning(text_first_bytes=rng.choice([1, 2, 7]), record_block_bytes=16)
    delimiter = rng.choice(["~", "~~", "a~a", "~a"])
    text = "".join(rng.choices("~a\r\né", k=300))
    data = b"\xef\xbb\xbf" * (seed % 3 == 0) + text.encode()
    (tmp_path / ("a.gz" if seed % 2 else "a")).write_bytes(gzip.compress(data) if seed % 2 else data)
    table = make_table(tmp_path, "v string", properties={NAME: delimiter})
    *expected, rest = text.split(delimiter)
    assert read_in_tasks(table, 40, tuning=tuning)["v"].to_list() == expected + [rest] * bool(rest)
    for start, record in list(zip(read(table, [OFFSET], tuning=tuning)[OFFSET], expected, strict=False))[1:]:
        assert data.startswith((record + delimiter).encode(), start)
