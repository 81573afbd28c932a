"""Builds Hive's stage plan as one tree, which prints as text or as JSON."""

from dataclasses import dataclass

from planner.explain import runs
from planner.explain.operators import Tree, describe, describe_edge, describe_table, edge_type, partition_spec
from planner.explain.pipelines import Pipelines, python_calls
from planner.physical.dag import Stage, Vertex, VertexKind
from planner.physical.operators import EdgeInput
from planner.physical.record import RunRecord
from planner.plan.operators import Fetch, Join, Operator, Scan, Write, walk

_TREE_TITLES = {
    VertexKind.MAP: "Map Operator Tree:",
    VertexKind.REDUCER: "Reduce Operator Tree:",
    VertexKind.LOCAL: "Map Local Operator Tree:",
    VertexKind.FETCH: "Processor Tree:",
}


@dataclass(frozen=True)
class StagePlan:
    plan: Pipelines
    record: RunRecord | None = None
    extended: bool = False
    vectorization: bool = False
    vectorized: bool = True
    operators: bool = True

    def tree(self) -> Tree:
        dag = self.plan.dag
        if dag.vertices[0].kind is VertexKind.FETCH:
            fetch = {"Fetch Operator": {"limit:": "-1", dag.vertices[0].name: self.vertex(dag.vertices[0])}}
            return {"STAGE DEPENDENCIES": {"Stage-0": _depending_on([])}, "STAGE PLANS": {"Stage-0": fetch}}
        names = {stage: f"Stage-{number}" for number, stage in enumerate(dag.prerequisites, 1)}
        stages = {name: self._tez() if dag.engine == "tez" else self._mr(stage) for stage, name in names.items()}
        needs = {names[stage]: [names[each] for each in before] for stage, before in dag.prerequisites.items()}
        awaited = {name for before in needs.values() for name in before}
        needs["Stage-0"] = [name for name in stages if name not in awaited]
        stages["Stage-0"] = self._last_stage()
        dependencies = {name: _depending_on(before) for name, before in needs.items()}
        return {"STAGE DEPENDENCIES": dependencies, "STAGE PLANS": stages}

    def vertex(self, vertex: Vertex) -> Tree:
        tree: Tree = {}
        if self.operators:
            outputs = self.plan.dag.outputs[vertex.name]
            sinks = [describe_edge(edge, self.plan) for edge in outputs]
            if self.record:
                for edge, (_, attributes) in zip(outputs, sinks, strict=True):
                    attributes["sent:"] = runs.edge_traffic(edge, self.record)
            tree[_TREE_TITLES[vertex.kind]] = self._chain(vertex.root, sinks)
        actual = f"/{self.record.vertices[vertex.name].counters.output_rows}" if self.record else ""
        tree["Statistics:"] = f"Num rows: {vertex.estimated_rows:.0f}{actual}"
        tree["Execution mode:"] = "vectorized" if self.vectorized else "row"
        if self.vectorization:
            calls = [call for node in walk(vertex.root) for call in python_calls(node)]
            tree[f"{'Reduce' if vertex.is_reducer else 'Map'} Vectorization:"] = {
                "vectorized:": str(self.vectorized).lower(),
                "allNative:": str(not calls).lower(),
                "usesVectorUDFAdaptor:": str(bool(calls)).lower(),
                "pythonExpressions:": self.plan.show.listed(calls),
            }
        if self.record:
            tree["Run:"] = runs.vertex_facts(vertex, self.record)
        return tree

    def _tez(self) -> Tree:
        dag = self.plan.dag
        names = sorted(dag.inputs, key=lambda name: (name.split()[0], int(name.split()[1])))
        inputs = {name: [{"parent": e.source, "type": edge_type(e)} for e in dag.inputs[name]] for name in names}
        edges = {name: listed[0] if len(listed) == 1 else listed for name, listed in inputs.items()}  # as Hive has it
        vertices = {vertex.name: self.vertex(vertex) for vertex in dag.vertices}
        return {"Tez": {"Edges:": edges, "Vertices:": {name: vertices[name] for name in names}}}

    def _mr(self, stage: Stage) -> Tree:
        work = {vertex.name: self.vertex(vertex) for vertex in self.plan.dag.vertices if vertex.stage == stage}
        return {"Map Reduce" if stage.after_local_tasks else "Map Reduce Local Work": work}

    def _last_stage(self) -> Tree:
        roots = [vertex.root for vertex in self.plan.dag.vertices]
        if any(isinstance(root, Fetch) for root in roots):
            return {"Fetch Operator": {"limit:": "-1", "Processor Tree:": [{"ListSink": {}}]}}
        moves = [
            {
                "replace:": str(target.overwrite).lower(),
                "create:": "true" * target.create,
                "partition:": partition_spec(target.table, target.static_partition),
                "table:": describe_table(target.table, target.directory),
            }
            for target in (root.target for root in roots if isinstance(root, Write))
        ]
        return {"Move Operator": {"tables:": moves}}

    def _chain(self, root: Operator, sinks: list[tuple[str, Tree]]) -> list[Tree]:
        """Hive prints each operator under the one that feeds it."""
        following = [{title: attributes} for title, attributes in sinks]
        line = self.plan.main_line(root)
        if isinstance(line[0], EdgeInput) and len(line) > 1 and isinstance(line[1], Join):
            del line[0]  # the join names it
        for node in reversed(line):
            title, attributes = describe(node, self.plan)
            branches = self.plan.branches(node)
            if not (isinstance(node, Join) and isinstance(branches[0], EdgeInput)):
                attributes["inputs:"] = [tree for branch in branches for tree in self._chain(branch, [])]
            if self.extended and isinstance(node, Scan):
                attributes["Path:"] = [partition.location for partition in node.partitions]
            if self.vectorization and node.expressions:
                calls = python_calls(node)
                attributes[f"{title.removesuffix(' Operator')} Vectorization:"] = {
                    "native:": str(not calls).lower(),
                    "pythonExpressions:": self.plan.show.listed(calls),
                }
            following = [{title: attributes | {"children": following}}]
        return following


def _depending_on(stages: list[str]) -> Tree:
    return {"DEPENDENT STAGES": ", ".join(stages)} if stages else {"ROOT STAGE": "TRUE"}
