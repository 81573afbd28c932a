"""Redraws every picture in this folder from real runs: python docs/images/regenerate.py [SCALE]"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from dagengine.session import Session
from dagengine.tools.compare import compare, report, variants
from dagengine.tools.diagrams import make_diagrams
from dagengine.tools.drawing.diagram import draw_diagrams
from dagengine.tools.rehearsal import Rehearsal
from dagengine.tools.tpc import load_benchmark

HERE = Path(__file__).parent


def draw_all(settings):
    def rehearse(name):
        return Rehearsal((HERE / name).read_text(), settings, database="tpch")

    script = rehearse("nations.hql")
    [step] = script.subject_steps
    yield "plan", draw_diagrams(make_diagrams(script, step, [{}], analyze=False))
    [engines] = compare(script, variants({}))
    yield "engines", draw_diagrams(report.diagrams(engines))
    yield "timeline", report.timeline(engines)
    [sweep] = compare(rehearse("statuses.hql"), variants({"dagengine.batch.size": ["1", "16", "1024", "65536"]}), 3)
    yield "batch-size", report.sweep_chart(sweep)


if __name__ == "__main__":
    with TemporaryDirectory() as warehouse:
        settings = {"hive.metastore.warehouse.dir": warehouse}
        with Session(settings) as session:
            list(load_benchmark(session, "tpch", float(sys.argv[1]) if sys.argv[1:] else 1, "parquet", "tpch"))
        for name, picture in draw_all(settings):
            (HERE / f"{name}.svg").write_text(picture.svg(), encoding="utf-8")
