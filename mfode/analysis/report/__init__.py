"""Rendering of an analysis as files: the page, its figures and its tables."""
