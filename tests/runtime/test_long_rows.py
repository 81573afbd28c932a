"""Files that decode to far more than their size are sorted, joined and grouped in parts."""

import polars as pl
import pytest

from dagengine.runtime.operators.streams import regrouped
from dagengine.runtime.out_of_core import sorts
from dagengine.runtime.out_of_core.context import SpillContext


@pytest.mark.parametrize("storage", ["ORC", "PARQUET"])
def test_long_keys_are_grouped_chunk_by_chunk(hive, monkeypatch, storage):
    hive(f"""CREATE TABLE t STORED AS {storage} AS SELECT pos % 300 AS i, repeat('x', 10000) AS s
        FROM (SELECT posexplode(split(space(899), ' '))) n;
        SET dagengine.memory.limit=32m; SET dagengine.cache.size=0""")
    apply, chunked = SpillContext.apply_to_chunks, []
    monkeypatch.setattr(SpillContext, "apply_to_chunks", lambda *args: (chunked.append(args[1]), apply(*args))[1])
    grouped = "SELECT s, i, count(*) AS n FROM t GROUP BY s, i"
    assert hive(f"SELECT count(*), min(n), max(n) FROM ({grouped}) g") == ["300\t3\t3"]
    assert chunked


def test_a_chunk_counts_every_repeat_of_a_string(tmp_path):
    pl.DataFrame({"s": ["x" * 10_000, "y" * 10_000] * 500}).write_parquet(tmp_path / "file")
    batches = pl.scan_parquet(tmp_path / "file").collect_batches()
    assert [chunk.height for chunk in regrouped(batches, 1_000_000)] == [100] * 10


def test_a_projection_that_widens_rows_gets_short_batches(session, hive):
    hive("CREATE TABLE t STORED AS PARQUET AS SELECT pos FROM (SELECT posexplode(split(space(19999), ' '))) n")
    items = ", ".join(f"pos + {n}L" for n in range(300))
    hive("SET dagengine.memory.limit=300m")
    batches = list(session.execute(f"SELECT {items} FROM t WHERE pos > 0").batches)
    assert max(batch.estimated_size() for batch in batches) < 16 << 20
    assert pl.concat(batches).to_series(299).to_list() == list(range(300, 20299))


def test_a_large_group_of_short_columns_is_cut_without_arrow(hive, monkeypatch):
    hive("""CREATE TABLE t STORED AS PARQUET AS SELECT pos, concat('s', pos) AS s
        FROM (SELECT posexplode(split(space(999), ' '))) n""")
    monkeypatch.setattr("formats.parquet.is_too_large", lambda *_: True)
    monkeypatch.setattr("formats.parquet.fetching.is_too_large", lambda *_: True)
    monkeypatch.delattr("formats.parquet.fetching._decode_with_arrow")
    assert hive("SELECT * FROM t") == [f"{n}\ts{n}" for n in range(1000)]


def test_a_sort_samples_few_long_keys(hive, monkeypatch):
    hive("""CREATE TABLE t STORED AS ORC AS SELECT pos, repeat(CAST(pos % 7 AS STRING), 10000) AS s
        FROM (SELECT posexplode(split(space(899), ' '))) n; SET dagengine.memory.limit=32m""")
    sampled = []
    monkeypatch.setattr(sorts, "compacted", lambda rows: (sampled.append(rows.height), rows)[1])
    found = [int(line.partition("\t")[0]) for line in hive("SELECT pos, s FROM t ORDER BY s, pos")]
    assert found == sorted(range(900), key=lambda n: (n % 7, n))
    assert 0 < sum(sampled) < 300
