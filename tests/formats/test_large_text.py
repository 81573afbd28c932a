"""A large text file is parsed after it is split, by other code than a small one. Both must read the same values."""

import random

import pytest

from formats import text
from formats.layout import list_files
from formats.read import read_statistics
from formats.registry import TEXT
from formats.scanning.streaming import stream
from formats.table import Partition, Table
from formats.types import DATE, INT, Field

FIELDS = {
    "INT": ["1", "-7", "+3", " 4", "1.9", "1e2", "2147483648"],
    "DOUBLE": ["1.5", "-0.0", " 2 ", "1e400", "NaN", "inf", "3d"],
    "DECIMAL(5,2)": ["1.005", "-1.005", "2.675", "999.99", "999.994", "999.995", "1e2", ".5", " 1", "NaN", "0.004999"],
    "DECIMAL(38,2)": ["12.34", "99999999999999.99", "123456789012345678.91", "-0.015", "1e40"],
    "DATE": ["2020-02-29", "2021-02-29", "2020-1-2", "2020- 1-02", "0001-01-01", "2020-01-02 x"],
    "TIMESTAMP": ["2020-01-02 03:04:05", "2020-01-02 03:04:05.123456789", "2020-01-02"],
    "BOOLEAN": ["true", "FALSE", "1"],
    "BINARY": ["YQ==", "a b!"],
    "STRING": ["text"],
}


@pytest.mark.parametrize("condition", ["true", "c0 > 0 AND c4 > DATE '2020-02-01'", "c2 = 1.01"])
def test_a_large_file_reads_as_its_parts_do(hive, tmp_path, condition):
    rng = random.Random(1)
    rows = [[rng.choice([*texts, "", "\\N", "x"]) for texts in FIELDS.values()] for _ in range(300)]
    text = "".join("|".join(row[: rng.choice([9, 9, 9, 3])]) + "\n" for row in rows)
    names = ", ".join(f"c{place}" for place in range(len(FIELDS)))
    columns = ", ".join(f"c{place} {kind}" for place, kind in enumerate(FIELDS))
    answers = []
    for name, copies in (("small", 1), ("large", (1 << 20) // len(text) + 1)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "rows").write_text(text * copies)
        row_format = "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'"
        hive(f"CREATE EXTERNAL TABLE {name} ({columns}) {row_format} LOCATION '{tmp_path / name}'")
        answers.append(hive(f"SELECT {names}, count(*) DIV {copies} FROM {name} WHERE {condition} GROUP BY {names}"))
    assert answers[0]
    assert sorted(answers[0]) == sorted(answers[1])


def test_decimals_read_through_doubles_are_exact(hive, tmp_path):
    rng = random.Random(2)
    units = [rng.randrange(-(10 ** rng.randint(1, 14)), 10 ** rng.randint(1, 14)) for _ in range(2000)]
    texts = [f"{'-' * (each < 0)}{abs(each) // 10**4}.{abs(each) % 10**4:04}" for each in units]
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "rows").write_text("\n".join(texts))
    hive(f"CREATE EXTERNAL TABLE t (m DECIMAL(20,4)) LOCATION '{tmp_path / 't'}'")
    assert hive("SELECT m FROM t") == texts


@pytest.mark.parametrize(("ending", "lines"), [(b"", 0), (b"\n\n", 2), (b"last", 1), (b"a\rb\r\n", 2), (b"\xff\n", 1)])
def test_the_lines_of_a_large_file_are_counted(hive, tmp_path, ending, lines):
    (tmp_path / "t").mkdir()
    (tmp_path / "t" / "rows").write_bytes((b"a" * 999 + b"\n") * 17_000 + ending)
    hive(f"CREATE EXTERNAL TABLE t (s STRING) LOCATION '{tmp_path / 't'}'")
    assert hive("SELECT count(*) FROM t") == [str(17_000 + lines)]


def test_a_large_file_is_sampled_at_both_ends(tmp_path):
    (tmp_path / "rows").write_text("".join(f"{row}\x01{row * 7919 % 20_000}\x01x\n" for row in range(100_000)))
    columns = (Field("rising", INT), Field("scattered", INT), Field("bad", DATE))
    table = Table("default", "t", columns, location=str(tmp_path), storage=TEXT)
    partition = Partition((), table.location, columns, TEXT)
    found = read_statistics(table, partition, list_files(table.location), [each.name for each in columns]).columns
    assert (found["rising"].seen, found["rising"].low, found["bad"].seen) == ((0, 99_999), None, None)
    assert found["scattered"].distinct == pytest.approx(20_000, rel=0.01)


def test_only_a_lone_piece_is_decoded_before_its_rows_are_asked_for(hive, monkeypatch):
    decoded_at_once = []
    monkeypatch.setattr(
        text, "stream", lambda request, reader, at_once: decoded_at_once.append(at_once) or stream(request, reader)
    )
    hive("""SET dagengine.cache.size=0; CREATE TABLE t (n INT) PARTITIONED BY (p INT);
        INSERT INTO t PARTITION (p=1) VALUES (1); INSERT INTO t PARTITION (p=2) VALUES (2);
        ALTER TABLE t PARTITION (p=2) SET SERDEPROPERTIES ('field.delim'=',')""")
    for query, answer, expected in [
        ("SELECT sum(n) FROM t WHERE p = 1", "1", [True]),
        ("SELECT sum(n) FROM t", "3", [False, False]),
        ("SELECT n FROM t WHERE p = 1", "1", [False]),
    ]:
        decoded_at_once.clear()
        assert (hive(query), decoded_at_once) == ([answer], expected)
