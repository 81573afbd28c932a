"""Cuts a tall drawing into columns that stand side by side, so that a long chain uses a screen's width."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from dagengine.tools.drawing.columns import TRACK, rounded
from dagengine.tools.drawing.layout import Frame, Layout, Point, Route
from dagengine.tools.drawing.svg import Picture

_SCREEN_HEIGHT = 720  # a drawing up to this height is left whole
_CLEARANCE = 6  # between a cut and the box above it
_MOST_CROSSINGS = 4  # more lines than this are hard to follow from one column to the next
_STEPS = 12  # straight pieces for each segment of a curve


def fold(layout: Layout, pictures: Mapping[str, Picture], width: float) -> Layout:
    """Use as many columns as fit in `width`. If two do not, return the layout as it is."""
    frames = {name: (*layout.corners[name], picture.width, picture.height) for name, picture in pictures.items()}
    lines = {ends: _points(route) for ends, route in layout.routes.items()}
    gaps = _gaps([*frames.values(), *layout.frames.values()])
    crossings = {y: sum(points[0][1] < y < points[-1][1] for points in lines.values()) for y in gaps}
    places = [y for y in gaps if crossings[y] <= _MOST_CROSSINGS]
    narrowest = max(picture.width for picture in pictures.values())
    for count in range(int(min(layout.height // _SCREEN_HEIGHT + 1, width // narrowest)), 1, -1) if places else ():
        even = (layout.height * number / count for number in range(1, count))
        cuts = sorted({min(places, key=lambda y: abs(y - ideal) + 60 * crossings[y]) for ideal in even})
        folded = _cut(layout, frames, lines, cuts)
        if folded.width <= width and folded.height < 0.8 * layout.height:
            return folded
    return layout


def _gaps(frames: Sequence[Frame]) -> list[float]:
    """The heights at which a cut would meet no box and no job's frame."""
    spans = sorted((top, top + height) for _, top, _, height in frames)
    gaps, reached = [], spans[0][1]
    for top, bottom in spans:
        if top - reached > _CLEARANCE:
            gaps.append(reached + _CLEARANCE)
        reached = max(reached, bottom)
    return gaps


def _cut(
    layout: Layout, frames: Mapping[str, Frame], lines: Mapping[tuple[str, str], list[Point]], cuts: Sequence[float]
) -> Layout:
    """A line that is cut runs under its column, up the gutter and over the next column."""
    folded = Layout(0, 0, {}, {}, {})
    curves: dict[tuple[str, str], list[Point]] = {ends: [] for ends in lines}
    detours: dict[tuple[str, str], list[Point]] = {}
    left, top = 0.0, TRACK * (_MOST_CROSSINGS / 2 + 1)
    for start, end in pairwise([-1, *cuts, layout.height + 1]):
        pieces = {ends: piece for ends, points in lines.items() if (piece := list(_between(points, start, end)))}
        boxes = {name: frame for name, frame in frames.items() if start <= frame[1] < end}
        jobs = {job: frame for job, frame in layout.frames.items() if start <= frame[1] < end}
        xs = [x + side for x, _, width, _ in (*boxes.values(), *jobs.values()) for side in (0, width)]
        xs += [x for piece in pieces.values() for x, _ in piece]
        dx, dy = left - min(xs), top - start
        folded.corners |= {name: (x + dx, y + dy) for name, (x, y, _, _) in boxes.items()}
        folded.frames |= {job: (x + dx, y + dy, width, height) for job, (x, y, width, height) in jobs.items()}
        for ends, piece in pieces.items():
            moved = [(x + dx, y + dy) for x, y in piece]
            if way := detours.pop(ends, None):
                curves[ends] += rounded([*way, (moved[0][0], way[-1][1]), moved[0]], arrow=0)[1:]
            curves[ends] += [point for point in moved for _ in range(3)][0 if curves[ends] else 2 :]
            if lines[ends][-1][1] <= end:
                tip = layout.routes[ends].tip
                folded.routes[ends] = Route(curves[ends], tip and (tip[0] + dx, tip[1] + dy))
        leaving = sorted(pieces.keys() - folded.routes.keys(), key=lambda ends: -pieces[ends][-1][0])
        folded.width = right = max(xs) + dx
        for number, ends in enumerate(leaving, 1):  # the rightmost takes the inner track, so that none cross
            x, y = curves[ends][-1]
            below, gutter, above = y + number * TRACK, right + (number + 0.5) * TRACK, (number - 1) * TRACK / 2
            detours[ends] = [(x, y), (x, below), (gutter, below), (gutter, above)]
        folded.height = max(folded.height, end + dy + len(leaving) * TRACK)
        left = right + (len(leaving) + 2) * TRACK
    return folded


def _points(route: Route) -> list[Point]:
    """The curve as short straight pieces."""
    points = route.curve[:1]
    for first in range(0, len(route.curve) - 1, 3):
        (x0, y0), (x1, y1), (x2, y2), (x3, y3) = route.curve[first : first + 4]
        for t in (step / _STEPS for step in range(1, _STEPS + 1)):
            a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
            points.append((a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3))
    return points


def _between(points: Sequence[Point], start: float, end: float) -> Iterator[Point]:
    """The part of a line, which runs downwards, between two heights."""
    if start < points[0][1] <= end:
        yield points[0]
    for (x0, y0), (x1, y1) in pairwise(points):
        yield from ((x0 + (x1 - x0) * (y - y0) / (y1 - y0), y) for y in (start, end) if y0 <= y < y1)
        if start < y1 <= end:
            yield x1, y1
