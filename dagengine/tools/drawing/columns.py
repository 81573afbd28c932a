"""Lays a few MapReduce jobs and local tasks out from left to right, in the order that they run, which suits a slide."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from dagengine.tools.drawing.layout import Layout, Point, Route, lay_out
from dagengine.tools.drawing.svg import Picture
from planner.explain.diagram import Diagram, Label

MOST_COLUMNS = 6
TRACK, _ARROW, _CORNER = 14, 11, 8


class Columns:
    """Each job's output stands under it. From there a line runs up the gutter, and over any jobs in between."""

    def __init__(self, diagram: Diagram, pictures: Mapping[str, Picture]) -> None:
        self._dag, self._frame_of, self._pictures = diagram.dag, diagram.frame_of, pictures
        self._crossings = [label for label in diagram.labels if label.frame is None]
        self._columns = {frame: lay_out(diagram, pictures, frame) for frame in range(len(diagram.frames))}
        self._lanes = [label for label in self._crossings if not self._is_direct(label)]
        self._gutters: dict[int, float] = {}  # the x of the next free track after each frame
        self.layout = self._place_columns()
        for label in self._crossings:
            points = self._waypoints(label)
            self.layout.routes[label.name, label.edge.target] = Route(rounded(points), points[-1])

    def _is_leftmost(self, name: str) -> bool:
        vertex, corners = self._dag.vertex(name), self._columns[self._frame_of[name]].corners
        phase = [v.name for v in self._dag.vertices if (v.stage, v.is_reducer) == (vertex.stage, vertex.is_reducer)]
        return name == min(phase, key=corners.__getitem__)

    def _is_direct(self, label: Label) -> bool:
        edge = label.edge
        return self._frame_of[edge.target] == self._frame_of[edge.source] + 1 and self._is_leftmost(edge.target)

    def _enters_left(self, label: Label) -> bool:
        return self._is_direct(label) or self._dag.vertex(label.edge.target).is_reducer

    def _place_columns(self) -> Layout:
        leaving = Counter(self._frame_of[label.edge.source] for label in self._crossings)
        descending = Counter(self._frame_of[label.edge.target] - 1 for label in self._lanes if self._enters_left(label))
        top, left = len(self._lanes) * TRACK, 0.0
        whole = Layout(0, 0, {}, {}, {})
        for frame, column in self._columns.items():
            whole.add(column, left, top, below=max(leaving[frame] - 1, 0) * TRACK)
            self._gutters[frame] = whole.width + TRACK / 2
            left = whole.width + (leaving[frame] + descending[frame]) * TRACK + TRACK / 2
        return whole

    def _track(self, frame: int) -> float:
        self._gutters[frame] += TRACK
        return self._gutters[frame] - TRACK

    def _waypoints(self, label: Label) -> list[Point]:
        edge, frame = label.edge, self._frame_of[label.edge.source]
        track = self._track(frame)
        points = self._way_out(label, track)
        (x, y), box = self.layout.corners[edge.target], self._pictures[edge.target]
        side = self._enters_left(label)
        peers = [o for o in self._crossings if o.edge.target == edge.target and self._enters_left(o) == side]
        share = (peers.index(label) + 1) / (len(peers) + 1)
        if not self._is_direct(label):
            lane = self._lanes.index(label) * TRACK
            turn = self._track(self._frame_of[edge.target] - 1) if side else x + box.width * (1 - 0.7 * share)
            points += [(track, lane), (turn, lane)]
            track = turn
        return (
            [*points, (track, y + box.height * share), (x, y + box.height * share)] if side else [*points, (track, y)]
        )

    def _way_out(self, label: Label, track: float) -> list[Point]:
        """Straight to the right, or else under the outputs that stand in the way."""
        corners, picture = self.layout.corners, self._pictures[label.name]
        x, y = corners[label.name]
        frame = self._frame_of[label.edge.source]
        row = [other.name for other in self._crossings if self._frame_of[other.edge.source] == frame]
        if not (in_the_way := sum(corners[name][0] > x for name in row)):
            return [(x + picture.width, y + picture.height / 2), (track, y + picture.height / 2)]
        depth = max(corners[name][1] + self._pictures[name].height for name in row) + in_the_way * TRACK
        return [(x + picture.width / 2, y + picture.height), (x + picture.width / 2, depth), (track, depth)]


def rounded(points: list[Point], arrow: float = _ARROW) -> list[Point]:
    """Join the points with straight lines and round corners, and leave room for an arrowhead at the last."""
    *way, tip = points
    way.append(_towards(tip, way[-1], arrow))
    curve = [way[0]]
    for before, (corner, after) in zip(way, pairwise(way[1:]), strict=False):
        turn_in, turn_out = _towards(corner, before, _CORNER), _towards(corner, after, _CORNER)
        curve += [turn_in] * 3 + [corner, corner, turn_out]
    return curve + [way[-1]] * 3


def _towards(start: Point, end: Point, distance: float) -> Point:
    share = min(distance / (math.dist(start, end) or 1), 0.5)
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share
