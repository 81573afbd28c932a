import pytest

from formats.errors import HiveError
from formats.values.charsets import codec_of

SERDE = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.{}' WITH SERDEPROPERTIES ('serialization.encoding'='{}')"


@pytest.mark.parametrize("name", ["idna", "punycode", "unicode_escape", "undefined", "base64", "rot13", "nothing"])
def test_what_is_no_character_set_is_named(hive, name):
    for statement in (
        f"CREATE TABLE t (v STRING) {SERDE.format('lazy.LazySimpleSerDe', name)}",
        f"CREATE TABLE t (v STRING) {SERDE.format('OpenCSVSerde', name)}",
        f"SELECT encode('é', '{name}')",
        f"SELECT decode(unhex('61'), '{name}')",
        f"SELECT _{name} 0x61",
    ):
        with pytest.raises(HiveError, match=f"{name}.*character set|character set.*{name}"):
            hive(statement)


def test_a_table_with_such_a_name_can_be_mended(hive):
    hive("CREATE TABLE t AS SELECT 'a' AS v; ALTER TABLE t SET SERDEPROPERTIES ('serialization.encoding'='idna')")
    with pytest.raises(HiveError, match=r"Unknown serialization\.encoding 'idna'"):
        hive("SELECT * FROM t")
    assert hive("DESCRIBE t")
    assert hive("ALTER TABLE t SET SERDEPROPERTIES ('serialization.encoding'='UTF8'); SELECT * FROM t") == ["a"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("windows-31j", "cp932"),
        ("x-windows-949", "cp949"),
        ("windows-874", "cp874"),
        ("IBM-37", "cp037"),
        ("IBM01140", "cp1140"),
        ("8859_1", "iso8859-1"),
        ("x-MacRoman", "mac-roman"),
        ("X-UTF-16LE", "utf-16-le"),
    ],
)
def test_java_names(name, codec):
    assert codec_of(name) == codec


@pytest.mark.parametrize("stored_as", ["TEXTFILE", "SEQUENCEFILE"])
@pytest.mark.parametrize(("name", "stored"), [("8859_1", b"a\xe9z"), ("UTF-16", b"\xfe\xff\0a\0\xe9\0z")])
def test_files_hold_the_declared_character_set(hive, tmp_path, stored_as, name, stored):
    serde = SERDE.format("lazy.LazySimpleSerDe", name)
    hive(f"CREATE TABLE t (v STRING) {serde} STORED AS {stored_as} LOCATION '{tmp_path}/t'")
    assert hive("INSERT INTO t VALUES ('aéz'); SELECT * FROM t") == ["aéz"]
    assert stored in (tmp_path / "t/000000_0").read_bytes()
