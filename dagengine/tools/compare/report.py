"""A comparison as a web page that opens offline."""

from collections.abc import Iterator, Sequence
from html import escape

from dagengine.tools.compare import findings
from dagengine.tools.compare.results import Comparison
from dagengine.tools.drawing.charts import Measure, Span, curves, stacked_bars, waterfall_bars
from dagengine.tools.drawing.diagram import draw_for_screen
from dagengine.tools.drawing.page import code, page, viewer
from dagengine.tools.drawing.svg import BLUE, GREEN, RED, RULE, Picture, tag
from dagengine.tools.drawing.timeline import draw_timeline
from planner.explain.diagram import Diagram
from planner.explain.quantities import counted, duration
from planner.settings import KNOWN


def html_report(comparisons: Sequence[Comparison]) -> str:
    title = "; ".join(dict.fromkeys(map(_title, comparisons)))
    sections: list[str] = []
    for number, comparison in enumerate(comparisons, 1):
        sections += [tag("h2", f"Query {number}, line {comparison.line}")] * (len(comparisons) > 1)
        sections += _sections(comparison)
    return page(title, *sections)


def timeline(comparison: Comparison) -> Picture:
    return draw_timeline({side.name: side.record for side in comparison.sides})


def diagrams(comparison: Comparison) -> list[Diagram]:
    """Of the fastest and the slowest side."""
    ends = [side for side in comparison.sides if side is comparison.fastest or side is comparison.slowest]
    return [Diagram(side.record.dag, side.record, side.name) for side in ends]


def waterfall_chart(comparison: Comparison) -> Picture:
    steps = comparison.waterfall
    mr, tez = (
        Span(side.name, 0, side.median, BLUE, duration(side.median)) for side in (steps[0].before, steps[-1].after)
    )
    between = [
        Span(step.name, step.before.median, step.after.median, colour, findings.step_outcome(step))
        for step in steps
        for colour in [RULE if not step.is_clear else GREEN if step.saving > 0 else RED]
    ]
    return waterfall_bars([mr, *between, tez])


def sweep_chart(comparison: Comparison) -> Picture | None:
    """Time against the first setting whose values are all positive numbers, if there is one."""
    sides = comparison.sides
    numeric = (key for key in sides[0].settings if all(_number(key, side.settings[key]) > 0 for side in sides))
    if (key := next(numeric, None)) is None:
        return None
    per_row = all(side.seconds_per_row for side in sides)
    series: dict[str, dict[float, Measure]] = {}
    for side in sides:
        scale = (side.seconds_per_row or 0) / side.median if per_row else 1
        others = ", ".join(f"{name}={value}" for name, value in side.settings.items() if name != key)
        measure = Measure(min(side.seconds) * scale, side.median * scale, max(side.seconds) * scale)
        series.setdefault(others, {})[_number(key, side.settings[key])] = measure
    return curves(series, key, "time per row scanned" if per_row else "time", duration)


def _title(comparison: Comparison) -> str:
    first, second, *more = comparison.sides
    return f"sweep of {', '.join(first.settings)}" if more else f"{first.name} against {second.name}"


def _number(key: str, text: str) -> float:
    value = KNOWN[key].parse(text)
    return 0 if isinstance(value, str | bool) else float(value)


def _sections(comparison: Comparison) -> Iterator[str]:
    sides = comparison.sides
    yield code(comparison.sql)
    yield tag("p", escape(findings.verdict(comparison)), class_="verdict")
    yield tag("ul", *(tag("li", escape(reason)) for reason in findings.reasons(comparison)))
    yield tag("p", escape(findings.answers(comparison)), class_=None if comparison.agreement.same else "failed")
    if not comparison.has_effect:
        yield tag("h3", "Plan") + "".join(map(viewer, draw_for_screen([Diagram(sides[0].record.dag)])))
        return
    yield tag(
        "p",
        f"Each side ran once to warm up and to check its answer, then {counted(len(sides[0].runs), 'time')} in turn "
        "with the others. Times include planning. Counters and pictures are of the run nearest the median.",
    )
    if comparison.waterfall:
        yield tag("h3", "From mr to tez, one difference at a time") + waterfall_chart(comparison).svg()
    if chart := sweep_chart(comparison):
        yield tag("h3", "Sweep") + chart.svg()
    elif len(sides) > 2:
        yield tag("h3", "Sweep") + stacked_bars({s.name: {"median time": s.median} for s in sides}, duration).svg()
    yield tag("h3", "Tasks, on one time axis") + timeline(comparison).svg()
    yield tag("h3", "Diagrams") + "".join(map(viewer, draw_for_screen(diagrams(comparison))))
    spent = {
        side.name: {title: getattr(side.record.counters, key) for key, title in findings.ACTIVITIES.items()}
        for side in sides
    }
    yield tag("h3", "Where the tasks' time went") + stacked_bars(spent, duration).svg()
    head = tag("tr", tag("th"), *(tag("th", escape(side.name)) for side in sides))
    rows = (tag("tr", tag("th", title), *(tag("td", c) for c in cells)) for title, *cells in findings.table(comparison))
    yield tag("h3", "Counters") + tag("table", head, *rows)
