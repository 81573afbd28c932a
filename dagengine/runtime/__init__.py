"""Runs a DAG: scheduler, tasks, edges and the run record."""
