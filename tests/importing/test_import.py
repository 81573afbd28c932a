import datetime
import gzip
import io
import zipfile
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.orc
import pytest
import xlsxwriter

from dagengine.importing import ImportFailure, ImportOptions, import_file, read_file
from dagengine.interfaces.cli.subcommands import run
from formats.errors import HiveError
from formats.values.display import format_rows

gzipped = partial(gzip.compress, mtime=0)  # the time would get into test ids, which xdist's workers must agree on

CLEAN = """\
id,Full Name,zip,born,amount,active,seen
1,Zoë,01234,1990-01-31,1234.5,true,2024-01-02 03:04:05
2,"Smith, ""B"" Jr",98101,1985-12-05,-3.75,false,2024-02-13 13:14:00
3,NA,00501,,0.125,,2024-03-25 00:00:00
"""
COLUMNS = "id:int full_name:string zip:string born:date amount:double active:boolean seen:timestamp"
ROWS = [
    "1\tZoë\t01234\t1990-01-31\t1234.5\ttrue\t2024-01-02 03:04:05",
    '2\tSmith, "B" Jr\t98101\t1985-12-05\t-3.75\tfalse\t2024-02-13 13:14:00',
    "3\tNA\t00501\tNULL\t0.125\tNULL\t2024-03-25 00:00:00",
]
SEMICOLONS = CLEAN.replace(",", ";").replace("Smith;", "Smith,")


@pytest.fixture
def read(tmp_path):
    """Return a file's columns, rows and notices, as text."""

    def read(data, name="data.csv", **options):
        (path := tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        contents = read_file(str(path), ImportOptions(**options))
        rows = format_rows(contents.rows.collect(), [column.type for column in contents.columns])
        columns = " ".join(f"{column.name}:{column.type}" for column in contents.columns)
        return columns, rows.decode().splitlines(), " ".join(contents.notices)

    return read


def respelt(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").replace("Smith\t", "Smith,").encode("utf-16"),
    "gzip": gzipped(CLEAN.encode()),
    "blank rows": CLEAN.replace("\n2,", "\n\n  \n2,") + ",,,,,,\n\n",
    "spaces": CLEAN.replace(",", ", ").replace("Smith,  ", "Smith, "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows only": CLEAN.replace("\n", ",\n").replace("seen,", "seen"),
    "decomposed accent": CLEAN.replace("ë", "e\u0308"),
    "title": "Members,,,,,,\n,,,,,,\n" + CLEAN,
    "notes": "# Exported: today\n# By: me\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "decimal comma": respelt(SEMICOLONS, ("1234.5", "1.234,5"), ("-3.75", "-3,75"), ("0.125", "0,125")),
    "accounting": respelt(CLEAN, ("1234.5", '"1,234.50"'), ("-3.75", "(3.75)"), ("0.125", "1.25E-1")),
    "pandas": respelt(CLEAN, ("\n1,", "\n1.0,"), ("true", "True"), (",,0", ",N/A,0"), ("02 03", "02T03")),
    "day first": respelt(CLEAN, ("1990-01-31", "31/01/1990"), ("1985-12-05", "05/12/1985")),
    "month first": respelt(CLEAN, ("1990-01-31", "1/31/1990"), ("1985-12-05", "12/5/1985"), ("13:14:00", "1:14 PM")),
    "month names": respelt(CLEAN, ("1990-01-31", "31 Jan 1990"), ("1985-12-05", "5 December 1985")),
    "zones": respelt(CLEAN, ("03:04:05", "04:34:05+01:30"), ("13:14:00", "13:14:00Z")),
}


@pytest.mark.parametrize("saved", SAME)
def test_a_file_as_people_save_it_gives_the_clean_table(read, saved):
    assert read(SAME[saved])[:2] == (COLUMNS, ROWS)


@pytest.mark.parametrize(
    ("data", "message", "options"),
    [
        (CLEAN.encode("cp1252"), "Line 2 is not utf-8.*--encoding", {"encoding": "cp1252"}),
        (CLEAN + "Total,,,,1230.875,,\n", "Row 5 starts with 'Total'", {"skip_footer": 1}),
        (CLEAN.replace("seen\n", "seen\n,,,,EUR,,\n"), "Row 2 has text above", {"skip_after_header": 1}),
        (
            CLEAN.partition("\n")[2],
            "Row 1 looks like data",
            {"header": False, "names": CLEAN.partition("\n")[0].split(",")},
        ),
    ],
)
def test_a_doubtful_file_names_the_cause_and_an_option_settles_it(read, data, message, options):
    with pytest.raises(ImportFailure, match=message):
        read(data)
    assert read(data, **options)[:2] == (COLUMNS, ROWS)


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ("01/02/2024", {"date_format": "%d/%m/%Y"}, "2024-02-01"),
        ("01/02/2024", {"date_format": "%m/%d/%Y"}, "2024-01-02"),
        ("1,234", {"decimal": "."}, "1234"),
        ("1.234", {"decimal": ","}, "1234"),
        ("1,234", {"decimal": ","}, "1.234"),
    ],
)
def test_an_ambiguous_value_is_never_guessed(read, value, options, expected):
    with pytest.raises(ImportFailure, match=f"Column v is ambiguous: '{value}' in row 2"):
        read(f"k;v\na;{value}\n")
    assert read(f"k;v\na;{value}\n", **options)[1] == [f"a\t{expected}"]


