from formats.values.display import format_rows
from planner.hiveql.script import split_statements

MANY_TASKS = {
    "mapreduce.job.reduces": "3",
    "mapreduce.input.fileinputformat.split.maxsize": "40",
    "hive.auto.convert.join": "false",
    "dagengine.cache.size": "0",
}
MODES = {
    "tez": {},
    "mr": {"hive.execution.engine": "mr"},
    "many_tasks": MANY_TASKS,
    "low_memory": {"dagengine.memory.limit": "2k"},
    "cached": {"dagengine.cache.after.reads": "0"},
    "row_mode": {"hive.vectorized.execution.enabled": "false"},
}


def printed(session, script):
    lines = []
    for statement, line in split_statements(script):
        result = session.execute(statement, line)
        types = [column.type for column in result.columns]
        for batch in result.batches:
            lines += format_rows(batch, types).decode(errors="replace").split("\n")[:-1]
    return lines
