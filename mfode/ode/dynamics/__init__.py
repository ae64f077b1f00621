"""The equations: each one's right-hand side, its coordinates and its results."""
