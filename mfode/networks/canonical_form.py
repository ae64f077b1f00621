"""The canonical form of a graph with coloured vertices and edges, and the order of its group.

Colour refinement sorts the vertices into cells. Where every pair of vertices from two cells is
adjacent, the edges of the commonest colour carry no information, and are removed. The connected
components of the rest are treated recursively. That decides trees, complete graphs and graphs
without symmetry. Only a component that does not reduce needs the search of `graphs.canonical`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import factorial, prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.canonical import compute_canonical_labelling, find_automorphisms
from mfode.graphs.edge_lists import Indices, label_components

# For each vertex, the colour of its edge to each neighbour.
Adjacency = Sequence[Mapping[int, int]]


class GraphForm(NamedTuple):
    """A `form` that is equal exactly for isomorphic graphs, and the number of automorphisms."""

    form: bytes
    group_order: int


def compute_graph_form(vertex_colours: Indices, edges: Indices, edge_colours: Indices) -> GraphForm:
    """Return the form of the graph with `edges` ``[edge, end]``. Colours are small integers."""
    ranks = refine_colours(vertex_colours, edges, edge_colours)
    order = ranks.argsort()
    header = _encode_integers(vertex_colours[order]), _encode_integers(ranks[order])
    if ranks.max() + 1 == len(ranks):
        return GraphForm(_join_parts([*header, _encode_edges(ranks[edges], edge_colours)]), 1)
    is_removed = _find_uninformative_edges(ranks, edges, edge_colours)
    removed = _encode_edges(ranks[edges[is_removed]], edge_colours[is_removed])
    edges, edge_colours = edges[~is_removed], edge_colours[~is_removed]
    components = label_components(len(ranks), edges)
    if not is_removed.any() and not components.any():
        core = _search_form(ranks, edges, edge_colours)
        return GraphForm(_join_parts([*header, core.form]), core.group_order)
    is_isolated = np.bincount(components)[components] == 1
    parts = Counter(GraphForm(_encode_integers(rank), 1) for rank in ranks[is_isolated])
    for component in np.unique(components[~is_isolated]):
        is_member = components == component
        is_inside, indices = is_member[edges[:, 0]], is_member.cumsum() - 1
        part = ranks[is_member], indices[edges[is_inside]], edge_colours[is_inside]
        parts[_compute_component_form(*map(_encode_integers, part))] += 1
    return GraphForm(
        _join_parts([*header, removed, *sorted(part.form for part in parts.elements())]),
        prod(part.group_order**count * factorial(count) for part, count in parts.items()),
    )


def find_generators(vertex_count: int, edges: Indices, edge_colours: Indices) -> list[Indices]:
    """Return generators of the group of automorphisms, each as the image of every vertex."""
    matrix = _build_matrix(np.zeros(vertex_count, np.intp), edges, edge_colours)
    return [
        np.array([automorphism.get(vertex, vertex) for vertex in range(vertex_count)])
        for automorphism in find_automorphisms(matrix)
    ]


def refine_colours(vertex_colours: Indices, edges: Indices, edge_colours: Indices) -> Indices:
    """Return the rank of each vertex's cell, after splitting cells by their neighbourhoods.

    Neighbourhoods are compared by a hash. A collision leaves a cell unsplit, which costs time and
    changes no result, since every isomorphism still preserves the ranks.
    """
    cells, ranks = np.unique(vertex_colours, return_inverse=True)
    vertices, neighbours = edges.ravel(), edges[:, ::-1].ravel()
    offsets = edge_colours.repeat(2) * len(ranks) + 1
    cell_count = 0
    while cell_count < len(cells) < len(ranks):
        cell_count = len(cells)
        hashes = (offsets + ranks[neighbours]).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        hashes = (hashes ^ hashes >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
        # The sums of 30-bit hashes are exact in floating point.
        sums = np.bincount(vertices, (hashes >> np.uint64(34)).astype(float), len(ranks))
        cells, ranks = np.unique((ranks << 44) + sums.astype(np.intp), return_inverse=True)
    return ranks


def group_twin_vertices(adjacency: Adjacency, vertices: Iterable[int]) -> list[list[int]]:
    """Group `vertices` into *twins*: those whose exchange is an automorphism."""
    groups: list[list[int]] = []
    for vertex in vertices:
        own_edges = adjacency[vertex]
        for group in groups:
            other_edges = adjacency[group[0]]
            if len(own_edges) == len(other_edges) and all(
                neighbour == group[0] or other_edges.get(neighbour) == colour
                for neighbour, colour in own_edges.items()
            ):
                group.append(vertex)
                break
        else:
            groups.append([vertex])
    return groups


@lru_cache(maxsize=512)
def _compute_component_form(*encoded_arrays: bytes) -> GraphForm:
    """Return `compute_graph_form` of encoded arguments, since a search repeats most components."""
    ranks, ends, colours = (np.frombuffer(data, ">i4").astype(np.intp) for data in encoded_arrays)
    return compute_graph_form(ranks, ends.reshape(-1, 2), colours)


def _find_uninformative_edges(
    ranks: Indices, edges: Indices, edge_colours: Indices
) -> NDArray[np.bool_]:
    """Return the edges of the commonest colour between two cells that are completely joined."""
    first, second = np.sort(ranks[edges]).T
    sizes = np.bincount(ranks)
    pair_counts = sizes[first] * (sizes[second] - (first == second)) // (1 + (first == second))
    _, pairs, edge_counts = np.unique(
        first * len(ranks) + second, return_inverse=True, return_counts=True
    )
    colour_count = edge_colours.max(initial=0) + 1
    _, kinds, kind_counts = np.unique(
        pairs * colour_count + edge_colours, return_inverse=True, return_counts=True
    )
    scores, max_scores = kind_counts[kinds] * colour_count + edge_colours, 0 * edge_counts
    np.maximum.at(max_scores, pairs, scores)
    return np.asarray((edge_counts[pairs] == pair_counts) & (scores == max_scores[pairs]))


def _search_form(ranks: Indices, edges: Indices, edge_colours: Indices) -> GraphForm:
    labelling = compute_canonical_labelling(_build_matrix(ranks, edges, edge_colours))
    order = np.array(labelling.rows)
    form = _join_parts(
        [_encode_integers(ranks[order]), _encode_edges(order.argsort()[edges], edge_colours)]
    )
    return GraphForm(form, labelling.group_order)


def _build_matrix(ranks: Indices, edges: Indices, edge_colours: Indices) -> NDArray[np.int64]:
    """Return the graph as a matrix whose distinct diagonal ties each row to its column."""
    from scipy.sparse.csgraph import shortest_path

    size, (tails, heads) = len(ranks), edges.T
    is_edge = np.zeros((size, size))
    is_edge[tails, heads] = 1
    # With the distances as colours, a long cycle is refined in one pass.
    distances = shortest_path(is_edge, "D", directed=False, unweighted=True)
    matrix = np.nan_to_num(distances, posinf=0).astype(np.int64)
    matrix[tails, heads] = matrix[heads, tails] = 2 * size + edge_colours
    np.fill_diagonal(matrix, size + ranks)
    return matrix


def _encode_edges(ends: Indices, colours: Indices) -> bytes:
    columns = np.array([*np.sort(ends).T, colours])
    return _encode_integers(columns[:, np.lexsort(columns)])


def _encode_integers(integers: Any) -> bytes:
    return np.asarray(integers, ">i4").tobytes()


def _join_parts(parts: Iterable[bytes]) -> bytes:
    return b"".join(len(part).to_bytes(4) + part for part in parts)