@pytest.mark.parametrize(
    ("values", "expected_type"),
    [
        (["2147483647", "-2147483648"], "int"),
        (["2147483648", "1"], "bigint"),
        (["12345678901234567890123", "1"], "decimal(38,0)"),
        (["12345678901234567.89", "1.00"], "decimal(38,2)"),
        (["0.30000000000000004", "1.5"], "double"),
        (["007", "8"], "string"),
        (["+4712345678", "+4787654321"], "string"),
        (["192.168.100.200", "10.100.200.250"], "string"),
        (["1" * 40, "1"], "string"),
        (["2023-02-29", "2023-02-28"], "string"),
        (["9999-12-31 23:59:59.123456789", "0001-01-01 00:00:00"], "timestamp"),
        (["12:30", "01:02"], "string"),
    ],
)
def test_inference_changes_no_value(read, values, expected_type):
    assert read("\n".join(["v", *values]))[:2] == (f"v:{expected_type}", values)


def test_thousands_points_without_decimals(read):
    assert read("city;people\nOslo;709.037\nLima;10.092.000\n")[1] == ["Oslo\t709037", "Lima\t10092000"]


def test_a_late_value_decides_the_type_too(read):
    columns, rows, notices = read("v\n" + "".join(f"{n}\n" for n in range(5000)) + "unknown\n")
    assert (columns, rows[-1]) == ("v:string", "unknown")
    assert "'unknown' in row 5002" in notices


def test_declared_types_and_nulls(read):
    data = "id,Price,day,ok\n1,$1.50,45322,yes\n2,?,45323,no\n"
    types = {"id": "string", "Price": "decimal(5,2)", "day": "date", "ok": "boolean"}
    assert read(data, types=types, nulls=["?"])[:2] == (
        "id:string price:decimal(5,2) day:date ok:boolean",
        ["1\t1.50\t2024-01-31\ttrue", "2\tNULL\t2024-02-01\tfalse"],
    )


def test_names_are_made_usable_and_distinct(read):
    assert (
        read(",Unit Price ($),a,A,名前\nx,y,z,w,v\n")[0]
        == "col1:string unit_price:string a:string a_2:string 名前:string"
    )


def test_one_column_is_not_split_at_a_comma_in_one_value(read):
    with pytest.raises(ImportFailure, match="Row 3 has more fields"):
        read("name\nAnn\nSmith, Bob\n")
    assert read("name\nAnn\nSmith, Bob\n", "data.tsv")[1] == ["Ann", "Smith, Bob"]


