"""Validating a user's networkx graph, and converting it to arrays."""

import reprlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.base.formatting import format_quantity
from mfode.errors import InputError, LimitError
from mfode.model.tables import NumberTable, is_symbolic, read_table


class GraphLimits(NamedTuple):
    """The largest graph that a `kind` of model, such as ``network``, can have."""

    kind: str
    max_vertices: int
    max_edges: int

    def check_size(self, vertex_count: int, edge_count: int) -> None:
        """Raise `LimitError` if either count exceeds its limit."""
        for noun, count, limit in (
            ("vertices", vertex_count, self.max_vertices),
            ("edges", edge_count, self.max_edges),
        ):
            if count > limit:
                size = f"{count:,}" if count <= 10**15 else "over 10¹⁵"
                raise LimitError(f"a {self.kind} can have at most {limit:,} {noun}, not {size}")


class GraphArrays(NamedTuple):
    """The `vertices` of a graph, and its `edges` ``[edge, end]`` as indices into them.

    `weights` has a positive number for each edge. `name` describes the graph in headings.
    """

    vertices: tuple[Any, ...]
    edges: NDArray[np.intp]
    weights: NumberTable
    is_directed: bool
    name: str


def convert_graph(graph: Any, weight: str | None, limits: GraphLimits) -> GraphArrays:
    """Return the edges of `graph`, unless it is invalid or exceeds `limits`.

    `weight` is the name of the edge attribute that holds the weights, which default to 1.
    """
    import networkx as nx

    kind = limits.kind
    if not isinstance(graph, nx.Graph):
        raise InputError(
            f"a {kind} needs a networkx graph, such as mfode.networks.read_graph('cycle:10'), "
            f"not {reprlib.repr(graph)}"
        )
    if graph.is_multigraph():
        raise InputError(f"a {kind} cannot be a multigraph: convert it with networkx.Graph(graph)")
    limits.check_size(len(graph), graph.number_of_edges())
    if not graph:
        raise InputError(f"a {kind} needs at least one edge, and the graph is empty")
    for vertex in nx.nodes_with_selfloops(graph):
        raise InputError(f"the vertex {vertex!r} has a self-loop: remove that edge")
    for vertex in nx.isolates(graph):
        raise InputError(f"the vertex {vertex!r} is isolated, so it has no partner: remove it")
    indices = {vertex: index for index, vertex in enumerate(graph)}
    edges = list(graph.edges(data=True))
    if weight not in (None, "weight") and not any(weight in data for *_, data in edges):
        raise InputError(f"no edge has the attribute {weight!r}: correct weight=, or omit it")
    weights = [data.get(weight, 1) for *_, data in edges]
    table = read_table(weights, "the edge weights", {"edge": [""] * len(edges)})
    for index in np.flatnonzero(table.where(lambda value: not is_symbolic(value) and value <= 0)):
        raise InputError(
            f"the edge {edges[index][:2]!r} has the {'negative' if table.exact[index] else 'zero'} "
            f"weight {weights[index]}, and edge weights must be positive"
        )
    ends = np.array([(indices[tail], indices[head]) for tail, head, _ in edges], np.intp)
    size = f"a graph with {len(graph):,} vertices and {format_quantity(len(edges), 'edge')}"
    name = " ".join(str(graph.name).split()) or size
    return GraphArrays(tuple(graph), ends, table, graph.is_directed(), name)
