"""Hand-built DAGs: Python functions joined by edges, as a plan of the operators that queries use."""
