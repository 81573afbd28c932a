"""HiveServer2's messages, and the numbers in them."""

from enum import IntEnum
from pathlib import Path
from typing import Any

import thriftpy2

idl: Any = thriftpy2.load(str(Path(__file__).with_name("hiveserver2.thrift")), "hiveserver2_thrift")

OLDEST_PROTOCOL = 5  # V6, the first to send columns rather than rows
NEWEST_PROTOCOL = 9  # V10, as Hive 3.1 answers
SUCCESS, ERROR = 0, 3
FETCH_NEXT, FETCH_FIRST = 0, 4
FETCH_LOG = 1
SASL_START, SASL_OK, SASL_BAD, SASL_COMPLETE = 1, 2, 3, 5

# A type's id is its place here.
TYPE_NAMES = (
    *("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "timestamp", "binary", "array"),
    *("map", "struct", "uniontype", "user_defined", "decimal", "void", "date", "varchar", "char"),
    *("interval_year_month", "interval_day_time", "timestamp with local time zone"),
)


class State(IntEnum):
    RUNNING = 1
    FINISHED = 2
    CANCELED = 3
    ERROR = 5
    PENDING = 7
    TIMED_OUT = 8


class Kind(IntEnum):
    STATEMENT = 0
    TYPE_INFO = 1
    CATALOGS = 2
    SCHEMAS = 3
    TABLES = 4
    TABLE_TYPES = 5
    COLUMNS = 6
    FUNCTIONS = 7
    OTHER = 8
