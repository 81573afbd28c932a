"""Format version 1 ignored some properties that now count. They are renamed, so that its tables read as they did."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from formats.table import RECORD_DELIMITER, Partition, Storage, Table
from planner.settings.unsupported import PROPERTIES, Use

_PREFIX = "dagengine.ignored."
_ENCODING = "serialization.encoding"
_FOLLOWED_IN_TEXT = (_ENCODING, "skip.header.line.count", "skip.footer.line.count")


def upgrade_table(table: Table) -> Table:
    storage = replace(table.storage, properties=_set_aside(table.storage.properties, table.storage))
    return replace(table, storage=storage, properties=_set_aside(table.properties, storage))


def upgrade_partitions(table: Table, partitions: Sequence[Partition]) -> list[Partition]:
    """A partition in another format than its table's gets its own copy of the properties that depend on the format."""
    given = {**table.storage.properties, **table.properties}
    by_format = {name: value for name in _FOLLOWED_IN_TEXT if (value := given.get(_PREFIX + name, given.get(name)))}

    @cache
    def upgraded(storage: Storage) -> Storage:
        inherited = {} if storage.input_format == table.storage.input_format else by_format
        return replace(storage, properties=_set_aside({**inherited, **storage.properties}, storage))

    return [
        each if (new := upgraded(each.storage)) == each.storage else replace(each, storage=new) for each in partitions
    ]


def _set_aside(properties: Mapping[str, str], storage: Storage) -> dict[str, str]:
    other_use = Use.READ_BINARY if storage.input_format.endswith("TextInputFormat") else Use.READ_TEXT
    # Each ignored property, with the values that agree with what version 1 did.
    ignored = {each.name: ["", each.default] for each in PROPERTIES if each.use is not other_use}
    ignored |= {RECORD_DELIMITER: [""], "line.delim": ["\n", "10"]}
    if "SequenceFile" in storage.input_format and properties.get(_ENCODING, "UTF-8") != "UTF-8":
        properties = {**properties, _PREFIX + _ENCODING: properties[_ENCODING], _ENCODING: "UTF-8"}
    return {key if value in ignored.get(key, [value]) else _PREFIX + key: value for key, value in properties.items()}
