"""The spectrum of the Jacobian at an equilibrium of a network, with one coordinate an edge.

Take an equilibrium with E edges on n vertices, and let P_ij = x_ij / x_i. On those edges the
Jacobian is I − D Bᵀ M⁻¹ B, for the incidence matrix B and the diagonal matrices D of the x_e and
M of the x_i. Since M⁻¹ B D Bᵀ = I + P, its eigenvalues are

- −λ for each eigenvalue λ of P, all of which are real;
- +1, with the further multiplicity E − n, which a tree lowers by 1;
- −1 for each edge of the network that has no weight.

A star with k leaves gives −1, and 0 with the multiplicity k − 1. Where a vertex has no weight, F
has no Jacobian, and the spectrum is that of the face: of the edges between the other vertices.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq_mat
from numpy.typing import NDArray

from mfode.equilibrium.linear.polytope import to_flint
from mfode.equilibrium.roots import Root, find_roots
from mfode.equilibrium.spectrum_base import EigenvalueList
from mfode.model.formulas import Array
from mfode.networks.subgraphs import Component, Subgraph

MAX_EXACT_VERTICES = 40
_DECIMAL_PLACES = 12


class NetworkSpectrum(EigenvalueList):
    """The eigenvalues at an equilibrium of a network: greatest first, repeated by multiplicity.

    All are real. Those of stars are fractions. Those of another component are fractions or sympy
    numbers if the point is exact and the component has at most 40 vertices, and otherwise floats.

    Attributes
    ----------
    x : array [edge]
        The equilibrium.
    """

    def __init__(self, graph: Subgraph, x: Array, nullities: Sequence[int]) -> None:
        """Take the dimension of the kernel of P on each component of `graph` as `nullities`."""
        self._graph, self.x, self._nullities = graph, x, nullities

    @property
    def positive(self) -> int:
        """The number of positive eigenvalues."""
        return int((self.numeric > 0).sum())

    @property
    def zero(self) -> int:
        """The number of zero eigenvalues, which is the dimension of the family."""
        return sum(self._nullities)

    @property
    def negative(self) -> int:
        """The number of negative eigenvalues."""
        return int((self.numeric < 0).sum())

    @cached_property
    def multiplicities(self) -> dict[Any, int]:
        """The multiplicity of each distinct eigenvalue, greatest first."""
        counts: Counter[Any] = Counter()
        for value, count in self._terms:
            counts[value.exact() if isinstance(value, Root) else value] += count
        return dict(counts)

    @property
    def numeric(self) -> NDArray[np.float64]:
        """The flat sequence as floats."""
        values, counts = zip(*self._terms, strict=True)
        return np.repeat(list(map(_to_float, values)), counts)

    def to_list(self) -> list[Any]:
        """Return the flat sequence as floats, for JSON."""
        return list(self.numeric.tolist())

    def __len__(self) -> int:
        return sum(count for _, count in self._terms)

    def _texts(self) -> Iterator[tuple[str, int]]:
        for value, count in self._terms:
            yield f"{value:#.4g}" if isinstance(value, float) else str(value), count

    @cached_property
    def _terms(self) -> list[tuple[Any, int]]:
        """Each eigenvalue as a fraction, an irrational `Root` or a float, and its multiplicity."""
        graph, counts = self._graph, Counter[Any]()
        is_used = graph.degrees > 0
        face_edge_count = int(is_used[graph.network.edges].all(axis=1).sum())
        counts[Fraction(-1)] = face_edge_count - len(graph.edge_indices)
        for component, nullity in zip(graph.components, self._nullities, strict=True):
            if component.centre is None:
                counts[Fraction(1)] += len(component.edges) - len(component.vertices)
                counts.update(self._find_eigenvalues(component, nullity))
            else:
                counts.update({Fraction(-1): 1, Fraction(0): nullity})
        return sorted((+counts).items(), key=lambda term: -_to_float(term[0]))

    def _find_eigenvalues(self, component: Component, nullity: int) -> list[Any]:
        """Return the eigenvalues of −P on `component`, repeated by multiplicity."""
        weights = self._graph.to_block(component, self.x)
        if weights.dtype == object and len(weights) <= MAX_EXACT_VERTICES:
            walk = -weights / weights.sum(axis=1, keepdims=True)
            polynomial = fmpq_mat(*walk.shape, list(map(to_flint, walk.flat))).charpoly()
            return [
                root if root.fraction is None else root.fraction
                for factor, count in polynomial.numer().factor()[1]
                for root in find_roots(tuple(map(int, factor.coeffs()))) * count
            ]
        weights = weights.astype(float)
        scales = np.sqrt(weights.sum(axis=1))
        values = np.linalg.eigvalsh(-weights / scales / scales[:, None]).round(_DECIMAL_PLACES)
        nonzero = sorted(values.tolist(), key=abs)[nullity:]
        return [Fraction(0)] * nullity + [Fraction(v) if abs(v) == 1 else v for v in nonzero]


def _to_float(value: Any) -> float:
    return float(value.value.real if isinstance(value, Root) else value)
