"""Making a table from a file whose columns and types are not known beforehand."""

from dagengine import _check_packages

_check_packages()

from dagengine.importing.contents import Contents
from dagengine.importing.options import ImportFailure, ImportOptions
from dagengine.importing.reading import read_file
from dagengine.importing.tables import create_table, import_file

__all__ = ["Contents", "ImportFailure", "ImportOptions", "create_table", "import_file", "read_file"]
