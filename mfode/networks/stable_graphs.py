"""The stable graphs of a network: its spanning star forests that have w constant on each star."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mfode.base.attributes import convert_property_errors
from mfode.base.formatting import format_large_count
from mfode.base.table import Table
from mfode.errors import InputError
from mfode.graphs.networkx_conversion import is_networkx
from mfode.graphs.stable_graphs import LazySequence
from mfode.graphs.supports import to_support
from mfode.model.model import Model
from mfode.model.tables import require_numbers
from mfode.networks.class_search import list_stable_classes
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network, find_network, make_network_model
from mfode.networks.subgraphs import SubgraphClass, make_subgraph, to_adjacency_matrix

if TYPE_CHECKING:
    import networkx

_BATCH_ENTRIES = 100_000


def count_stable_graphs(graph: Any, *, weight: str | None = "weight") -> dict[int, int]:
    """Count the stable graphs of the network on `graph`, exactly and without listing them.

    These are the subgraphs in which every vertex has an edge and every component is a star, with
    one reward on all its edges. A single edge is one star.

    Parameters
    ----------
    graph : networkx.Graph
    weight : str or None
        The edge attribute that holds the rewards, as for `make_network_model`.

    Returns
    -------
    dict
        The number of labelled graphs for each number of stars that occurs, in increasing order.

    Raises
    ------
    LimitError
        Before counting, if the graph is too wide. The limit for a square grid is 9×9.

    Examples
    --------
    >>> import networkx
    >>> count_stable_graphs(networkx.petersen_graph())
    {3: 30, 4: 155, 5: 6}
    """
    model = make_network_model(graph, weight=weight)
    require_numbers(model.symbols, "count_stable_graphs")
    network = find_network(model)
    assert network is not None
    return NetworkStableGraphs(model, network).count_by_stars


@convert_property_errors
@dataclass(frozen=True, repr=False)
class NetworkStableClasses(LazySequence[Model, SubgraphClass]):
    """The stable graphs up to automorphism, with the greatest H first.

    It has ``.count``, ``.count_by_H``, ``[k]``, iteration and ``.sample()``, and its items are
    `SubgraphClass` objects.
    """

    network: Network

    @property
    def count(self) -> int:
        """The number of classes."""
        return len(list_stable_classes(self.network))

    @property
    def count_by_H(self) -> dict[Any, int]:
        """The number of classes for each value of H, greatest first."""
        return dict(Counter(item.H for item in self))

    def table(self) -> Table:
        """List each class with its H and its number of labelled graphs."""
        rows = [(item.label, item.H, item.copies) for item in self]
        return Table(("class", "H", "copies"), rows, f"Stable graphs of the {self.game}")

    def __repr__(self) -> str:
        return f"<Classes of stable graphs of the {self.game}: {self.count:,}>"

    @property
    def _vertex_count(self) -> int:
        return len(self.network.vertices)

    def _build_items(self, ranks: Sequence[int]) -> Iterator[SubgraphClass]:
        return map(list_stable_classes(self.network).__getitem__, ranks)


@convert_property_errors
@dataclass(frozen=True, repr=False)
class NetworkStableGraphs(LazySequence[Model, "networkx.Graph"]):
    """The labelled stable graphs of a network, in a fixed order.

    It has ``.count``, ``.count_by_H``, ``[k]``, iteration and ``.sample()``. Its items are
    networkx graphs on the vertices of the network.
    """

    network: Network

    @property
    def count(self) -> int:
        """The number of graphs."""
        return get_coloured_graph(self.network).star_forests.count

    @property
    def count_by_stars(self) -> dict[int, int]:
        """The number of graphs for each number of stars, in increasing order."""
        return dict(get_coloured_graph(self.network).star_forests.count_by_stars)

    @property
    def count_by_H(self) -> dict[Fraction, int]:
        """The number of graphs for each H, greatest first. Unequal w need the `classes`."""
        if get_coloured_graph(self.network).has_constant_w:
            w = self.network.w[0]
            return {stars * w: count for stars, count in reversed(self.count_by_stars.items())}
        counts: Counter[Any] = Counter()
        for item in self.classes:
            counts[item.H] += item.copies
        return dict(counts)

    @cached_property
    def classes(self) -> NetworkStableClasses:
        """The same graphs up to the automorphisms that preserve w."""
        return NetworkStableClasses(self.game, self.network)

    def support(self, index: int) -> NDArray[np.bool_]:
        """Return graph number `index` as a Boolean adjacency matrix."""
        forests = get_coloured_graph(self.network).star_forests
        return self.network.to_table(forests.unrank([self._normalise_index(index)])[0])

    def table(self) -> Table:
        """Count the labelled graphs for each number of stars."""
        rows = list(reversed(self.count_by_stars.items()))
        return Table(("stars", "labelled"), rows, f"Stable graphs of the {self.game}")

    def __contains__(self, graph: Any) -> bool:
        """Return whether an adjacency matrix, or a graph on the same vertices, is an item."""
        network, size = self.network, self._vertex_count
        if is_networkx(graph):
            graph = to_adjacency_matrix(network, graph.to_undirected(), None, "graph") > 0
        matrix = to_support(graph)
        if matrix.shape != (size, size):
            raise InputError(f"graph must be a {size}×{size} adjacency matrix, not {matrix.shape}")
        subgraph = make_subgraph(network, network.select_edges(matrix))
        is_subgraph = np.array_equal(subgraph.to_array(), matrix)
        return is_subgraph and subgraph.H is not None and not subgraph.unused_vertices

    def __repr__(self) -> str:
        return f"<Stable graphs of the {self.game}: {format_large_count(self.count)}>"

    @property
    def _vertex_count(self) -> int:
        return len(self.network.vertices)

    def _build_items(self, ranks: Sequence[int]) -> Iterator["networkx.Graph"]:
        forests = get_coloured_graph(self.network).star_forests
        batch_size = max(1, _BATCH_ENTRIES // len(self.network.edges))
        while ranks:
            for mask in forests.unrank(ranks[:batch_size]):
                yield make_subgraph(self.network, mask).to_networkx()
            ranks = ranks[batch_size:]
