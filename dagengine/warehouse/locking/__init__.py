"""The locks that keep statements apart, and the notes that sessions share. They are ours with any metastore."""
