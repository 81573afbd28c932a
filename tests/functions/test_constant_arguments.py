"""A string or date function gives the same answer whichever of its arguments are constants."""

from itertools import product

import pytest

TYPES = {"s": "STRING", "i": "INT", "d": "DOUBLE"}
# An expression, the types of its arguments, and rows for them.
CASES = [
    ("substr({}, {}, {})", "sii", [("'añbc'", -9, 7), ("'añbc'", 2, 2), ("'xy'", -1, -1), ("'xy'", 0, "NULL")]),
    ("instr({}, {})", "ss", [("'añb'", "'b'"), ("'abc'", "'c'"), ("'añ'", "''"), ("'a'", "NULL")]),
    ("locate({}, {}, {})", "ssi", [("'b'", "'bñb'", 2), ("''", "'abc'", 3), ("'c'", "'abc'", "NULL")]),
    ("find_in_set({}, {})", "ss", [("'b'", "'ñ,b'"), ("''", "'a,,'"), ("NULL", "'a'")]),
    ("replace({}, {}, {})", "sss", [("'a.a'", "'.'", "'$0'"), ("'ab'", "''", "'-'"), ("'ab'", "'a'", "NULL")]),
    ("substring_index({}, {}, {})", "ssi", [("'a.b.c'", "'.'", 2), ("'x--y'", "'--'", -1), ("'a'", "NULL", 0)]),
    ("translate({}, {}, {})", "sss", [("'abc'", "'ab'", "'b'"), ("'abc'", "''", "''"), ("'a'", "'a'", "NULL")]),
    ("lpad({}, {}, {})", "sis", [("'ñ'", 4, "'xy'"), ("'abc'", 2, "'0'"), ("'a'", 3, "''"), ("NULL", 1, "'0'")]),
    ("repeat({}, {})", "si", [("'ab'", 2), ("'x'", -1), ("NULL", 1), ("'x'", "NULL")]),
    (
        "concat_ws({}, array({}, 'k'), {})",
        "sss",
        [("'-'", "'a'", "NULL"), ("''", "NULL", "'b'"), ("NULL", "'a'", "'b'")],
    ),
    ("{} LIKE {}", "ss", [("'abc'", "'a%'"), ("'abc'", "'%c'"), ("'b'", "'%b%'"), ("'a-c'", "'%_c'"), ("'a'", "NULL")]),
    ("{} RLIKE {}", "ss", [("'ab\\n'", "'b$'"), ("'ab'", "''"), ("'aa'", "'(a)\\\\1'")]),
    (
        "regexp_extract({}, {}, {})",
        "ssi",
        [("'a1'", "'(b)?(1)'", 1), ("'b1'", "'(z)(1)'", 0), ("'a'", "'(a)'", "NULL")],
    ),
    ("regexp_replace({}, {}, {})", "sss", [("'aba'", "'a'", "'<$0>'"), ("'ab'", "'b*'", "'\\\\$'")]),
    ("split({}, {})", "ss", [("'a,b,'", "','"), ("''", "''"), ("'a1'", "'[0-9]'"), ("NULL", "''")]),
    (
        "str_to_map({}, {}, {})",
        "sss",
        [("'a:1,b'", "','", "':'"), ("'a=1,a=2,'", "NULL", "'='"), ("NULL", "','", "':'")],
    ),
    ("printf({}, {})", "sd", [("'%.1f'", 0.25), ("'[%8s]'", "NULL"), ("NULL", 1), ("'none'", 1)]),
    ("format_number({}, {})", "di", [(1234.5, 0), (-0.125, 2), ("NULL", 1), (1, "NULL")]),
    ("parse_url({}, {}, {})", "sss", [("'http://h?a=1'", "'QUERY'", "'a'"), ("'x'", "'HOST'", "'b'")]),
    ("hex(aes_encrypt({}, {}))", "ss", [("''", "'0123456789abcdef'"), ("'a'", "'short'"), ("NULL", "NULL")]),
    ("xpath_string({}, {})", "ss", [("'<a>x</a>'", "'a'"), ("'<a/>'", "'count(a)'"), ("''", "NULL")]),
    ("levenshtein({}, {})", "ss", [("'abc'", "'b'"), ("''", "NULL")]),
    ("add_months({}, {})", "si", [("'2020-01-31'", 1), ("'1500-02-20'", -12), ("'x'", "NULL")]),
    ("months_between({}, {})", "ss", [("'2020-01-31'", "'2019-02-28'"), ("'2020-01-15 06:00:00'", "NULL")]),
    ("trunc({}, {})", "ss", [("'2020-05-31'", "'Q'"), ("'2020-05-31'", "'x'"), ("NULL", "'MM'")]),
    ("unix_timestamp({}, {})", "ss", [("'20200102'", "'yyyyMMdd'"), ("'2020-1-2'", "'yyyy-MM-dd'"), ("'1'", "NULL")]),
    (
        "to_utc_timestamp({}, {})",
        "ss",
        [("'2021-03-14 02:30:00'", "'PST'"), ("'x'", "'GMT+1'"), ("'2020-01-01'", "NULL")],
    ),
]


@pytest.mark.parametrize(("template", "kinds", "rows"), CASES, ids=[case[0] for case in CASES])
def test_constants_and_columns_agree(hive, template, kinds, rows):
    def constant(row, place):
        return f"CAST({row[place]} AS {TYPES[kinds[place]]})"

    places = range(len(kinds))
    hive(f"CREATE TABLE t ({', '.join(f'c{place} {TYPES[kinds[place]]}' for place in places)}) STORED AS PARQUET")
    hive(f"INSERT INTO t VALUES {', '.join('(' + ', '.join(map(str, row)) + ')' for row in rows)}")
    from_columns = hive(f"SELECT {template.format(*[f'c{place}' for place in places])} FROM t")
    for number, row in enumerate(rows):
        mixes = product(*[(f"c{place}", constant(row, place)) for place in places])
        answers = hive(f"SELECT {', '.join(template.format(*mix) for mix in mixes)} FROM t")[number].split("\t")
        assert answers == [from_columns[number]] * len(answers), row
