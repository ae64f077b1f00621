"""Exact linear algebra and polyhedra, over fractions or rational functions."""
