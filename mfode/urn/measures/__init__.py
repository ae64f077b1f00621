"""Quantities computed from runs: measures, estimates, passage times and limit graphs."""
