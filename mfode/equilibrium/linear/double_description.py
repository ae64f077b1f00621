"""The double description method for polyhedra, and elimination, over any ordered field.

Numbers are objects that add, multiply, divide and compare with 0: flint's rationals, or the
functions of one symbol that `bifurcations` varies. No other operation is required.
"""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.model.contraction import Array

_BLOCK_SIZE = 256


class Polyhedron(NamedTuple):
    """A polyhedron by its vertices and rays, which are the rows of `corners`.

    A vertex starts with 1 and a ray with 0. `tight` marks the inequalities that each satisfies with
    equality. `dimension` is that of the space in which those inequalities are written.
    """

    corners: Array
    tight: NDArray[np.bool_]
    dimension: int

    def select(self, rows: Array) -> "Polyhedron":
        """Return the face that has these corners."""
        return Polyhedron(self.corners[rows], self.tight[rows], self.dimension)

    @property
    def centre(self) -> Array:
        """The mean of the corners, which lies inside a polytope."""
        return self.corners.sum(axis=0) / len(self.corners)

    def cut(self, normal: Array) -> "Polyhedron":
        """Return the part where normal · x ≥ 0, which every ray must satisfy."""
        terms = normal != 0
        values = self.corners[:, terms] @ normal[terms]
        is_inside, is_outside = values > 0, values < 0
        inner, outer = self._find_crossing_edges(is_inside, is_outside)
        new = self.corners[outer] * values[inner, None] - self.corners[inner] * values[outer, None]
        tight = np.vstack([self.tight[~is_outside], self.tight[inner] & self.tight[outer]])
        is_tight = np.append(~is_inside[~is_outside], np.ones(len(new), bool))
        corners = np.vstack([self.corners[~is_outside], new / new[:, :1]])
        return Polyhedron(corners, np.column_stack([tight, is_tight]), self.dimension)

    def _find_crossing_edges(self, is_inside: Array, is_outside: Array) -> tuple[Array, Array]:
        """Find the edges: pairs of corners whose common tight set no third corner contains."""
        tight, outside = self.tight.astype(np.float32), np.flatnonzero(is_outside)
        edges = [np.empty((2, 0), np.intp)]
        for first in range(0, len(outside), _BLOCK_SIZE):
            block = outside[first : first + _BLOCK_SIZE]
            for corner, is_near in zip(
                block, tight[block] @ tight.T >= self.dimension - 1, strict=True
            ):
                near = np.flatnonzero(is_near)
                endpoints = near[is_inside[near]]
                shared = tight[endpoints] * tight[corner]
                endpoints = endpoints[(shared @ (1 - tight[near].T) == 0).sum(axis=1) == 2]
                edges.append(np.array([endpoints, np.full_like(endpoints, corner)]))
        inner, outer = np.hstack(edges)
        return inner, outer


def find_pivots(matrix: Array) -> dict[int, tuple[int, Any]]:
    """Return the first independent columns, each with its pivot row and pivot entry."""
    pivot_by_column = {}
    for column_index in range(matrix.shape[1]):
        column, matrix = matrix[:, 0], matrix[:, 1:].copy()
        if len(rows := np.flatnonzero(column != 0)):
            matrix[rows] -= column[rows, None] * (matrix[rows[0]] / column[rows[:1]])
            pivot_by_column[column_index] = rows[0], column[rows[0]]
    return pivot_by_column


def compute_rank(matrix: Array) -> int:
    """Return the number of independent columns."""
    return len(find_pivots(matrix))


def compute_determinant(matrix: Array) -> Any:
    """Return the determinant of an invertible matrix."""
    rows, entries = zip(*find_pivots(matrix).values(), strict=True)
    inversion_count = sum(int(first > second) for first, second in combinations(rows, 2))
    return math.prod(entries, start=(-1) ** inversion_count)


def is_semidefinite(matrix: Array) -> bool:
    """Return whether a symmetric matrix has no negative eigenvalue."""
    while len(matrix):
        pivot, row, matrix = matrix[0, :1], matrix[0, 1:], matrix[1:, 1:]
        if pivot[0] > 0:
            matrix = matrix - np.outer(row, row / pivot)
        elif pivot[0] < 0 or (row != 0).any():
            return False
    return True
