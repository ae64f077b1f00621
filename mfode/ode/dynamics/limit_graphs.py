"""The limit graph of a solution of the mean-field ODE, in a game or in a network.

Let r = w y / H be an edge's relative fitness, and ε = 1e-6. The *graph* of a point has the edges
with r within ε of 1. A vertex with no such edge is *vanishing*. A start is *settled* when

1. its graph is made of stars of constant w, and holds all but ε of the mass of its vertices;
2. every other edge has r < ε, unless just one of its ends is vanishing;
3. no vanishing vertex i can invade. Its weight concentrates on the partner j that is now its
   fittest, and r there tends to w_ij / (x_j H), which must be below 1 − 100 ε;
4. no two adjacent vanishing vertices can invade together. The efficiency of the edge between them
   grows at a rate within ε H of H − N_i − N_j, which must be below −100 ε H.

No threshold is put on a share x_ij, since a leaf of a star can keep any share, however small.
"""

import numpy as np

from mfode.graphs.incidence import Incidence
from mfode.model.formulas import Array

_EPSILON = 1e-6
_MARGIN = 100 * _EPSILON
# Arrays are ``[start, end, edge]``, as for `Incidence`.
_GRAPH_AXES = (1, 2)


def detect_limit_graphs(
    incidence: Incidence, colours: Array, logs: Array, fitness: Array
) -> tuple[Array, Array]:
    """Return which starts satisfy conditions 1 to 4, and the graph ``[start, edge]`` of each.

    `colours` has the rank of each edge's w. `logs` has the logarithms of the weights, and
    `fitness` their r, both ``[start, edge]``.
    """
    reduce, on_face = incidence.reduce, (logs > -np.inf)[:, None]
    fitness = np.where(on_face, fitness[:, None], 0)
    graphs = np.abs(fitness - 1) < _EPSILON
    has_better_edge = graphs & (colours < reduce(np.maximum, graphs * colours))
    settled = incidence.is_star_forest(graphs) & ~has_better_edge.any(axis=_GRAPH_AXES)
    logs, on_face = logs[settled, None], on_face[settled]
    fitness, edges = fitness[settled], graphs[settled]

    with np.errstate(invalid="ignore"):  # a vertex off the face has no shares
        weights = np.exp(logs - reduce(np.maximum, logs))
        shares = np.nan_to_num(weights / reduce(np.add, weights))
    in_graph = reduce(np.logical_or, edges)
    ends_in_graph = in_graph.sum(axis=1, keepdims=True)
    fittest = on_face & (fitness >= (1 - _MARGIN) * reduce(np.maximum, fitness))
    efficiency_of_ends = reduce(np.add, shares * fitness).sum(axis=1, keepdims=True)
    violations = in_graph & (reduce(np.add, shares * ~edges) > _EPSILON)
    violations |= (ends_in_graph != 1) & ~edges & (fitness >= _EPSILON)
    violations |= ~in_graph & fittest & (fitness >= (1 - _MARGIN) * shares)
    violations |= (ends_in_graph == 0) & on_face & (efficiency_of_ends < 1 + _MARGIN)
    settled[settled] = edges.any(axis=_GRAPH_AXES) & ~violations.any(axis=_GRAPH_AXES)
    return settled, graphs[:, 0]
