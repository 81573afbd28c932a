"""The physical plan: its operators and exchanges, and its cut into a tez DAG or mr jobs."""
