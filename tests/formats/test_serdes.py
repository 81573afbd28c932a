"""OpenCSVSerde, JsonSerDe and RegexSerDe; what the registry refuses; and files that do not fit their table."""

import random
import tracemalloc
from dataclasses import replace
from decimal import Decimal

import pytest

from formats import registry
from formats.errors import FileError, StorageError
from formats.layout import list_files
from formats.serdes.opencsv import _Dialect, _parse_line
from formats.text.fit import misfits, wrong_format
from tests.formats.tables import frame_of, make_table, read, write

CSV = replace(registry.TEXT, serde=registry.OPEN_CSV_SERDE)
REGEX = replace(registry.TEXT, serde="org.apache.hadoop.hive.serde2.RegexSerDe")


def table_of(directory, text, columns, storage, properties=None):
    (directory / "data").write_bytes(text if isinstance(text, bytes) else text.encode())
    return make_table(directory, columns, storage, properties)


def test_opencsv_quotes_and_escapes(tmp_path):
    lines = ['"a,b","say ""hi"""', r'"a\"b",c\d', "short", "", 'x,"open', ',""']
    assert read(table_of(tmp_path, "\n".join(lines), "a string, b string", CSV)).rows() == [
        ("a,b", 'say "hi"'),
        ('a"b', "cd"),
        ("short", None),
        (None, None),
        ("x", None),
        ("", ""),
    ]


@pytest.mark.parametrize("width", [1, 3, 6])
def test_opencsv_lines_read_alike_by_either_path(tmp_path, width):
    generator = random.Random(width)
    fields = ['"a"', '""', '""""', '"a""b"', '","', '" "', '"a,"""', "a", "", " a", ' "a"', 'a"b', "\\", '"""a"']
    lines = [",".join(generator.choices(fields, k=generator.choice([2, 3, 3, 4]))) for _ in range(1500)]
    table = table_of(tmp_path, "\n".join(lines) + "\n", ", ".join(f"c{n} string" for n in range(width)), CSV)
    dialect = _Dialect(",", '"', "\\", '"')
    assert read(table).rows() == [tuple([*_parse_line(line, dialect), *[None] * width][:width]) for line in lines]


@pytest.mark.parametrize("odd_line", ["", ' {"id": 3.9, "userName": 1.50, "price": "2"}\n'])
def test_json_keys_match_in_any_case_and_numbers_keep_their_digits(tmp_path, odd_line):
    text = '{"ID": 1, "userName": "Ann", "price": 12345678901234567890.12, "s": {"A": [1]}, "other": {}}\n{}\n'
    columns = "id int, username string, price decimal(30,2), s struct<a:array<int>>"
    assert read(table_of(tmp_path, text + odd_line, columns, registry.JSON)).rows() == [
        (1, "Ann", Decimal("12345678901234567890.12"), {"a": [1]}),
        (None, None, None, None),
        *([(3, "1.50", 2, None)] if odd_line else []),
    ]


@pytest.mark.parametrize("line", ["", "[1]", '{"id": ', '{"id": "one"}', '{"id": 300}', '{"id": [1]}'])
def test_json_that_does_not_fit_names_its_file(tmp_path, line):
    (tmp_path / "clean").write_text('{"id": 1}\n')
    with pytest.raises(FileError, match="/data: "):
        read(table_of(tmp_path, line + "\n", "id tinyint", registry.JSON))


@pytest.mark.parametrize("odd_line", ["", ' {"s": 1}\n'])  # which Arrow refuses
@pytest.mark.parametrize(
    ("column", "line", "value"),
    [
        ("a decimal(5,2)", '{"a": 1234.5}', None),
        ("a array<decimal(5,2)>", '{"a": [999.9, -1000]}', [Decimal("999.90"), None]),
        ("a string", r'{"a": "cut \ud83d"}', "cut ?"),
        ("a string", r'{"a": "\ude00\uD83D\uDE00\ud83d\\ud83d", "\ud83d": 1}', "?😀?\\ud83d"),
        ("a int", r'{"\u0041": 1}', 1),
    ],
)
def test_json_values_are_hives(tmp_path, column, line, value, odd_line):
    assert read(table_of(tmp_path, f"{line}\n{odd_line}", column, registry.JSON)).row(0) == (value,)


