"""Inference of the limit graph of a run from its state after finitely many rounds.

In ODE time an edge's weight grows at the rate w_e y_e, and a vertex's mass at the rate N_v. On the
limit graph an edge grows as fast as both its endpoints; off it, the edge grows more slowly. Shares
of the total weight cannot decide this: those within a star are Pólya limits, and can be tiny.

The result is a forecast, not a proof. ``docs/theory/limit-law.md`` measures its error rate.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.edge_lists import list_complete_edges
from mfode.graphs.incidence import Incidence
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.game import Game
from mfode.networks.coloured_graph import get_coloured_graph
from mfode.networks.network import Network

BoolArray = NDArray[np.bool_]
Floats = NDArray[np.float64]

# An edge is established when it has this many reinforcements, this share of one of its endpoints,
# and this growth rate relative to its slower endpoint. Below the last rate it is vanishing.
_MIN_REINFORCEMENTS = 50
_MIN_LEAF_SHARE = 0.9
_MIN_ESTABLISHED_RATE = 0.5
_MAX_VANISHING_EDGE_RATE = 0.2
# The same for a vertex that drops out, with powers of time for its growth.
_MAX_VANISHING_VERTEX_RATE = 0.05
_STANDARD_ERRORS = 5
# An edge blows up when its blow-up criterion reaches 1. Below this value, random fluctuations cause
# that once in 2,500 times.
_MAX_BLOW_UP_CRITERION = 0.25

_EDGES_PER_BATCH = 50_000
# Arrays are ``[run, end, edge]``, as for `Incidence`.
_GRAPH_AXES = (1, 2)


class _Edges(NamedTuple):
    """The graph of a game or a network. `colours` has the rank of each edge's w."""

    incidence: Incidence
    w: Floats
    colours: NDArray[np.intp]
    rewards: Floats
    initial: Floats


def infer_limit_graphs(game: Game, counts: NDArray[np.int64]) -> tuple[BoolArray, BoolArray]:
    """Return whether each run has settled, and its limit graph, which is empty if unsettled.

    `counts` holds the reinforcements ``[run, states, signals]``. A state or signal that drops out
    has no edge, and w is constant on each star, so the graph always carries an equilibrium.
    """
    tables: tuple[NDArray[Any], ...] = (
        game.w_array,
        get_symmetry_group(game).colours,
        game.reward_array,
        game.initial_array,
    )
    edges = _Edges(
        Incidence(list_complete_edges(*game.shape)), *(table.ravel() for table in tables)
    )
    settled, graphs = _infer_in_batches(edges, counts.reshape(len(counts), len(edges.w)))
    return settled, graphs.reshape(counts.shape)


def infer_network_limit_graphs(network: Network, weights: Floats) -> tuple[BoolArray, BoolArray]:
    """Do the same from a network's `weights`. They and the graphs are ``[run, vertex, vertex]``."""
    graph = get_coloured_graph(network)
    rewards, initial = network.rewards.astype(float), network.initial.astype(float)
    edges = _Edges(graph.incidence, graph.w_array, graph.colours, rewards, initial)
    counts = np.rint((network.select_edges(weights) - initial) / rewards)
    settled, graphs = _infer_in_batches(edges, counts)
    return settled, network.to_table(graphs)


