"""The EXPLAIN statement in each of its forms."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING

from formats.layout import partition_name
from planner.explain.expressions import visible
from planner.explain.operators import Tree
from planner.explain.pipelines import Pipelines
from planner.explain.runs import run_facts
from planner.explain.stages import StagePlan
from planner.explain.text import pruned, tree_lines
from planner.physical.dag import Dag
from planner.physical.record import RunRecord
from planner.plan.operators import Scan, Write, walk
from planner.settings import Settings
from planner.settings.execution import BATCH_SIZE, VECTORIZED

if TYPE_CHECKING:
    from planner.hiveql.commands import Explain


def explain(dag: Dag, command: Explain, record: RunRecord | None, settings: Settings | None = None) -> list[str]:
    """Return the lines to print. `record` is the run of an EXPLAIN ANALYZE."""
    settings = settings or Settings()
    if command.dependency:
        return [_json(_dependencies(dag))]
    if command.authorization:
        return _print(_authorization(dag), command)
    tree: Tree = {}
    enabled = settings[VECTORIZED]
    if command.vectorization:
        tree["PLAN VECTORIZATION"] = {
            "enabled:": str(enabled).lower(),
            f"enabledConditions{'' if enabled else 'Not'}Met:": f"[{VECTORIZED.name} IS {str(enabled).lower()}]",
            "rows per batch:": str(settings[BATCH_SIZE] or "chosen by the engine") if enabled else "1",
        }
    operators = not (command.only and command.detail == "summary")
    tree |= StagePlan(Pipelines(dag), record, command.extended, command.vectorization, enabled, operators).tree()
    if record:
        tree["RUN"] = run_facts(record)
    return _print(tree, command)


def explain_command(command: Explain) -> list[str]:
    """Explain a statement that runs no query, such as DROP TABLE: it is one stage."""
    name = " ".join(re.findall("[A-Z][a-z]*", type(command.command).__name__))
    work = {f"{name} Operator": {"statement:": visible(" ".join(command.statement.split()))}}
    tree = {"STAGE DEPENDENCIES": {"Stage-0": {"ROOT STAGE": "TRUE"}}, "STAGE PLANS": {"Stage-0": work}}
    return _print(tree, command)


def _print(tree: Tree, command: Explain) -> list[str]:
    return [_json(pruned(tree))] if command.formatted else tree_lines(tree)


def _json(tree: Tree) -> str:
    return json.dumps(tree, ensure_ascii=False, separators=(",", ":"))


def _dependencies(dag: Dag) -> Tree:
    scans = [node for vertex in dag.vertices for node in walk(vertex.root) if isinstance(node, Scan)]
    tables, partitions = {}, {}
    for scan in scans:
        name = f"{scan.table.database}@{scan.table.name}"
        tables[name] = {"tablename": name, "tabletype": scan.table.kind.value}
        keys = scan.table.partition_columns
        for partition in scan.partitions if keys else ():
            full_name = f"{name}@{partition_name(keys, partition.values)}"
            partitions[full_name] = {"partitionName": full_name}
    return {"input_tables": list(tables.values()), "input_partitions": list(partitions.values())}


def _authorization(dag: Dag) -> Tree:
    read = _dependencies(dag)
    targets = [vertex.root.target for vertex in dag.vertices if isinstance(vertex.root, Write)]
    return {
        "INPUTS": [table["tablename"] for table in read["input_tables"]]
        + [partition["partitionName"] for partition in read["input_partitions"]],
        "OUTPUTS": [t.table.location if t.directory else f"{t.table.database}@{t.table.name}" for t in targets],
        "OPERATION": "CREATETABLE_AS_SELECT" if any(target.create for target in targets) else "QUERY",
    }
