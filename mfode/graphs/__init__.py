"""Graphs between states and signals: supports, stars, property (P), symmetry and classes."""
