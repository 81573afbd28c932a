"""A diagram as data for other tools: Graphviz's DOT, and networkx's node-link JSON."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from graphviz import Digraph, escape, nohtml

from dagengine.tools.drawing import svg
from dagengine.tools.drawing.shapes import EDGE_STYLES, box_colour, clause_lines, key_lines
from planner.explain import analysis
from planner.explain.diagram import Box, Diagram, Label
from planner.explain.operators import edge_type
from planner.plan.operators import Scan, walk


def to_dot(diagrams: Sequence[Diagram]) -> str:
    font = {"fontname": "monospace", "fontsize": "11"}
    graph = Digraph("plan", graph_attr=font, node_attr=font | {"shape": "box", "style": "rounded"}, edge_attr=font)
    for number, diagram in enumerate(diagrams):
        prefix = _prefix(diagram, diagrams).replace(":", " ")  # a colon would name a port
        title = _dot_text([diagram.title, diagram.subtitle])
        side = Digraph(f"cluster_{number}", graph_attr={"label": title, "color": "white"})
        for place, (stage, vertices) in enumerate(analysis.stages(diagram.dag).items()):
            frame = {"label": analysis.stage_name(stage), "color": svg.GREY}
            group = Digraph(f"cluster_{number}_stage{place}", graph_attr=frame) if diagram.frames else side
            for box in (box for box in diagram.boxes if box.vertex in vertices):
                _dot_vertex(group, prefix, box)
            if group is not side:
                side.subgraph(group)
        for label in diagram.labels:
            _dot_edge(side, prefix, label)
        graph.subgraph(side)
    return str(graph.source)


def to_json(diagrams: Sequence[Diagram]) -> str:
    """Load it with `networkx.node_link_graph`."""
    import networkx as nx

    graph: nx.MultiDiGraph[str] = nx.MultiDiGraph(engines=[diagram.dag.engine for diagram in diagrams])
    for diagram in diagrams:
        prefix = _prefix(diagram, diagrams)
        for box in diagram.boxes:
            graph.add_node(prefix + box.vertex.name, **_vertex_data(box, diagram))
        for label in diagram.labels:
            edge = label.edge
            graph.add_edge(prefix + edge.source, prefix + edge.target, edge.number, **_edge_data(label, diagram))
    return json.dumps(nx.node_link_data(graph), indent=2, ensure_ascii=False) + "\n"


def _prefix(diagram: Diagram, diagrams: Sequence[Diagram]) -> str:
    return f"{diagram.name or diagram.dag.engine}/" if len(diagrams) > 1 else ""


def _dot_vertex(graph: Digraph, prefix: str, box: Box) -> None:
    lines = clause_lines(box)
    indent = max(len(keyword) for keyword, _ in lines)
    body = [f"{keyword:<{indent}} {rest}" for keyword, rest in lines]
    label = _dot_text([f"{box.vertex.name}  {box.timing}", *body, *box.facts])
    colour = box_colour(box)
    graph.node(prefix + box.vertex.name, label, color=colour, penwidth="4" if box.critical else "1.5")


def _dot_edge(graph: Digraph, prefix: str, label: Label) -> None:
    edge, style = label.edge, EDGE_STYLES[label.edge.movement]
    notes = ["through disk" + ", behind a barrier" * (label.frame is not None)] * edge.on_disk
    graph.edge(
        prefix + edge.source,
        prefix + edge.target,
        _dot_text(f" {line}" for line in [label.title, *key_lines(label), *notes, *label.facts]),
        color=style.colour,
        style="dashed" if style.dashes else "solid",
        penwidth="4" if label.critical else "1.5",
    )


def _dot_text(lines: Iterable[str]) -> str:
    return str(nohtml("".join(escape(line.replace("&", "&amp;")) + "\\l" for line in lines)))


def _vertex_data(box: Box, diagram: Diagram) -> dict[str, Any]:
    vertex = box.vertex
    data = {
        "name": vertex.name,
        "engine": diagram.dag.engine,
        "kind": "reducer" if vertex.is_reducer else "map",
        "job": vertex.job,
        "local": vertex.is_local,
        "tables": [node.table.full_name for node in walk(vertex.root) if isinstance(node, Scan)],
        "operators": [" ".join(clause).strip() for clause in box.clauses],
        "estimated_rows": round(vertex.estimated_rows),
    }
    if diagram.record is None:
        return data
    run = diagram.record.vertices[vertex.name]
    timing = {"tasks": len(run.tasks), "start": run.start, "seconds": analysis.elapsed(run), "critical": box.critical}
    return data | timing | {"failed": box.failed, "task_rows": box.task_rows} | asdict(run.counters)


def _edge_data(label: Label, diagram: Diagram) -> dict[str, Any]:
    edge, show = label.edge, diagram.plan.show
    data = {
        "kind": edge.movement.value,
        "type": edge_type(edge),
        "keys": [show(key) for key in diagram.plan.keys(edge)],
        "sort_keys": [show.order([key]) for key in edge.sort_keys],
        "on_disk": edge.on_disk,
    }
    if diagram.record is None:
        return data
    run = diagram.record.edges[edge.number]
    shares = {"partition_rows": run.partition_rows, "skew": analysis.skew(run.partition_rows)}
    return data | {"rows": run.rows, "bytes": run.bytes, "critical": label.critical} | shares
