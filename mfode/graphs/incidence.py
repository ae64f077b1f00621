"""Sums and maxima over the edges at each vertex, in time linear in the number of edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mfode.model import formulas
from mfode.model.formulas import Array


class Incidence:
    """The `edges` ``[edge, end]`` of a graph in which every vertex has an edge.

    Arrays are ``[..., end, edge]``. A value of the edge itself has one entry along ``end``, and a
    value of its two vertices has two, so ``values[..., ::-1, :]`` is that of the opposite vertex.
    """

    def __init__(self, edges: NDArray[np.intp]) -> None:
        self._ends = edges.T
        self._order = self._ends.ravel().argsort(kind="stable")
        self._offsets = np.unique(self._ends.ravel()[self._order], return_index=True)[1]

    def reduce(self, operation: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
        """Reduce `values` over the edges at each vertex, and return the result at each end."""
        flat = values.reshape(*values.shape[:-2], values.shape[-2] * values.shape[-1])
        ordered = flat.take(self._order % flat.shape[-1], axis=-1)
        return operation.reduceat(ordered, self._offsets, axis=-1).take(self._ends, axis=-1)

    def compute_efficiency(self, x: Array, w: Array) -> Array:
        """Return w_e y_e, which is 0 for an edge without mass."""
        masses = np.where(x == 0, 1, self.reduce(np.add, x))
        return w * formulas.compute_entry_efficiency(x, masses[..., :1, :], masses[..., 1:, :])

    def is_star_forest(self, graphs: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return whether each edge of `graphs` has an end of degree 1."""
        is_branching = self.reduce(np.add, graphs.astype(np.int32)) > 1
        return np.asarray(~(graphs & is_branching).all(axis=-2).any(axis=-1))
