"""Files to batches and back. Knows no SQL."""
