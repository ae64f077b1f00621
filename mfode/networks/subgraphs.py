"""The subgraphs of a network, and their classes under the automorphisms that preserve w."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_quantity
from mfode.errors import InputError
from mfode.graphs.edge_lists import Indices, label_components
from mfode.graphs.supports import SupportRows, to_tuples
from mfode.networks.canonical_form import GraphForm
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network

if TYPE_CHECKING:
    import networkx

_MAX_LISTED_SIZES = 8


class Component(NamedTuple):
    """The indices of the `vertices` and the `edges` of a connected component that has an edge.

    `centre` is None unless it is a star. That of a single edge is its first end.
    """

    vertices: tuple[int, ...]
    edges: tuple[int, ...]
    centre: int | None


@dataclass(frozen=True, repr=False)
class Subgraph:
    """Some edges of a network, such as a stable graph or the limit graph of a run.

    Attributes
    ----------
    network : Network
    edge_indices : tuple of int
        Increasing indices into ``network.edges``.
    """

    network: Network = field(compare=False)
    edge_indices: tuple[int, ...]

    @cached_property
    def degrees(self) -> Indices:
        """The number of edges at each vertex."""
        return np.bincount(self._ends.ravel(), minlength=len(self.network.vertices))

    @cached_property
    def components(self) -> tuple[Component, ...]:
        """The connected components that have an edge."""
        labels = label_components(len(self.network.vertices), self._ends).tolist()
        degrees, ends = self.degrees.tolist(), self._ends.tolist()
        parts: dict[int, tuple[set[int], list[int]]] = {}
        for edge, (tail, head) in zip(self.edge_indices, ends, strict=True):
            vertices, edges = parts.setdefault(labels[tail], (set(), []))
            vertices.update((tail, head))
            edges.append(edge)
        components = []
        for vertices, edges in parts.values():
            centre = min((v for v in vertices if degrees[v] == len(edges)), default=None)
            components.append(Component(tuple(sorted(vertices)), tuple(edges), centre))
        return tuple(components)

    @cached_property
    def star_count(self) -> int:
        """The number of components that are stars. A single edge is one star."""
        return sum(component.centre is not None for component in self.components)

    @property
    def unused_vertices(self) -> tuple[Any, ...]:
        """The vertices that have no edge."""
        return tuple(self.network.vertices[v] for v in np.flatnonzero(self.degrees == 0))

    @property
    def is_perfect(self) -> bool:
        """Whether it is a perfect matching, on which every call is returned."""
        return bool((self.degrees == 1).all())

    @cached_property
    def H(self) -> Fraction | None:
        """The payoff, if every component is a star of constant w: the sum of those w. Else None."""
        graph = get_coloured_graph(self.network)
        colours, star_colours = graph.colours.tolist(), Counter[int]()
        for _, edges, centre in self.components:
            if centre is None or any(colours[edge] != colours[edges[0]] for edge in edges):
                return None
            star_colours[colours[edges[0]]] += 1
        return sum((graph.w_values[c] * count for c, count in star_colours.items()), Fraction(0))

    @property
    def support(self) -> SupportRows:
        """The adjacency matrix, of 0 and 1, in the order of ``network.vertices``."""
        return to_tuples(self.to_array())

    @property
    def label(self) -> str:
        """The `edge_list`."""
        return self.edge_list

    @property
    def edge_list(self) -> str:
        """The edges as text. In ``0–1+4, 2–3``, the vertex 0 is joined to 1 and to 4."""
        names, terms = [str(vertex) for vertex in self.network.vertices], []
        for vertices, edges, centre in self.components:
            if centre is None:
                terms += [f"{names[i]}–{names[j]}" for i, j in self.network.edges[list(edges)]]
            else:
                leaves = "+".join(names[vertex] for vertex in vertices if vertex != centre)
                terms.append(f"{names[centre]}–{leaves}")
        return ", ".join(terms)

    @property
    def shape_label(self) -> str:
        """The sizes of the components, as in ``3 stars: 4+3+3 vertices``."""
        stars = [len(part.vertices) for part in self.components if part.centre is not None]
        others = [part for part in self.components if part.centre is None]
        terms = [f"{format_quantity(len(stars), 'star')}: {_format_sizes(stars)}"] if stars else []
        if others:
            terms.append(
                f"{format_quantity(len(others), 'non-star')}: "
                f"{_format_sizes([len(part.vertices) for part in others])}, "
                f"{sum(len(part.edges) for part in others)} edges"
            )
        unused_count = len(self.unused_vertices)
        return "; ".join(terms + [f"{unused_count} unused"] * bool(unused_count))

    def to_array(self) -> NDArray[np.bool_]:
        """Return the Boolean adjacency matrix."""
        return self.network.to_table(np.isin(range(len(self.network.edges)), self.edge_indices))

    def to_block(self, component: Component, values: NDArray[Any]) -> NDArray[Any]:
        """Return the `values` ``[edge]`` of one component as a symmetric matrix on its vertices."""
        edges, block = list(component.edges), np.zeros((len(component.vertices),) * 2, values.dtype)
        tails, heads = np.searchsorted(component.vertices, self.network.edges[edges]).T
        block[tails, heads] = block[heads, tails] = values[edges]
        return block

    def to_networkx(self) -> "networkx.Graph":
        """Return the subgraph, with all the vertices of the network."""
        import networkx as nx

        vertices = self.network.vertices
        graph = nx.empty_graph(vertices)
        graph.add_edges_from((vertices[tail], vertices[head]) for tail, head in self._ends)
        return graph

    def to_dict(self) -> dict[str, Any]:
        """Return the edges, as pairs of vertex indices, and H, as JSON data."""
        potential = None if self.H is None else str(self.H)
        return {"edges": self._ends.tolist(), "stars": self.star_count, "H": potential}

    def __lt__(self, other: "Subgraph") -> bool:
        return (self._rank, self.edge_indices) < (other._rank, other.edge_indices)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.label}>"

    @cached_property
    def _rank(self) -> tuple[Any, ...]:
        sizes = sorted((len(part.vertices) for part in self.components), reverse=True)
        return -(self.H or 0), -self.star_count, sizes, len(self.edge_indices)

    @cached_property
    def _ends(self) -> Indices:
        return self.network.edges[list(self.edge_indices)]


@dataclass(frozen=True, repr=False)
class SubgraphClass(Subgraph):
    """A class of subgraphs under the automorphisms that preserve w, given by one of its members.

    Attributes
    ----------
    canonical : GraphForm
        What identifies the class.
    qualifier : str or None
        What distinguishes its label from those of other classes with the same sizes. None stands
        for a digest of the canonical form.
    """

    edge_indices: tuple[int, ...] = field(compare=False)
    canonical: GraphForm
    qualifier: str | None = field(default=None, compare=False)

    @property
    def copies(self) -> int:
        """The orbit size: the number of subgraphs in the class."""
        return get_coloured_graph(self.network).group_order // self.canonical.group_order

    @property
    def label(self) -> str:
        """The `shape_label`, with the `qualifier` in brackets."""
        qualifier = self.qualifier
        if qualifier is None:
            qualifier = "#" + hashlib.sha256(self.canonical.form).hexdigest()[:10]
        return f"{self.shape_label} ({qualifier})" if qualifier else self.shape_label

    def __lt__(self, other: Any) -> bool:
        return (self._rank, self.canonical) < (other._rank, other.canonical)


def make_subgraph(network: Network, is_included: NDArray[np.bool_]) -> Subgraph:
    """Return the subgraph with the edges for which `is_included` ``[edge]`` is true."""
    return Subgraph(network, tuple(np.flatnonzero(is_included).tolist()))


def to_adjacency_matrix(
    network: Network, graph: "networkx.Graph", weight: str | None, argument_name: str
) -> NDArray[Any]:
    """Return the `weight` of each edge of `graph`, by default 1, in the order of the vertices."""
    if set(graph) != set(network.vertices):
        raise InputError(f"the nodes of {argument_name} must be the vertices of the network")
    indices = {vertex: index for index, vertex in enumerate(network.vertices)}
    matrix = np.zeros((len(indices),) * 2, object)
    for tail, head, data in graph.edges(data=True):
        matrix[indices[tail], indices[head]] = data.get(weight, 1)
        if not graph.is_directed():
            matrix[indices[head], indices[tail]] = data.get(weight, 1)
    return matrix


def make_class(network: Network, edge_indices: tuple[int, ...]) -> SubgraphClass:
    """Return the class of the subgraph with `edge_indices`, without a qualifier of its own."""
    form = get_coloured_graph(network).compute_form(edge_indices)
    return SubgraphClass(network, edge_indices, form)


def number_classes(classes: Sequence[SubgraphClass]) -> list[SubgraphClass]:
    """Qualify the `classes` that have equal sizes as ``type 1``, ``type 2`` and so on."""
    shapes = [item.shape_label for item in classes]
    totals, seen, numbered = Counter(shapes), Counter[str](), []
    for item, shape in zip(classes, shapes, strict=True):
        seen[shape] += 1
        qualifier = f"type {seen[shape]}" if totals[shape] > 1 else ""
        numbered.append(replace(item, qualifier=qualifier))
    return numbered


def _format_sizes(sizes: list[int]) -> str:
    sizes = sorted(sizes, reverse=True)
    if len(sizes) <= _MAX_LISTED_SIZES:
        return f"{'+'.join(map(str, sizes))} vertices"
    return f"{', '.join(f'{count} of {size}' for size, count in Counter(sizes).items())} vertices"
