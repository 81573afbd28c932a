"""Times TPC-H queries on mr, on tez and on real Hive, over the same text files, by statement time."""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from decimal import Decimal
from statistics import geometric_mean

from bench.report import machine, markdown
from bench.tpc import measure
from bench.workloads import Workload, in_hiveql
from dagengine.session import Session

# Hive 2.3 without its cost-based optimizer can run these: no subquery, and no join that needs reordering.
QUERIES = (1, 3, 6, 10, 12, 14)
_END = "end of rows"


def run_hive(command: str, workload: Workload, queries: dict[int, str]) -> dict[int, tuple[float, list[list[str]]]]:
    """Return the time that Hive reports for each query, which leaves out the JVM's start, and its rows."""
    with Session({"hive.metastore.warehouse.dir": str(workload.warehouse)}) as session:
        script = []
        for name, folder in workload.tables.items():
            described = session.execute(f"DESCRIBE {workload.benchmark}.{name}").rows()
            columns = ", ".join(f"{column.strip()} {kind.strip()}" for column, kind, _ in described)
            layout = f"ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' LOCATION '{folder}'"
            script.append(f"CREATE EXTERNAL TABLE {name} ({columns}) {layout}")
    script.append("SELECT count(*) FROM nation")  # loads MapReduce's classes before anything is timed
    for sql in queries.values():
        script += [f"SELECT '{_END}'", in_hiveql(sql)]
    with tempfile.TemporaryDirectory() as warehouse:
        arguments = ["--hiveconf", f"hive.metastore.warehouse.dir={warehouse}", "-e", ";\n".join(script)]
        done = subprocess.run([*shlex.split(command), *arguments], capture_output=True, text=True, timeout=3600)
    if done.returncode:
        sys.exit(f"Hive failed: {done.stderr[-1000:]}")
    seconds = re.findall(r"Time taken: ([\d.]+) seconds", done.stderr)[1 - 2 * len(queries) :: 2]
    answers = [[line.split("\t") for line in part.splitlines()] for part in done.stdout.split(f"{_END}\n")[1:]]
    return dict(zip(queries, zip(map(float, seconds), answers, strict=True), strict=True))


def _agrees(printed: list[list[str]], rows: list[tuple[object, ...]]) -> bool:
    return len(printed) == len(rows) and all(
        Decimal(text) == value if isinstance(value, Decimal) else text == str(value)
        for line, row in zip(printed, rows, strict=True)
        for text, value in zip(line, row, strict=True)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hive", required=True, metavar="COMMAND", help="a Hive CLI")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    workload = Workload("tpch", options.scale, "text")
    workload.generate()
    queries = {number: workload.queries()[number] for number in QUERIES}
    mr, tez = (measure(name, workload, queries, 1) for name in ("mr-uncached", "tez-uncached"))
    hive = run_hive(options.hive, workload, queries)
    ratios = {n: hive[n][0] / mr[n].seconds for n in queries}
    rows = [
        [n, f"{hive[n][0]:.1f}", f"{mr[n].seconds:.2f}", f"{tez[n].seconds:.2f}", f"{ratios[n]:.1f}"] for n in queries
    ]
    rows.append(["**Geometric mean**", "", "", "", f"**{geometric_mean(ratios.values()):.1f}**"])
    print(markdown(["Query", "Hive, s", "mr, s", "tez, s", "Hive over mr"], rows), machine(), sep="\n\n")
    wrong = [n for n in queries if not _agrees(hive[n][1], mr[n].rows)]
    print(f"Answers differ from Hive's: {wrong}" if wrong else "All answers agree with Hive's.")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
