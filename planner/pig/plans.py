"""The statement that a DUMP or some STOREs run, made from their relations just before they run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from formats import filesystem
from formats.errors import FileError
from formats.table import Partition
from planner.binder import QueryContext
from planner.errors import SemanticError
from planner.pig.actions import Action, Dump, Explain, Print, Store, Stores, Task
from planner.pig.scope import Host
from planner.pig.storage.files import Files
from planner.plan.operators import Fetch, Operator, Project, Scan, Shared, Statement, map_children, walk
from planner.settings.storage import as_read


def in_batches(actions: Sequence[Action], host: Host) -> list[Task]:
    """Gather STOREs until something needs what they write, so that they share their scans."""
    tasks: list[Task] = []
    waiting: list[Store] = []
    for action in actions:
        if isinstance(action, Store):
            must_wait = any(_depends_on(action, earlier, host) for earlier in waiting)
        else:
            must_wait = not isinstance(action, Print | Explain)
        if must_wait and waiting:
            tasks.append(Stores(tuple(waiting)))
            waiting = []
        if isinstance(action, Store):
            waiting.append(action)
        else:
            tasks.append(action)
    return [*tasks, Stores(tuple(waiting))] if waiting else tasks


def statement_of(task: Dump | Explain | Stores, host: Host, context: QueryContext) -> Statement:
    if isinstance(task, Stores):
        return _finished([each.output.write(each.output.rows, context) for each in task.stores], host, context)
    names = tuple(slot.name or f"${place}" for place, slot in enumerate(task.relation.row.slots))
    return _finished([Fetch(task.relation.rows(), names)], host, context)


def _depends_on(later: Store, earlier: Store, host: Host) -> bool:
    """Whether it may read or write what the earlier one writes, so that they cannot share a DAG."""
    places = [later.output.location]
    for scan in walk(later.output.rows):
        if isinstance(scan, Scan):
            places += scan.table.fixed_parts(host) if isinstance(scan.table, Files) else [scan.table.full_name]
    written = earlier.output.location
    written = host.locate(written) if earlier.output.is_directory else written
    return any(filesystem.is_within(place, written) or filesystem.is_within(written, place) for place in places)


def _finished(sinks: Sequence[Operator], host: Host, context: QueryContext) -> Statement:
    """Find each scan's present files, and let a relation that is read only once flow straight into its reader."""
    statement = Statement(tuple(sinks))
    readers = Counter(node.child for node in walk(statement) if isinstance(node, Shared))
    done: dict[Operator, Operator] = {}

    def visit(node: Operator) -> Operator:
        if node not in done:
            if isinstance(node, Scan):
                done[node] = _located(node, host, context)
            elif isinstance(node, Shared) and readers[node.child] == 1:
                done[node] = Project(visit(node.child), node.items)
            else:
                done[node] = map_children(node, visit)
        return done[node]

    return Statement(tuple(map(visit, statement.inputs)))


def _located(scan: Scan, host: Host, context: QueryContext) -> Scan:
    table = scan.table
    if isinstance(table, Files):
        if not (paths := host.matching_paths(table.name)):
            raise FileError(f"Input path does not exist: {table.name} (loaded as {scan.alias}).")
        partitions = tuple(Partition((), path, table.columns, table.storage) for path in paths)
        return replace(scan, table=as_read(table, context.settings), partitions=partitions)
    now = context.catalog.table(table.database, table.name)
    if now is None or (now.columns, now.partition_columns) != (table.columns, table.partition_columns):
        raise SemanticError(f"The table {table.full_name} has changed since it was loaded. LOAD it again.")
    return replace(scan, table=as_read(now, context.settings), partitions=tuple(context.catalog.partitions(now)))
