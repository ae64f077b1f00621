"""Property (P) of Definition 2.3, and the supports that are stable.

A graph has (P) when every vertex has an edge and every connected component is a star. A graph
is a forest of stars exactly when each edge has an endpoint of degree 1, which is what is
tested. In a weighted game, stability also needs w to be constant on each star.
"""

from __future__ import annotations

import html
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mfode.errors import InputError
from mfode.graphs.networkx_conversion import is_networkx
from mfode.graphs.supports import (
    Support,
    classify_component,
    covers_every_vertex,
    find_components,
    to_support,
    to_supports,
)
from mfode.graphs.symmetry import get_symmetry_group

if TYPE_CHECKING:
    import networkx as nx

    from mfode.model.game import Game

MAX_DISPLAYED_NAMES = 8


@dataclass(frozen=True, repr=False)
class PropertyP:
    """Whether a graph has (P). It is true or false accordingly.

    Attributes
    ----------
    holds : bool
    reason : str
        The explanation of the verdict.
    states, signals : tuple
        The two sides of a component that violates (P): nodes of a graph, or indices from 0 of a
        matrix. Both are empty when (P) holds. All nodes of a component with an odd cycle are in
        `states`.
    """

    holds: bool
    reason: str
    states: tuple[Hashable, ...] = ()
    signals: tuple[Hashable, ...] = ()

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"(P) {'holds' if self.holds else 'fails'}: {self.reason}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(repr(self))}</p>"


def is_star_forest(supports: ArrayLike) -> NDArray[np.bool_]:
    """Test supports ``[..., states, signals]`` for stars, allowing empty rows and columns."""
    edges = to_supports(supports)
    branching_states = edges.sum(axis=-1, keepdims=True) > 1
    branching_signals = edges.sum(axis=-2, keepdims=True) > 1
    return np.asarray(~(edges & branching_states & branching_signals).any(axis=(-2, -1)))


def is_stable_support(game: Game, supports: ArrayLike) -> NDArray[np.bool_]:
    """Test supports ``[..., states, signals]`` for stars with w constant on each.

    Empty rows and columns are allowed: such a support is stable within its face.
    """
    edges = to_supports(supports, game)
    stable = is_star_forest(edges)
    if not game.has_constant_w:
        colours = get_symmetry_group(game).colours.astype(np.int32)
        on_edges = edges * colours
        for axis in (-2, -1):
            has_smaller_w = edges & (colours < on_edges.max(axis=axis, keepdims=True))
            stable &= ~has_smaller_w.any(axis=(-2, -1))
    return stable


def has_property_p(graph: ArrayLike | nx.Graph) -> bool:
    """Test a 0/1 matrix or a networkx graph for (P); `check_property_p` also gives the reason."""
    if is_networkx(graph):
        return _check_graph(graph).holds
    support = to_support(graph)
    return covers_every_vertex(support) and bool(is_star_forest(support))


def check_property_p(graph: ArrayLike | nx.Graph) -> PropertyP:
    """Test (P) of Definition 2.3, and name a component that violates it.

    Parameters
    ----------
    graph : networkx.Graph or array_like
        Any graph, or a 0/1 matrix: states by signals, or adjacency. The node attribute
        ``bipartite`` (0 for a state, 1 for a signal) is used where present; the verdict does
        not depend on it. Directions and repeats of edges are ignored.

    Returns
    -------
    PropertyP
    """
    if is_networkx(graph):
        return _check_graph(graph)
    return _check_support(to_support(graph))


_HOLDS = PropertyP(True, "every vertex has an edge, and every component is a star")


def _check_support(support: Support) -> PropertyP:
    for state in np.flatnonzero(~support.any(axis=1)).tolist():
        return PropertyP(False, f"row {state} (from 0) has no edge", states=(state,))
    for signal in np.flatnonzero(~support.any(axis=0)).tolist():
        return PropertyP(False, f"column {signal} (from 0) has no edge", signals=(signal,))
    for rows, columns in find_components(support):
        if classify_component(len(rows), len(columns)) == "mixed":
            component = f"rows {_format_names(rows)} and columns {_format_names(columns)} (from 0)"
            reason = f"the component of {component} is not a star"
            return PropertyP(False, reason, (*rows,), (*columns,))
    return _HOLDS


def _check_graph(graph: nx.Graph) -> PropertyP:
    import networkx as nx

    if not graph:
        raise InputError("graph has no vertices")
    sides = _find_node_sides(graph)
    if sides is None:
        return _describe_odd_cycle(graph)
    for component in nx.connected_components(graph.to_undirected(as_view=True)):
        signal_count = sum(sides[node] for node in component)
        if classify_component(len(component) - signal_count, signal_count) != "mixed":
            continue
        states = tuple(node for node in graph if node in component and not sides[node])
        signals = tuple(node for node in graph if node in component and sides[node])
        if len(component) == 1:
            return PropertyP(False, f"{component.pop()!r} has no edge", states, signals)
        reason = (
            f"the component of {_format_names(states)} and {_format_names(signals)} is not a star"
        )
        return PropertyP(False, reason, states, signals)
    return _HOLDS


def _describe_odd_cycle(graph: nx.Graph) -> PropertyP:
    import networkx as nx

    components = nx.connected_components(graph.to_undirected(as_view=True))
    component = next(nodes for nodes in components if not nx.is_bipartite(graph.subgraph(nodes)))
    nodes = tuple(node for node in graph if node in component)
    reason = f"the component of {_format_names(nodes)} has an odd cycle, so it is not a star"
    return PropertyP(False, reason, nodes)


def _find_node_sides(graph: nx.Graph) -> dict[Hashable, bool] | None:
    """Map each node to whether it is a signal, or return None if `graph` is not bipartite."""
    import networkx as nx

    side_by_node = dict(graph.nodes(data="bipartite"))
    if all(side_value in (0, 1) for side_value in side_by_node.values()):
        for first, second in graph.edges():
            if side_by_node[first] == side_by_node[second]:
                side = "signals" if side_by_node[first] else "states"
                raise InputError(f"the edge {first!r}, {second!r} joins two {side}")
        return {node: bool(side_value) for node, side_value in side_by_node.items()}
    try:
        colouring = nx.bipartite.color(graph)
    except nx.NetworkXError:
        return None
    # networkx colours the first node of each component 1; take that side for the states.
    return {node: not colour for node, colour in colouring.items()}


def _format_names(names: Sequence[Hashable]) -> str:
    displayed = ", ".join(map(repr, names[:MAX_DISPLAYED_NAMES]))
    hidden_count = len(names) - MAX_DISPLAYED_NAMES
    return f"[{displayed} and {hidden_count} more]" if hidden_count > 0 else f"[{displayed}]"