@pytest.mark.parametrize(
    ("name", "data", "options", "message"),
    [
        ("a.csv", "", {}, "It is empty"),
        ("a.csv", 'a,b\n1,"open\n2,"shut"\n', {}, "Line 2 has a quote that does not close"),
        ("a.csv", "a,b\n1,x\n2,y,z\n3,w\n", {}, "Row 3 has more fields"),
        ("a.csv", "a,b\n1,x\n", {"types": {"b": "int"}}, "Column b cannot be int: row 2 holds 'x'"),
        ("a.csv", "a,b\n1.5,x\n", {"types": {"a": "int"}}, "row 2 holds '1.5'"),
        ("a.csv", "a,b\n1,x\n", {"types": {"c": "int"}}, "no such column"),
        ("a.csv", "a,b\n1,x\n", {"delimiter": "::"}, "--delimiter takes one"),
        ("a.xls", "<html><table></table></html>", {}, "HTML or XML"),
        ("a.xlsx", b"PK\x03\x04 cut short", {}, "cannot be read as a workbook"),
        ("a.csv.gz", gzipped(CLEAN.encode())[:40], {}, "a.csv.gz"),
        ("a.parquet", b"PAR1\x15 cut short", {}, "a.parquet"),
        ("a.orc", b"ORC cut short", {}, "a.orc"),
        ("a.jsonl", '{"a": 1}\n{"a": 2,}\n', {}, "Line 2 is not JSON"),
        ("a.jsonl", '{"a": {"b": 1}}\n{"a": 2}\n', {}, "Line 2 has a number or string at 'a'"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, name, data, options, message):
    with pytest.raises(HiveError, match=message):
        read(data, name, **options)


@pytest.mark.parametrize("layout", ["{}\n{}\n", "[{},\n{}]"])
def test_json(read, layout):
    first = '{"Id": 1, "zip": "01234", "at": "2024-01-31", "geo": {"Lat N": 1.5}, "tags": [], "none": null, "o": {}}'
    second = '{"Id": 2, "zip": "98101", "tags": ["a"], "big": 123456789012345678901234}'
    assert read(layout.format(first, second), "data.json")[:2] == (
        "id:int zip:string at:date geo:struct<lat_n:double> tags:array<string> none:string o:string big:decimal(38,0)",
        [
            '1\t01234\t2024-01-31\t{"lat_n":1.5}\t[]\tNULL\t{}\tNULL',
            '2\t98101\tNULL\tNULL\t["a"]\tNULL\tNULL\t123456789012345678901234',
        ],
    )


@pytest.mark.parametrize("layout", ["{}\n", "[{}]"])
def test_json_cut_in_an_emoji_reads_as_in_hive(read, layout):
    assert read(layout.format(r'{"a": "\ud83d\ude00 \ud83d."}'), "data.json")[1] == ["😀 ?."]


def test_excel(read):
    day, moment = datetime.date, datetime.datetime
    rows = [
        ["id", "Full Name", "zip", "born", "amount", "active", "seen"],
        [1, "Zoë", "01234", day(1990, 1, 31), 1234.5, True, moment(2024, 1, 2, 3, 4, 5)],
        [2, 'Smith, "B" Jr', 98101, day(1985, 12, 5), -3.75, False, moment(2024, 2, 13, 13, 14)],
        [3, "NA", "00501", None, 0.125, None, moment(2024, 3, 25)],
    ]
    with xlsxwriter.Workbook(data := io.BytesIO(), {"default_date_format": "yyyy-mm-dd hh:mm"}) as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "Exported today")
        sheet = workbook.add_worksheet("Members")
        sheet.write(0, 1, "Our members")
        for number, row in enumerate(rows, 2):
            sheet.write_row(number, 1, row)
        workbook.add_worksheet("Small").write_column(0, 0, ["x", 1.23456789012345e-7])
    columns, lines, notices = read(data.getvalue(), "book.xlsx")
    assert (columns, lines) == (COLUMNS, ROWS)
    assert "only the sheet 'Members'" in notices
    assert read(data.getvalue(), "book.xlsx", sheet="Small")[:2] == ("x:double", ["1.23456789012345E-7"])


def test_excel_keeps_the_zeros_that_a_format_shows(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as workbook:
        workbook.add_worksheet("Cover").write(0, 0, "Exported today")
        sheet = workbook.add_worksheet("It's here")
        sheet.write_row(1, 25, ["zip", "long_zip", "id", "amount", "grouped", "signed"])
        for column, code in enumerate(["00000;@", r"00000\-0000", "[$-409]000", "0.00", r"0\ 000"], 25):
            sheet.write_column(2, column, [501, 123456789], workbook.add_format({"num_format": code}))
        sheet.write_column(2, 30, [7, -5], workbook.add_format({"num_format": "000"}))
    assert read(data.getvalue(), "book.xlsx")[:2] == (
        "zip:string long_zip:string id:int amount:int grouped:int signed:int",
        ["00501\t00000-0501\t501\t501\t501\t7", "123456789\t12345-6789" + "\t123456789" * 3 + "\t-5"],
    )
    with zipfile.ZipFile(data) as book, zipfile.ZipFile(loose := io.BytesIO(), "w") as copy:
        for name in book.namelist():
            copy.writestr(name, b"\n" * (name == "xl/styles.xml") + book.read(name))
    assert "formats cannot be read" in read(loose.getvalue(), "book.xlsx")[2]


@pytest.mark.parametrize("write", [lambda table, file: pl.DataFrame(table).write_parquet(file), pa.orc.write_table])
def test_parquet_and_orc_keep_their_types(read, write):
    columns = {
        "Zip Code": ["01234"],
        "n": pa.array([7], pa.int16()),
        "at": [datetime.datetime(2024, 1, 2, 3, 4, 5)],
        "m": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
        "s": [{"A b": 1.5}],
    }
    write(pa.table(columns), data := io.BytesIO())
    assert read(data.getvalue(), "no_extension", types={"n": "double"})[:2] == (
        "zip_code:string n:double at:timestamp m:map<string,bigint> s:struct<a_b:double>",
        ['01234\t7.0\t2024-01-02 03:04:05\t{"k":1}\t{"a_b":1.5}'],
    )


@pytest.mark.parametrize("storage", ["orc", "parquet", "textfile"])
def test_the_table_can_be_queried_and_is_never_replaced(session, hive, tmp_path, storage):
    (path := tmp_path / "members.csv").write_text(CLEAN, encoding="utf-8")
    import_file(session, str(path), "Members", storage=storage)
    with pytest.raises(HiveError, match="already exists"):
        import_file(session, str(path), "default.members")
    assert hive("SELECT * FROM members") == ROWS


def test_a_text_table_refuses_a_line_break(session, hive, tmp_path):
    (path := tmp_path / "notes.csv").write_text('id,note\n1,"two\nlines"\n')
    with pytest.raises(HiveError, match=r"column note: .* would read back as 'two'"):
        import_file(session, str(path), "notes", storage="textfile")
    assert hive("SHOW TABLES") == []


def test_the_command_previews_without_writing_and_then_imports(session, hive, tmp_path, capfd):
    (path := tmp_path / "members.csv").write_text(CLEAN, encoding="utf-8")
    arguments = ["import", str(path), "--hiveconf", f"hive.metastore.warehouse.dir={session.warehouse.root}"]
    assert run([*arguments, "--preview"]) == 0
    assert capfd.readouterr().out.splitlines()[1:] == ["int\tstring\tstring\tdate\tdouble\tboolean\ttimestamp", *ROWS]
    assert not (tmp_path / "warehouse").exists()
    assert run([*arguments, "--table", "members", "--type", "id=bigint"]) == 0
    assert hive("SELECT sum(id), max(zip) FROM members") == ["6\t98101"]
    assert "orc" in session.warehouse.table("default", "members").storage.serde


@pytest.mark.parametrize("groups", ["Person,,Place", "Person,Person,Place", ",Details,Details"])
def test_two_rows_of_headings_over_text_are_not_taken_for_data(read, groups):
    text = f"{groups}\nfirst,last,city\nAda,King,London\nBo,Berg,Oslo\n"
    with pytest.raises(ImportFailure, match=r"Row 1 has gaps or repeats.*--skip 1"):
        read(text)
    assert read(text, skip=1)[:2] == ("first:string last:string city:string", ["Ada\tKing\tLondon", "Bo\tBerg\tOslo"])
    assert len(read(text, header=True)[1]) == 3


@pytest.mark.parametrize(
    "again", ["first_name,city", "First Name,CITY", "\ufefffirst_name,city", '\ufeff"first_name",city']
)
def test_a_repeated_header_is_skipped(read, again):
    text = f"first_name,city\n{again}\nAda,London\n{again}\nBo,Oslo\n"
    _, rows, notices = read(text)
    assert rows == ["Ada\tLondon", "Bo\tOslo"]
    assert "2 row(s) that repeat the header, from row 2" in notices
    assert len(read(text, skip_after_header=0)[1]) == 4


@pytest.mark.parametrize(
    "text",
    [
        "name,city\nFull name,Home city\nAda,London\nBo,Oslo\n",
        "Person,Contact\nname,email\nAda,ada@example.com\nBo,bo@example.com\n",
        "Person,Place\nname,zip\nAda,01234\nBo,98101\n",
    ],
)
def test_a_second_full_header_row_is_named(read, text):
    with pytest.raises(ImportFailure, match=r"Row 2 looks like more of the header.*--skip-after-header 1"):
        read(text)
    assert [len(read(text, skip_after_header=count)[1]) for count in (0, 1)] == [3, 2]


@pytest.mark.parametrize(
    "rows",
    ["Ada,London\nBo,Oslo\nCy,Rome", "Ada,n/a\nBo,1\nCy,2", "Ada,none yet\nAda,A1\nCy,B2", "A1,City\nB2,x\nC3,y"],
)
def test_an_ordinary_second_row_is_data(read, rows):
    assert len(read(f"name,city\n{rows}\n")[1]) == 3


@pytest.mark.parametrize("text", [",city\nada,London\nbo,Oslo\n", "n,n,city\n1,2,London\n3,4,Oslo\n"])
def test_an_unnamed_index_or_a_repeated_name_over_numbers_is_one_header(read, text):
    assert len(read(text)[1]) == 2


@pytest.mark.parametrize(
    "values", [["2310009E13", "17"], ["1e400", "2"], ["2024-02-01 13:00 AM", "2024-02-01 1:00 PM"]]
)
def test_a_value_that_a_type_would_change_stays_text(read, values):
    assert read("\n".join(["v", *values]))[:2] == ("v:string", values)


def test_a_time_of_day_in_parquet_is_a_number_with_a_note(read):
    pl.DataFrame({"t": [datetime.time(0, 0, 2)]}).write_parquet(buffer := io.BytesIO())
    columns, rows, notices = read(buffer.getvalue(), "data.parquet")
    assert (columns, rows) == ("t:bigint", ["2000000000"])
    assert "counts their ns" in notices
