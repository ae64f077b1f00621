"""Executors, progress bars, memory limits, and loading users' modules."""
