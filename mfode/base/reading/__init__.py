"""Parsing of tables for `coercion.read_array`: to cells, a frame, and then a labelled array."""

from mfode.base.reading.readers import parse_matrix, read_matrix

__all__ = ["parse_matrix", "read_matrix"]
