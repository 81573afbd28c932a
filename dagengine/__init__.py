"""Apache Hive on Tez as a Python package."""
