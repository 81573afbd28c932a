"""What is built on sessions: comparing, drawing, the demo and TPC data."""
