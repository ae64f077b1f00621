"""Supports as networkx graphs.

A node is ``("state", name)`` or ``("signal", name)``, so that a state and a signal may share
a name. Its attribute ``bipartite`` is 0 for a state and 1 for a signal, as networkx expects.
"""

from __future__ import annotations

import reprlib
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from mfode.errors import InputError
from mfode.graphs.supports import Support, to_support

if TYPE_CHECKING:
    import networkx as nx

    from mfode.model.game import Game


def to_graph(game: Game, support: ArrayLike, weights: Any = None) -> nx.Graph:
    """Build the graph of a support (Definition 2.1).

    Parameters
    ----------
    game : Game
        The source of the node names.
    support : array_like
        A 0/1 matrix, with states as rows and signals as columns.
    weights : matrix, optional
        Stored on the edges as ``weight``.

    Returns
    -------
    networkx.Graph
    """
    import networkx as nx

    states, signals = _list_nodes(game)
    graph = nx.Graph()
    graph.add_nodes_from(states, bipartite=0)
    graph.add_nodes_from(signals, bipartite=1)
    for state, signal in np.argwhere(to_support(support, game)).tolist():
        attributes = {} if weights is None else {"weight": weights[state][signal]}
        graph.add_edge(states[state], signals[signal], **attributes)
    return graph


def is_networkx(graph: Any) -> bool:
    """Return whether `graph` is a networkx graph, without importing networkx."""
    return hasattr(graph, "adjacency")


def from_graph(game: Game, graph: nx.Graph) -> Support:
    """Return the support of a graph whose nodes are named as `to_graph` names them."""
    import networkx as nx

    states, signals = _list_nodes(game)
    if mismatched_nodes := set(graph) ^ {*states, *signals}:
        raise InputError(
            'the nodes of graph must be the game\'s ("state", name) and ("signal", name); '
            f"missing or unexpected: {reprlib.repr(sorted(mismatched_nodes, key=str))}"
        )
    edges = nx.to_numpy_array(graph.to_undirected(as_view=True), states + signals, weight=None) > 0
    state_count = len(states)
    if edges[:state_count, :state_count].any() or edges[state_count:, state_count:].any():
        edge = next((u, v) for u, v in graph.edges() if u[0] == v[0])
        raise InputError(f"each edge of graph must join a state and a signal, unlike {edge}")
    return np.asarray(edges[:state_count, state_count:])


def _list_nodes(game: Game) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    return [("state", name) for name in game.states], [("signal", name) for name in game.signals]