def _infer_in_batches(edges: _Edges, counts: NDArray[np.number]) -> tuple[BoolArray, BoolArray]:
    settled, graphs = np.empty(len(counts), bool), np.empty(counts.shape, bool)
    batch_size = max(1, _EDGES_PER_BATCH // len(edges.w))
    for first in range(0, len(counts), batch_size):
        batch = slice(first, first + batch_size)
        settled[batch], graphs[batch, None] = _infer_batch(edges, counts[batch, None])
    return settled, graphs & settled[:, None]


def _infer_batch(edges: _Edges, counts: NDArray[np.number]) -> tuple[BoolArray, BoolArray]:
    incidence, w, reduce = edges.incidence, edges.w, edges.incidence.reduce
    weights = edges.initial + edges.rewards * counts
    x = weights / weights.sum(axis=_GRAPH_AXES, keepdims=True)
    masses = reduce(np.add, x)
    shares, rates = x / masses, incidence.compute_efficiency(x, w)
    vertex_rates = reduce(np.add, shares * rates)
    relative_rate = rates / vertex_rates.min(axis=1, keepdims=True)
    dominates_leaf = x > _MIN_LEAF_SHARE * masses.min(axis=1, keepdims=True)
    established = (
        dominates_leaf & (counts > _MIN_REINFORCEMENTS) & (relative_rate > _MIN_ESTABLISHED_RATE)
    )
    vanishing = relative_rate < _MAX_VANISHING_EDGE_RATE
    if not edges.colours.any():
        return _has_settled_on_stars(incidence, established, vanishing, np.True_), established

    vanishing_ends = _find_vanishing_ends(edges, x * rates, shares, counts, rates / vertex_rates)
    active = ~vanishing_ends.any(axis=1, keepdims=True)
    established &= active
    settled = _has_settled_on_stars(incidence, established, vanishing, active)

    # A leaf of lower w than its star's greatest grows like a power of time below 1: it drops out.
    colours = np.where(established, edges.colours, -1)
    graphs = established & (colours == reduce(np.maximum, colours).max(axis=1, keepdims=True))
    star_w = reduce(np.maximum, established * w).max(axis=1, keepdims=True)
    leaf_powers = reduce(np.maximum, established * w / np.maximum(star_w, w))
    # A vanishing vertex grows faster than in the limit for as long as leaves that will drop out
    # weaken its partners. Its exponent is the lesser of the current and the limiting one.
    potential = (x * rates).sum(axis=_GRAPH_AXES, keepdims=True)
    partner_gains = reduce(np.add, x * incidence.compute_efficiency(x * graphs, w))[:, ::-1]
    limit_powers = reduce(np.add, shares**2 * w / np.where(partner_gains, partner_gains, np.inf))
    powers = np.where(
        vanishing_ends, np.minimum(vertex_rates / potential, limit_powers), leaf_powers
    )
    # Between two dropped vertices, dV/dt is V² times a multiple of t^-(ρ + σ), for their powers ρ
    # and σ. Its integral, the blow-up criterion, is the edge's own power over ρ + σ − 1.
    both_dropped = ~reduce(np.logical_or, graphs).any(axis=1, keepdims=True)
    # One reinforcement raises a smaller weight to the reward, so no weight counts as smaller.
    edge_power = rates / potential * np.maximum(edges.rewards / weights, 1)
    is_subcritical = edge_power < _MAX_BLOW_UP_CRITERION * (powers.sum(axis=1, keepdims=True) - 1)
    return settled & (is_subcritical | ~both_dropped).all(axis=_GRAPH_AXES), graphs


def _has_settled_on_stars(
    incidence: Incidence, established: BoolArray, vanishing: BoolArray, active: BoolArray | np.bool_
) -> BoolArray:
    """Return whether all active edges are decided, and the established ones have property (P)."""
    decided = established | vanishing & incidence.reduce(np.logical_or, established) | ~active
    has_edges = established.any(axis=_GRAPH_AXES)
    return decided.all(axis=_GRAPH_AXES) & has_edges & incidence.is_star_forest(established)


def _find_vanishing_ends(
    edges: _Edges, gains: Floats, shares: Floats, counts: NDArray[np.number], relative_rate: Floats
) -> BoolArray:
    """Return the vertices that cannot invade, or have stalled, with every partner."""
    reduce = edges.incidence.reduce
    # Concentrated on one partner, the vertex would grow like time to this power.
    power = edges.w / np.maximum(reduce(np.add, gains)[:, ::-1] - gains, edges.w)
    # Until it vanishes, the vertex reduces the partner's gain by about its share over 1 − power.
    negligible = shares[:, ::-1] < (1 - power) ** 2 / 2
    # The partner's gain is a Pólya share, which still varies by about 1 / √(its reinforcements).
    vertex_counts = reduce(np.add, counts)
    is_significant = (1 - power) ** 2 * vertex_counts[:, ::-1] > _STANDARD_ERRORS**2
    has_enough_reinforcements = vertex_counts > _MIN_REINFORCEMENTS
    has_stalled = has_enough_reinforcements & (relative_rate < _MAX_VANISHING_VERTEX_RATE)
    return reduce(np.logical_and, negligible & is_significant | has_stalled)
