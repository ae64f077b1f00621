"""The equilibria of a `Model`: its families, their spectra, and their bifurcations."""
