"""The paths that large batches of usual values take, against the general ones, on values made to be nearly usual."""

import random
import re
from datetime import datetime, timedelta

import polars as pl
import pytest

from formats.types import STRING
from formats.values.java_dates import parsing
from formats.values.java_dates.pattern import split_pattern
from formats.values.java_dates.printing import format_millis
from formats.values.java_regex import translate
from planner.functions.hashing import kernels
from planner.functions.hashing.codes import Hasher
from planner.functions.text import json, regexes, urls
from planner.functions.text.json_paths import follow, parse_path
from planner.functions.text.json_shapes import shape_of
from planner.functions.text.words import soundex

PATHS = ["$", "$.a", "$.b", "$.a.b", "$.c.a", "$.a[0]", "$.b[1].a", "$.a.b[1]", "$[0]", "$.a[*].b"]
USUAL = ['"x"', '""', '"null"', '"#1"', '" é, ]"', "1", "-20", "0.5", "true", "null", "[]", "[1,2]", '["p","q"]']
ODD = [
    '"\\""',
    '"\\u00e9"',
    '"\\u00"',
    '"\t"',
    '"\n"',
    '"a","a":"b"',
    "1.50",
    "1e3",
    "-0",
    "01",
    "",
    '["\\""]',
    "[1, null]",
]


def skeleton(rng, depth):
    kind = rng.random() if depth else 1
    comma, colon = rng.choice([(",", ":"), (", ", ": ")])
    if kind < 0.55:
        keys = rng.choices(["a", "b", "c", "#1"], k=rng.randint(0, 3))
        return "{" + comma.join(f'"{key}"{colon}{skeleton(rng, depth - 1)}' for key in keys) + "}"
    return "[" + comma.join(skeleton(rng, depth - 1) for _ in range(rng.randint(0, 3))) + "]" if kind < 0.7 else "@"


def alike(rng, count):
    """Documents of one skeleton, whose values mostly stay the same."""
    first, *rest = ('{"a":' + skeleton(rng, 2) + ',"b":' + skeleton(rng, 2) + "}").split("@")
    values = [rng.choice(USUAL if rng.random() < 0.95 else ODD) for _ in rest]
    return [
        first + "".join((v if rng.random() < 0.8 else rng.choice(USUAL + ODD)) + text for v, text in zip(values, rest))  # noqa: B905
        for _ in range(count)
    ]


def mutated(rng, text, characters):
    place = rng.randrange(len(text) + 1)
    return text[:place] + rng.choice([*characters, ""]) + text[place + rng.randint(0, 1) :]


def test_a_shape_reads_what_the_parser_does():
    rng, compared = random.Random(1), 0
    for _ in range(300):
        documents = alike(rng, 40)
        documents += [mutated(rng, document, '"\\,:[]{} 1') for document in documents[:15]]
        paths = [parse_path(path) for path in rng.sample(PATHS[: rng.choice([5, 10])], rng.randint(1, 2))]
        if shape := shape_of(rng.choice(documents), paths):
            fitting = pl.Series(documents).filter(pl.Series(documents).str.contains(shape.pattern))
            for path, found in shape.read(fitting).items() if len(fitting) else ():
                assert found.to_list() == [follow(document, path) for document in fitting], (path, fitting[0])
                compared += found.count()
    assert compared > 1500


def test_documents_of_several_shapes_keep_their_rows(monkeypatch):
    monkeypatch.setattr("planner.functions.text.json_shapes._BLOCK_BYTES", 20_000)
    rng = random.Random(2)
    documents = [*alike(rng, 2500), *['{"a":{"b":7},"b":["x",2]}'] * 2500, *alike(rng, 2500), None, "", "{"]
    rng.shuffle(documents)
    found = pl.select(json._at_paths(pl.lit(pl.Series(documents)), [(path,) for path in PATHS])).to_series()
    for path, values in zip(PATHS, found.struct.unnest(), strict=True):
        assert values.to_list() == [follow(document or "", parse_path(path)) for document in documents]


@pytest.mark.parametrize("usual", [0, 1])
def test_a_batch_may_have_hardly_any_usual_url(usual):
    texts = pl.Series(["ftp://a/b?k=1"] * 1000 + ["http://a/b?k=1"] * usual)
    found = pl.select(urls._parts(pl.lit(texts), [("HOST",), ("PATH",), ("QUERY", "k"), ("REF",)])).to_series()
    assert found.struct.unnest().rows() == [("a", "/b", "1", None)] * len(texts)


def test_usual_urls_are_cut_as_the_general_way_does():
    rng = random.Random(3)
    samples = ["http://a.org", "https://a.org:80/p/q?k=1&kk=2&k=3#r?k=4", "http://a?kk=&k=#", "https://a.b/&k=1?x#"]
    samples += ["http://a/é ?x=http://b/?k=é&k=2#é#", "http://a:1#k=1/?"]
    marks = "/?#&=:@ é[\n\x00"
    odd = (mutated(rng, mutated(rng, rng.choice(samples), marks), marks) for _ in range(6000))
    texts = pl.Series("url", [None, "", *samples, *odd])
    calls = [(part,) for part in [*urls._PARTS, "USERINFO", "host"]] + [("QUERY", "k"), ("QUERY", "kk"), ("HOST", "k")]
    found = texts.to_frame().select(urls._parts(pl.col("url"), calls)).to_series().struct.unnest()
    for call, values in zip(calls, found, strict=True):
        assert values.to_list() == texts.to_frame().with_columns(x=urls._part(pl.col("url"), *call))["x"].to_list(), (
            call
        )


