"""The settings and properties that any user may give. Whatever is not listed needs an administrator."""

import re

from planner.settings import KNOWN

# Each affects only the session's own answers or plans. None names a path, a class or a shared resource, or changes
# which of a file's columns a name stands for.
SETTINGS = frozenset(
    """
    avro.output.codec dagengine.lock.timeout hive.auto.convert.join hive.auto.convert.join.noconditionaltask.size
    hive.autogen.columnalias.prefix.label hive.cli.errors.ignore hive.cli.print.current.db hive.cli.print.escape.crlf
    hive.cli.print.header hive.cli.prompt hive.decode.partition.name hive.default.fileformat
    hive.default.fileformat.managed hive.display.partition.cols.separately hive.error.on.empty.partition
    hive.exec.compress.output hive.exec.drop.ignorenonexistent hive.exec.dynamic.partition
    hive.exec.dynamic.partition.mode hive.exec.max.dynamic.partitions hive.exec.max.dynamic.partitions.pernode
    hive.exec.orc.default.compress hive.exec.reducers.bytes.per.reducer hive.execution.engine
    hive.groupby.orderby.position.alias hive.groupby.position.alias hive.local.time.zone hive.map.aggr
    hive.mapred.mode hive.orderby.position.alias hive.remove.orderby.in.subquery
    hive.resultset.use.unique.column.names hive.session.silent hive.stats.autogather
    hive.strict.checks.cartesian.product hive.strict.checks.no.partition.filter hive.strict.checks.orderby.no.limit
    hive.strict.checks.type.safety hive.support.quoted.identifiers hive.tez.exec.inplace.progress
    hive.fetch.task.conversion
    hive.variable.substitute mapreduce.job.reduces mapreduce.output.fileoutputformat.compress.codec parquet.compression
    """.split()  # noqa: SIM905
)
# Plain variables, and Hive's tuning that clients send. They count as safe only while no `Setting` gives them a meaning.
_INERT = re.compile(
    r"\w+|(hive\.(cbo|merge|optimize|server2\.thrift\.resultset|tez|vectorized)|tez\.(am|grouping|runtime))\.[\w.]+"
    r"|hive\.exec\.parallel|hive\.query\.name|(tez|mapred\.job)\.queue\.name|map(red|reduce)\.job\.(queue)?name"
)
# A name without a dot is a label, such as `comment`, or a plain option, such as `separatorChar`.
_PROPERTY = re.compile(
    r"[\w -]+|(field|collection|colelction|mapkey|escape|line)\.delim|auto\.purge|avro\.(output\.codec|schema\.literal)"
    r"|serialization\.(format|null\.format|encoding|escape\.crlf|last\.column\.takes\.rest)|timestamp\.formats"
    r"|skip\.(header|footer)\.line\.count|input\.regex(\.case\.insensitive)?|orc\.(compress|stripe\.size)"
    r"|parquet\.compression|external\.table\.purge"
)


def is_safe_setting(name: str) -> bool:
    """`name` is as SET takes it."""
    if name.startswith("hivevar:"):
        return True
    name = name.removeprefix("hiveconf:")
    return KNOWN[name].name in SETTINGS if name in KNOWN else bool(_INERT.fullmatch(name))


def is_safe_property(name: str) -> bool:
    return bool(_PROPERTY.fullmatch(name))