def test_counting_a_truncated_json_file_is_an_error(tmp_path):
    with pytest.raises(FileError, match="/data: "):
        read(table_of(tmp_path, '{"id": 1}\n{"id": ', "id int", registry.JSON), [])


def test_json_is_written_as_hive_writes_it(tmp_path):
    table = make_table(tmp_path, "s string, m map<int,decimal(3,2)>", registry.JSON)
    write(table, frame_of(table, [('a"\n', [{"key": 1, "value": Decimal("1.50")}]), (None, [])]))
    assert (tmp_path / "000000_0").read_text() == '{"s":"a\\"\\n","m":{"1":1.5}}\n{"s":null,"m":{}}\n'


def test_a_regex_matches_whole_lines(tmp_path):
    properties = {"input.regex": r"(\w+)=(\S+)(?<!x)"}
    table = table_of(tmp_path, "a=1\nb=1.5\nc=2x\nd=4 more\n", "k string, v int", REGEX, properties)
    assert read(table).rows() == [("a", 1), ("b", None), (None, None), (None, None)]


@pytest.mark.parametrize(
    ("storage", "column", "message"),
    [
        (replace(registry.TEXT, serde="com.example.Mine"), "a int", "com.example.Mine"),
        (replace(registry.TEXT, serde=registry.ORC.serde), "a int", "does not work with"),
        (REGEX, "a int", "can only be read"),
        (registry.AVRO, "a map<int,int>", "keys must be strings"),
        (registry.PARQUET, "a array<uniontype<int>>", "cannot store the column a"),
        (registry.TEXT, "a " + "array<" * 8 + "int" + ">" * 8, "nests deeper"),
    ],
)
def test_what_cannot_be_written_is_refused_by_name(tmp_path, storage, column, message):
    with pytest.raises(StorageError, match=message):
        registry.check_writable(storage, make_table(tmp_path, column).columns)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"1|ann\n2|bob\n", "separated by '|'"),
        (b"ID,Name\n1,ann\n", "header row"),
        (b"number,who\n1,ann\n2,bob\n", "header row"),
        ("1,ann\n".encode("utf-16"), "UTF-16"),
        (b'1,"Smith, Ann"\n', "OpenCSVSerde"),
        (b"PAR1\0\0", "Parquet"),
        (b"1,ann\n2\n\\N,bob\n", None),
    ],
)
def test_misfits_name_the_cause(tmp_path, data, problem):
    table = table_of(tmp_path, data, "id int, name string", registry.TEXT, {"field.delim": ","})
    found = misfits(table, list_files(table.location))
    assert [problem in each for each in found] == ([True] if problem else [])


@pytest.mark.parametrize(("data", "count"), [('"a,b","c"\n', 0), ('"a","b"\n', 1)])
def test_a_csv_header_is_told_from_a_quoted_field(tmp_path, data, count):
    table = table_of(tmp_path, data, "a string, b string", CSV)
    assert ["header row" in each for each in misfits(table, list_files(table.location))] == [True] * count


def test_misfits_read_little_of_an_endless_line(tmp_path):
    table = table_of(tmp_path, b"x" * (20 << 20), "a string, b string", registry.TEXT)
    tracemalloc.start()
    try:
        (found,) = misfits(table, list_files(table.location))
        assert tracemalloc.get_traced_memory()[1] < 5 << 20
    finally:
        tracemalloc.stop()
    assert "does not contain the table's delimiter" in found


def test_load_tells_formats_apart(tmp_path):
    files = list_files(table_of(tmp_path, "ORCHID,1\n", "a string", registry.TEXT).location)
    assert wrong_format(registry.TEXT, files) is None
    assert "RCFILE" in wrong_format(registry.RCFILE, files)
    orc = write(make_table(tmp_path, "a string", registry.ORC))
    assert orc in wrong_format(registry.TEXT, list_files(str(tmp_path)))
