"""TPC-H and TPC-DS as scripts. Later runs change the standard's literals."""

import re

from bench.jobs.job import RUNS, Job, Statement, parquet_table
from bench.workloads import Workload, in_hiveql

_SCALE_FACTORS = {"tpch": 2, "tpcds": 1}  # at scale 1
_YEARS = {"tpch": range(1992, 1999), "tpcds": range(1998, 2003)}  # that have sales
_DOMAINS = (
    ("AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"),
    ("BRAZIL", "CANADA", "FRANCE", "GERMANY", "SAUDI ARABIA", "JAPAN", "KENYA"),
    ("AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"),
    ("Brand#12", "Brand#23", "Brand#34", "Brand#45", "Brand#51"),
    ("%green%", "%blue%", "%ivory%", "%lemon%"),
    ("%special%requests%", "%pending%deposits%", "%unusual%accounts%", "%express%packages%"),
    ("13", "14", "15", "16"),
    ("reason 28", "reason 29", "reason 31", "reason 32"),
    ("peach", "pale", "powder", "khaki"),
    ("Edgewood", "Fairview", "Midway", "Oakland"),
)
_YEAR = re.compile(r"(?<![\w.])(199\d|200\d)(?![\d.])")
_MONTH_NUMBER = re.compile(r"\b1[12]\d\d\b")
_BOUND = re.compile(r"((?:[=<>]|BETWEEN|AND)\s*)(\d\d+)\b(?!\.)", re.IGNORECASE)


def with_other_literals(sql: str, years: range, run: int) -> str:
    """Move years, months and names. In a query with none of them, move the numbers that it compares with."""
    named = [int(year) for year in _YEAR.findall(sql) if int(year) in years]
    shifts = [by for by in (0, -1, 1, -2, 2, -3, 3) if all(year + by in years for year in named)]
    shift = shifts[run % len(shifts)]
    changed = _YEAR.sub(lambda year: str(int(year[0]) + shift * (int(year[0]) in years)), sql)
    changed = changed.replace("-02-29", "-02-28") if shift else changed
    if "d_month_seq" in sql:
        changed = _MONTH_NUMBER.sub(lambda month: str(int(month[0]) + run), changed)
    others = {f"'{name}'": f"'{names[(n + run) % len(names)]}'" for names in _DOMAINS for n, name in enumerate(names)}
    changed = re.sub(r"'[^']*'", lambda text: others.get(text[0], text[0]), changed)
    if changed == sql and not named:
        return _BOUND.sub(lambda m: f"{m[1]}{int(m[2]) + run}", sql)
    return changed


def _kind(sql: str) -> str:
    signs = {
        "join": r"\bJOIN\b|\bFROM\s+\w+(\s+\w+)?\s*,",
        "grouping": r"\bGROUP BY\b",
        "rollup": r"\bROLLUP\b",
        "distinct": r"\bDISTINCT\b",
        "window": r"\bOVER\b",
        "EXISTS": r"\bEXISTS\b",
        "subquery": r"(\bIN|[=<>])\s*\(\s*SELECT\b",
        "WITH": r"\bWITH\b",
        "set operation": r"\b(UNION|INTERSECT|EXCEPT)\b",
        "LIKE": r"\bLIKE\b",
    }
    return ", ".join(kind for kind, sign in signs.items() if re.search(sign, sql, re.IGNORECASE)) or "scan"


def job(benchmark: str, scale: float, held_out: bool) -> Job:
    workload = Workload(benchmark, scale * _SCALE_FACTORS[benchmark])
    workload.generate()
    queries = {n: sql.strip().rstrip(";") for n, sql in workload.queries().items() if (n % 3 == 0) == held_out}
    runs = []
    for run in range(RUNS):
        texts = {n: with_other_literals(sql, _YEARS[benchmark], run) for n, sql in queries.items()}
        runs.append([Statement(str(n), _kind(sql), in_hiveql(sql), sql) for n, sql in texts.items()])
    return Job(benchmark, workload.warehouse, [parquet_table(*table) for table in workload.tables.items()], runs)
