"""Adjacency matrices and connected components of a graph with `edges` ``[edge, end]``."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

NO_EDGE = -1


def list_complete_edges(state_count: int, signal_count: int) -> Indices:
    """Return the edges of a game, row by row. The signals follow the states among the vertices."""
    return np.argwhere(np.ones((state_count, signal_count))) + np.array([0, state_count])


def index_edges(vertex_count: int, edges: Indices) -> Indices:
    """Return the index of the edge between each pair of vertices, or `NO_EDGE`."""
    indices, (tails, heads) = np.full((vertex_count, vertex_count), NO_EDGE), edges.T
    indices[tails, heads] = indices[heads, tails] = np.arange(len(edges))
    return indices


def build_sparse_adjacency(vertex_count: int, edges: Indices) -> Any:
    """Return the symmetric adjacency matrix, as a scipy array of integers."""
    from scipy.sparse import csr_array

    arcs = np.concatenate([edges, edges[:, ::-1]]).astype(np.int32)
    return csr_array((np.ones(len(arcs), np.intp), tuple(arcs.T)), (vertex_count, vertex_count))


def label_components(vertex_count: int, edges: Indices) -> Indices:
    """Return for each vertex the smallest vertex of its connected component."""
    labels = np.arange(vertex_count)
    while (labels[edges[:, 0]] != labels[edges[:, 1]]).any():
        roots = labels[edges]
        np.minimum.at(labels, roots.max(axis=1), roots.min(axis=1))
        while (labels != labels[labels]).any():
            labels = labels[labels]
    return labels
