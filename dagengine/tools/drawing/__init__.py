"""Pictures of plans and runs. Graphviz places the boxes of a diagram; the modules here draw everything as SVG."""
