"""The family of a network's equilibria that have one graph.

At an equilibrium x_ij = x_i x_j / w_ij on each edge of its graph. So the masses x_i are a positive
solution of Σ_j x_j / w_ij = 1, with the sum over the neighbours of i in the graph, and each such
solution is an equilibrium. The components are independent, and H is half the sum of the masses.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mfode.equilibrium.linear.polytope import Polytope
from mfode.equilibrium.network.spectrum import NetworkSpectrum
from mfode.graphs.supports import SupportRows
from mfode.model.formulas import Array
from mfode.networks.subgraphs import Component, Subgraph, SubgraphClass


class Solution(NamedTuple):
    """The equilibria on one component: their `H`, `dimension`, and `masses` unless it is a star."""

    H: Fraction
    dimension: int
    masses: Polytope | None


def solve_component(graph: Subgraph, component: Component) -> Solution | None:
    """Return the equilibria on one component of `graph`, or None if it has none."""
    w = graph.network.w
    if component.centre is not None:
        star_w, *others = set(w[list(component.edges)])
        return None if others else Solution(star_w, len(component.edges) - 1, None)
    masses = Polytope([[value or None for value in row] for row in graph.to_block(component, w)])
    if not masses.is_solvable:
        return None
    return Solution(masses.total / 2, masses.width - masses.rank, masses)


@dataclass(frozen=True, eq=False, repr=False)
class NetworkFamily:
    """The equilibria of a network that have one graph. It represents the class of that graph.

    Attributes
    ----------
    graph : SubgraphClass
    """

    graph: SubgraphClass

    @property
    def label(self) -> str:
        """The label of the class, such as ``3 stars: 4+3+3 vertices``."""
        return self.graph.label

    @property
    def support(self) -> SupportRows:
        """The adjacency matrix of the graph."""
        return self.graph.support

    @property
    def copies(self) -> int:
        """The orbit size: the number of graphs in the class."""
        return self.graph.copies

    @property
    def H(self) -> Fraction:
        """The expected payoff, which is also the sum of the weights of the edges."""
        return sum((solution.H for solution in self._solutions), Fraction(0))

    @property
    def dimension(self) -> int:
        """The dimension of the family."""
        return sum(solution.dimension for solution in self._solutions)

    @property
    def on_boundary(self) -> bool:
        """Whether some vertex is unused."""
        return bool(self.graph.unused_vertices)

    @property
    def stable(self) -> bool:
        """Whether no eigenvalue is positive; on the boundary, within the face."""
        return self.graph.star_count == len(self.graph.components)

    @cached_property
    def x(self) -> Array:
        """The central equilibrium ``[edge]``, in fractions. The edges of a star are equal."""
        network = self.graph.network
        x = np.full(len(network.edges), Fraction(0))
        for (vertices, edges, _), solution in zip(
            self.graph.components, self._solutions, strict=True
        ):
            if solution.masses is None:
                x[list(edges)] = solution.H / len(edges)
                continue
            masses = dict(zip(vertices, solution.masses.centre, strict=True))
            for edge, (tail, head) in zip(edges, network.edges[list(edges)].tolist(), strict=True):
                x[edge] = masses[tail] * masses[head] / network.w[edge]
        return x

    @cached_property
    def spectrum(self) -> NetworkSpectrum:
        """The spectrum at `x`. That of a stable family is the same at all its points."""
        return self.compute_spectrum(self.x)

    def compute_spectrum(self, x: Array) -> NetworkSpectrum:
        """Return the spectrum at the point `x` ``[edge]``, which must belong to the family."""
        return NetworkSpectrum(self.graph, x, [solution.dimension for solution in self._solutions])

    def to_dict(self) -> dict[str, Any]:
        """Return the family as JSON data. Its edges are pairs of vertex indices."""
        names = ("label", "dimension", "copies", "stable", "on_boundary")
        return self.graph.to_dict() | {"H": str(self.H)} | {n: getattr(self, n) for n in names}

    def __repr__(self) -> str:
        stability = ("stable" if self.stable else "unstable") + " in its face" * self.on_boundary
        return f"<Family {self.label}: H = {self.H}, dimension {self.dimension}, {stability}>"

    @cached_property
    def _solutions(self) -> list[Solution]:
        solutions = [solve_component(self.graph, part) for part in self.graph.components]
        assert all(solutions)
        return list(filter(None, solutions))


def has_equilibrium(graph: Subgraph) -> bool:
    """Return whether `graph` has an edge, and is the graph of some equilibrium."""
    return bool(graph.components) and all(solve_component(graph, c) for c in graph.components)