@pytest.mark.parametrize(
    ("pattern", "spelling"),
    [
        ("dd/MMM/yyyy:HH:mm:ss Z", "%d/%b/%Y:%H:%M:%S -0330"),
        ("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "%Y-%m-%dT%H:%M:%S.120+05:45"),
        ("M/d/yyyy h:mm:ss a", "%-m/%-d/%Y %-I:%M:%S %p"),
        ("EEE, d MMMM yyyy H:mm", "%a, %-d %B %Y %-H:%M"),
        ("yyyyMMddhhmma", "%Y%m%d%I%M%p"),
    ],
)
def test_usual_times_are_parsed_as_the_general_way_does(pattern, spelling):
    rng = random.Random(pattern)
    usual = [(datetime(1990, 1, 1) + timedelta(seconds=rng.randrange(10**9))).strftime(spelling) for _ in range(300)]
    written = [*usual, None, *(mutated(rng, text, "0369 -+aZ") for text in usual * 8)]
    texts = pl.lit(pl.Series([text for text in written for _ in range(rng.randint(1, 3))]))
    parts = split_pattern(pattern)
    assert pl.select(parsing._strptime(texts, parts, False)).to_series()[:300].null_count() == 0
    found, general = pl.select(a=parsing.parse_millis(texts, pattern), b=parsing._parse(texts, parts, False))
    assert found.to_list() == general.to_list()


@pytest.mark.parametrize(("pattern", "spelling"), [("yyyy-MM-dd", "%Y-%m-%d"), ("d h a", "%-d %-I %p"), ("mm", "%M")])
def test_moments_close_together_are_each_formatted(pattern, spelling):
    seconds = range(-90_000, 90_000, 17)
    millis = pl.Series([*(second * 1000 for second in seconds), None])
    expected = [(datetime(1970, 1, 1) + timedelta(seconds=second)).strftime(spelling) for second in seconds]
    assert pl.select(format_millis(pl.lit(millis), pattern)).to_series().to_list() == [*expected, None]


def test_a_group_between_plain_texts_is_cut_as_a_capture_takes_it():
    rng, cut = random.Random(5), 0
    texts = [None, *("".join(rng.choices("abé() \n", k=rng.randint(0, 7))) for _ in range(150))]
    around = ["", "", "a", "é", "b ", r"\(", r"\)", "^", "$", "a?", "[)]", "(?:b)", "|", "(?i)", r"\b"]
    bodies = ["", "a", "[ab]+", ".*", ".*?", "a|ab", "(?:é|b)*", r"[(]\w", "a?", "b$", ".*a|.*b"]
    for _ in range(300):
        pattern = f"{rng.choice(around)}({rng.choice(bodies)}){rng.choice([*around, '?'])}"
        cut += translate(pattern).around_group is not None
        found = pl.select(regexes.regexp_extract(pl.lit(pl.Series(texts)), pattern, 1)).to_series()
        assert found.to_list() == [None if text is None else regexes._extract(text, pattern, 1) for text in texts]
    assert cut > 80


def test_soundex_of_many_words():
    def plain(word):
        letters = "".join(filter(str.isalpha, word)).upper()
        if not letters or not letters.isascii():
            return None if letters else ""
        heard = letters[0] + re.sub("[HW]", "", letters[1:])
        sounds = "".join("01230120022455012623010202"[ord(letter) - ord("A")] for letter in heard)
        return letters[0] + (re.sub(r"(.)\1+", r"\1", sounds)[1:].replace("0", "") + "000")[:3]

    rng = random.Random(4)
    words = ["".join(rng.choices("AaHhwbPcsdlmR -1é€", k=rng.randint(0, 7))) for _ in range(3000)]
    assert pl.select(soundex(pl.lit(pl.Series([*words, None])))).to_series().to_list() == [*map(plain, words), None]


def test_murmur_of_text_takes_its_last_bytes_as_signed():
    texts = pl.Series(["plain", "é", "abcé", "éabc", ""])
    expected = kernels.murmur(kernels.slices_of(texts.cast(pl.Binary)))
    assert Hasher(murmur=True, zone="UTC").codes(texts, STRING).tolist() == expected.tolist()


def test_paths_into_one_document_share_its_reading(hive, monkeypatch):
    readings, read = [], json._read
    monkeypatch.setattr(json, "_read", lambda documents, paths: readings.append(len(paths)) or read(documents, paths))
    query = """
        SELECT a, get_json_object(j, '$.c.d') FROM (SELECT explode(array('{"a": 1, "b": 2, "c": {"d": 3}}')) AS j) t
        LATERAL VIEW json_tuple(j, 'a', 'b') fields AS a, b
    """
    assert hive(query) == ["1\t3"]
    assert readings == [2]


def test_several_distinct_aggregates_of_large_groups(hive):
    query = """
        SELECT nullif(n % 3, 2) AS k, count(DISTINCT n % 30), count(DISTINCT nullif(string(n % 4), '0')),
            sum(DISTINCT n % 6), count(DISTINCT n % 2, n % 5), count(*)
        FROM (SELECT posexplode(split(space(299), ' ')) AS (n, blank)) t GROUP BY nullif(n % 3, 2) ORDER BY k
    """
    assert hive(query) == ["NULL\t10\t3\t7\t10\t100", "0\t10\t3\t3\t10\t100", "1\t10\t3\t5\t10\t100"]
