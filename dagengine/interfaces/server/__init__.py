"""HiveServer2 and WebHCat over `UserSession`, and a client of the first.

listener -> transport -> calls -> sessions -> operations -> spool -> columns
"""
