import pytest

from formats.errors import FileError, HiveError


def test_store_writes_hadoops_names_and_pigs_text(pig, folder):
    pig.execute("STORE N INTO 'out' USING PigStorage('|');")
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["_SUCCESS", "part-m-00000"]
    assert pig.execute("cat out") == ["a|(1,x)|{(1,p),(3,q),(2,p)}|[k#1,j#two]", "b|(,y)|{}|[]", "c|||[k#(4,5)]"]


def test_an_existing_directory_stops_every_store_of_the_dag(pig, folder):
    (folder / "taken").mkdir()
    with pytest.raises(FileError, match=r"Line 1: In P, T: Output directory .*taken already exists"):
        pig.execute("STORE P INTO 'new'; STORE T INTO 'taken';")
    assert not (folder / "new").exists()
    assert pig.execute("rmf taken\nSTORE T INTO 'taken';\nfs -cat taken/part*")[-1] == "blue\tLima"


def test_a_failed_store_leaves_nothing(pig, folder):
    with pytest.raises(HiveError, match="Assertion violated: too few"):
        pig.execute("ASSERT P BY score > 5, 'too few'; STORE T INTO 'a'; STORE P INTO 'b';")
    assert not (folder / "a").exists() and not (folder / "b").exists()


@pytest.mark.parametrize(
    ("storer", "loader"),
    [
        ("JsonStorage()", "JsonLoader()"),
        ("OrcStorage()", "OrcStorage()"),
        ("PigStorage('|', '-schema')", "PigStorage('|')"),
    ],
)
def test_a_schema_and_its_rows_come_back(pig, storer, loader):
    pig.execute("S = FOREACH N GENERATE *, ToDate('2024-05-06T07:08:09.010Z') AS Seen, 1.5F AS f, true AS ok;")
    rows = pig.execute("DUMP S")
    check = "X = FOREACH B GENERATE Seen, b.n, m#'k'; DUMP B;"
    assert pig.execute(f"STORE S INTO 'out' USING {storer}; B = LOAD 'out' USING {loader}; {check}") == rows
    assert pig.execute(f"B = LOAD 'out' USING {loader}; {check}") == rows


def test_a_store_waits_for_the_one_whose_files_it_reads(pig):
    script = "STORE T INTO 'a'; A = LOAD 'a/part-*'; C = FOREACH A GENERATE $1; STORE C INTO 'c'; cat c"
    assert pig.execute(script) == ["Oslo", "Rome", "Nowhere", "Lima"]


def test_json_with_a_stated_schema(pig, folder):
    (folder / "j").write_text('{"Name":"a","tags":[{"t":"x"}],"n":1}\n{"Name":null}\n')
    assert pig.execute("J = LOAD 'j' USING JsonLoader('Name:chararray, tags:{(t:chararray)}, n:long'); DUMP J") == [
        "(a,{(x)},1)",
        "(,,)",
    ]


def test_files_are_looked_for_when_they_are_read(pig, folder):
    pig.execute("L = LOAD 'late*,story' USING TextLoader() AS (line:chararray); L = FILTER L BY SIZE(line) < 4;")
    with pytest.raises(FileError, match="Input path does not exist: late"):
        pig.execute("DUMP L")
    (folder / "late1").write_text("a\tb\n")
    assert pig.execute("DUMP L") == ["(a\tb)", "()"]


def test_tables(pig, hive):
    hive("""
        CREATE TABLE s (n TINYINT, d DATE, price DECIMAL(5,2), tags ARRAY<STRING>, place STRUCT<x:INT,y:STRING>)
            PARTITIONED BY (shop STRING) STORED AS ORC;
        INSERT INTO s PARTITION (shop='a') SELECT 1, '2024-02-03', 4.5, array('p', 'q'), named_struct('x', 7, 'y', 'z');
    """)
    assert pig.execute("S = LOAD 'default.s' USING org.apache.hive.hcatalog.pig.HCatLoader(); DUMP S") == [
        "(1,2024-02-03T00:00:00.000Z,4.50,{(p),(q)},(7,z),a)"
    ]
    pig.execute("""
        X = FOREACH S GENERATE place, tags, n + 1 AS n, d, price; STORE X INTO 's' USING HCatStorer('shop=b');
        Y = FOREACH (FILTER S BY shop == 'b') GENERATE 'c' AS shop, n; STORE Y INTO 's' USING HCatStorer();
    """)
    assert hive("SELECT * FROM s WHERE shop > 'a' ORDER BY shop") == [
        '2\t2024-02-03\t4.50\t["p","q"]\t{"x":7,"y":"z"}\tb',
        "2\tNULL\tNULL\tNULL\tNULL\tc",
    ]
    hive("ALTER TABLE s ADD COLUMNS (extra INT)")
    with pytest.raises(HiveError, match="has changed since it was loaded"):
        pig.execute("DUMP S")


def test_a_shipped_command_with_its_own_delimiters(pig, folder):
    (folder / "bin").mkdir()
    (folder / "bin" / "swap.sh").write_text("awk -F, '{ print $2 \";\" $1 }'\n")
    script = """
        DEFINE swap `sh swap.sh` INPUT(stdin USING PigStreaming(',')) OUTPUT(stdout USING PigStreaming(';'))
            SHIP('bin/swap.sh');
        X = STREAM (FILTER T BY city == 'Rome') THROUGH swap; DUMP X;
    """
    assert pig.execute(script) == ["(Rome,green)"]
