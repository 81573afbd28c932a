"""An expression on a cached string must not do costly or visible work for rows that the query drops."""

import polars as pl
import pytest

from planner.rules.narrow_columns import dictionaries


@pytest.fixture
def evaluated(hive, monkeypatch):
    """The dictionary entries on which expressions have run."""
    hive("SET dagengine.cache.after.reads=0")
    seen, lower_all = [], dictionaries.lower_all

    def recording(frame, exprs):
        seen.extend(frame.collect().to_series())
        return lower_all(frame, exprs)

    monkeypatch.setattr(dictionaries, "lower_all", recording)
    return seen


@pytest.fixture
def sizes(hive):
    hive("""CREATE TABLE t (kind STRING, v STRING); CREATE TABLE kinds AS SELECT 'width' AS kind;
        INSERT INTO t VALUES ('width', '3'), ('width', '1'), ('id', '2000000000'), ('id', '1999999999')""")


QUERIES = [
    "SELECT max({}) FROM t WHERE kind = 'width'",
    "SELECT max(IF(kind = 'width', {}, NULL)) FROM t",
    "SELECT max(CASE WHEN kind = 'id' THEN NULL ELSE {} END) FROM t",
    "SELECT max(IF(length(v) < 3, {}, NULL)) FROM t",
    "SELECT max({}) FROM t JOIN kinds ON t.kind = kinds.kind",
    "SELECT '***' FROM t WHERE kind = 'width' AND {} = '***'",
    "SELECT DISTINCT '***' FROM t WHERE kind = 'id' OR {} = '***'",
]


@pytest.mark.parametrize("query", QUERIES)
def test_a_user_function_sees_no_dropped_row(hive, sizes, tmp_path, query):
    (path := tmp_path / "stars.py").write_text(
        f"def stars(n: str) -> str:\n    open({str(log := tmp_path / 'seen')!r}, 'a').write(n + ' ')\n"
        "    return '*' * min(int(n), 9)\n"
    )
    hive(f"ADD FILE {path}; CREATE TEMPORARY FUNCTION stars AS 'stars.stars'; SET dagengine.cache.after.reads=0")
    assert hive(query.format("stars(v)")) == ["***"]
    assert set(log.read_text().split()) == {"1", "3"}


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("stars", ["repeat('*', CAST(v AS INT))", "lpad('*', CAST(v AS INT), '*')"])
def test_no_string_is_built_for_a_dropped_row(hive, sizes, monkeypatch, query, stars):
    def at_most_nine(values):
        assert (values.max() or 0) < 10
        return values

    clip = pl.Expr.clip  # both functions clip their size
    monkeypatch.setattr(pl.Expr, "clip", lambda size, *bounds: clip(size.map_batches(at_most_nine, pl.Int32), *bounds))
    hive("SET dagengine.cache.after.reads=0")
    assert hive(query.format(stars)) == ["***"]


@pytest.fixture
def documents(hive):
    hive("""CREATE TABLE d AS SELECT id, concat('<a>', id, '</a>') AS doc, concat('k', nullif(id % 10, 9)) AS k
        FROM (SELECT posexplode(split(space(9999), ' ')) AS (id, x)) s""")


@pytest.mark.parametrize(
    ("expr", "value"), [("xpath_int(doc, 'a')", "5"), ("reverse(doc)", ">a/<5>a<"), ("upper(doc)", "<A>5</A>")]
)
def test_one_row_does_not_pay_for_a_large_dictionary(hive, documents, evaluated, expr, value):
    assert hive(f"SELECT max({expr}) FROM d WHERE id = 5") == [value]
    assert not evaluated


def test_a_costly_function_runs_once_for_each_entry_in_use(hive, documents, evaluated):
    rows = hive("SELECT reverse(k) AS r, count(*) FROM d WHERE id % 10 > 6 GROUP BY reverse(k) ORDER BY r")
    assert rows == ["NULL\t1000", "7k\t1000", "8k\t1000"]
    assert set(evaluated) == {"k7", "k8", None} and len(evaluated) < 300


def test_a_guard_keeps_calls_that_share_their_work(hive, sizes):
    assert hive("SELECT max(concat(get_json_object(v, '$.a'), space(length(v)))) FROM t") == ["NULL"]
