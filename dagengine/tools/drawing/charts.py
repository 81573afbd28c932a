"""Bar charts and curves."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dagengine.tools.drawing import svg
from dagengine.tools.drawing.svg import Picture, line, rect, tag, text, text_width

COLOURS = (svg.BLUE, svg.ORANGE, svg.GREEN, svg.PURPLE, svg.SKY, svg.RED)
_WIDTH, _HEIGHT, _BAR = 640, 300, 22


@dataclass(frozen=True)
class Measure:
    """A median, between the least and the most."""

    low: float
    middle: float
    high: float


@dataclass(frozen=True)
class Span:
    """A bar that need not start at zero."""

    name: str
    start: float
    end: float
    colour: str
    note: str


def ticks(most: float) -> list[float]:
    """Round numbers from 0 up to `most`."""
    rough = most / 7
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [step * n for n in range(int(most / step) + 1)]


def stacked_bars(rows: Mapping[str, Mapping[str, float]], unit: Callable[[float], str]) -> Picture:
    """One bar a row, cut into the parts that every row names."""
    left = max(text_width(name, 14) for name in rows) + 12
    scale = _WIDTH / (max(sum(parts.values()) for parts in rows.values()) or 1)
    colours = dict(zip(next(iter(rows.values())), COLOURS, strict=False))
    body = []
    for number, (name, parts) in enumerate(rows.items()):
        x, y = left, number * (_BAR + 8)
        body.append(text(left - 10, y + 16, name, 14, text_anchor="end"))
        for part, value in parts.items():
            body.append(rect(x, y, value * scale, _BAR, colours[part], svg.tooltip(f"{part}: {unit(value)}")))
            x += value * scale
        body.append(text(x + 8, y + 16, unit(sum(parts.values())), fill=svg.GREY))
    bars = Picture(left + _WIDTH + 64, len(rows) * (_BAR + 8) - 8, "".join(body))
    return svg.above([bars, svg.legend(((svg.swatch(colour), part) for part, colour in colours.items()), bars.width)])


def waterfall_bars(spans: Sequence[Span]) -> Picture:
    """One bar a row, with a line from its end down to the next."""
    left, pitch = max(text_width(span.name, 14) for span in spans) + 12, _BAR + 8
    scale = _WIDTH / (max(max(span.start, span.end) for span in spans) or 1)
    body, width = [], 0.0
    for number, span in enumerate(spans):
        y, (low, high) = number * pitch, sorted((left + span.start * scale, left + span.end * scale))
        if span is not spans[-1]:
            body.append(line(left + span.end * scale, y, left + span.end * scale, y + pitch, svg.GREY))
        body.append(text(left - 10, y + 16, span.name, 14, text_anchor="end"))
        body += [rect(low, y, high - low, _BAR, span.colour), text(high + 8, y + 16, span.note, fill=svg.GREY)]
        width = max(width, high + 8 + text_width(span.note))
    return Picture(width, len(spans) * pitch - 8, "".join(body))


def curves(
    series: Mapping[str, Mapping[float, Measure]], x_title: str, y_title: str, unit: Callable[[float], str]
) -> Picture:
    """Draw each series against x, with both axes logarithmic. Every value must be positive."""
    xs = sorted({x for points in series.values() for x in points})
    measures = [measure for points in series.values() for measure in points.values()]
    levels = _log_ticks(min(m.low for m in measures), max(m.high for m in measures))
    left, top = 64, 30

    def across(x: float) -> float:
        return left + 36 + (_WIDTH - 72) * math.log(x / xs[0]) / (math.log(xs[-1] / xs[0]) or 1)

    def down(y: float) -> float:
        return top + _HEIGHT * (1 - math.log(y / levels[0]) / math.log(levels[-1] / levels[0]))

    body = [text(0, 12, y_title, 14, fill=svg.GREY)]
    for level in levels:
        body.append(line(left, down(level), left + _WIDTH, down(level)))
        body.append(text(left - 8, down(level) + 4, unit(level), fill=svg.GREY, text_anchor="end"))
    free = 0.0
    for x in xs:
        label = f"{x:,.10g}"
        body.append(line(across(x), top + _HEIGHT, across(x), top + _HEIGHT + 5, svg.GREY))
        if across(x) - text_width(label) / 2 >= free:
            body.append(text(across(x), top + _HEIGHT + 20, label, fill=svg.GREY, text_anchor="middle"))
            free = across(x) + text_width(label) / 2
    body.append(text(left + _WIDTH / 2, top + _HEIGHT + 42, x_title, 14, fill=svg.GREY, text_anchor="middle"))
    colours = {name: COLOURS[number % len(COLOURS)] for number, name in enumerate(series)}
    for name, points in series.items():
        path = " ".join(f"{across(x):.1f},{down(points[x].middle):.1f}" for x in sorted(points))
        body.append(tag("polyline", points=path, fill="none", stroke=colours[name], stroke_width=2.5))
        for x, measure in points.items():
            centre, value = (across(x), down(measure.middle)), unit(measure.middle)
            body.append(line(centre[0], down(measure.low), centre[0], down(measure.high), colours[name]))
            body.append(tag("circle", svg.tooltip(value), cx=centre[0], cy=centre[1], r=4.5, fill=colours[name]))
            if len(series) == 1 and len(xs) <= 10:
                body.append(text(centre[0] + 7, centre[1] - 9, value, bold=True, fill=colours[name]))
    chart = Picture(left + _WIDTH + 24, top + _HEIGHT + 46, "".join(body))
    key = svg.legend(((svg.swatch(colour), name) for name, colour in colours.items()), chart.width)
    return svg.above([chart, key]) if len(series) > 1 else chart


def _log_ticks(low: float, high: float) -> Sequence[float]:
    factors = (1,) if high / low > 100 else (1, 2, 5)
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
    levels = [factor * 10.0**power for power in powers for factor in factors]
    first, last = max(v for v in levels if v <= low), min(v for v in levels if v > high)
    return [level for level in levels if first <= level <= last]
