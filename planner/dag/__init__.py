"""Vertices and edges, and the two ways to cut a plan into them."""
