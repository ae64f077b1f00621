"""The graph of a network with its edges coloured by w, and the structures cached for it."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from mfode.graphs.edge_lists import Indices, index_edges
from mfode.graphs.incidence import Incidence
from mfode.networks.canonical_form import GraphForm, compute_graph_form, refine_colours
from mfode.networks.network import Network
from mfode.networks.star_forests import StarForests


class ColouredGraph:
    """A network whose edges are coloured by the rank of their w, which must be numbers."""

    def __init__(self, network: Network) -> None:
        self.edges, self.vertex_count = network.edges, len(network.vertices)
        self.w_values: list[Fraction] = sorted(set(network.w))
        colour_by_w = {w: colour for colour, w in enumerate(self.w_values)}
        self.colours: Indices = np.array([colour_by_w[w] for w in network.w])
        self.w_array = np.array(self.w_values, float)[self.colours]
        self.has_constant_w = len(self.w_values) == 1

    @cached_property
    def adjacency(self) -> list[dict[int, int]]:
        """For each vertex, the colour of its edge to each neighbour."""
        adjacency: list[dict[int, int]] = [{} for _ in range(self.vertex_count)]
        for (tail, head), colour in zip(self.edges.tolist(), self.colours.tolist(), strict=True):
            adjacency[tail][head] = adjacency[head][tail] = colour
        return adjacency

    @cached_property
    def incidence(self) -> Incidence:
        """The reductions over the edges at each vertex."""
        return Incidence(self.edges)

    @cached_property
    def edge_indices(self) -> Indices:
        """The index of the edge between each pair of vertices, or −1."""
        return index_edges(self.vertex_count, self.edges)

    @cached_property
    def group_order(self) -> int:
        """The number of automorphisms that preserve w."""
        return self.compute_form(()).group_order

    @cached_property
    def star_forests(self) -> StarForests:
        """The stable graphs, unless the graph is too wide, which raises `LimitError`."""
        return StarForests(self.vertex_count, self.edges, self.colours)

    def compute_form(self, edges: Iterable[int], vertices: Iterable[int] = ()) -> GraphForm:
        """Return the canonical form of the graph with these `edges` and `vertices` marked."""
        vertex_colours, edge_colours = 2 * self._ranks, 2 * self.colours
        vertex_colours[list(vertices)] += 1
        edge_colours[list(edges)] += 1
        return compute_graph_form(vertex_colours, self.edges, edge_colours)

    @cached_property
    def _ranks(self) -> Indices:
        return refine_colours(np.zeros(self.vertex_count, np.intp), self.edges, self.colours)


@lru_cache(maxsize=8)
def get_coloured_graph(network: Network) -> ColouredGraph:
    """Return the cached `ColouredGraph` of `network`."""
    return ColouredGraph(network)
