"""Two-layer layout of a bipartite graph, with crossing minimisation.

Components lie side by side, so a forest of stars has no crossing. Within a component, vertices with
the same neighbours stay adjacent. If few permutations remain, an exhaustive search minimises the
number of crossings. Otherwise the barycentre heuristic is used.
"""

from dataclasses import dataclass
from functools import cache
from itertools import permutations
from math import factorial
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from mfode.graphs.canonical import group_twins
from mfode.graphs.supports import ComponentKind, classify_component, find_components

Array = NDArray[Any]

_MAX_PERMUTATION_PAIRS = factorial(6) ** 2
_MAX_EXHAUSTIVE_SIDE = 7
_BARYCENTRE_SWEEPS = 12


@dataclass(frozen=True)
class OrderedComponent:
    """A connected component, with its states and signals in the order drawn."""

    states: list[int]
    signals: list[int]

    @property
    def kind(self) -> ComponentKind:
        """The type of star in Definition 2.3, or "mixed" if the component is not a star."""
        return classify_component(len(self.states), len(self.signals))


@dataclass(frozen=True)
class GraphLayout:
    """The position of each state and signal in its layer, in vertex spacings from the centre."""

    edges: Any
    components: list[OrderedComponent]
    states: Array
    signals: Array

    @property
    def span(self) -> float:
        """The distance from the first vertex to the last, in vertex spacings."""
        return 2 * float(max(self.states.max(), self.signals.max()))

    def list_edges(self, component: OrderedComponent) -> list[tuple[int, int]]:
        """Return the edges of `component`."""
        return [(i, j) for i in component.states for j in component.signals if self.edges[i, j]]


def lay_out_graph(
    support: Any, *, order: Literal["state", "kind", "given"] = "state"
) -> GraphLayout:
    """Compute the vertex positions for the 0/1 biadjacency matrix `support`.

    Components go in `order` of their first state, or of their kind and size. With ``"given"``,
    every vertex is positioned by its index, regardless of crossings.
    """
    edges = np.asarray(support, dtype=bool)
    components = [_order_component(edges, *component) for component in find_components(edges)]
    states, signals = (np.arange(count) - (count - 1) / 2 for count in edges.shape)
    if order == "given":
        return GraphLayout(edges, components, states, signals)
    if order == "kind":
        kinds = get_args(ComponentKind)
        components.sort(
            key=lambda component: (
                kinds.index(component.kind),
                len(component.states),
                len(component.signals),
            )
        )

    # A vertex with no edge gets its own column, so that it does not look like half of a pair.
    groups = [(component.states, component.signals) for component in components]
    groups += [([i], []) for i in np.flatnonzero(~edges.any(axis=1)).tolist()]
    groups += [([], [j]) for j in np.flatnonzero(~edges.any(axis=0)).tolist()]
    offset = 0
    for group in groups:
        group_width = max(map(len, group))
        for positions, members in zip((states, signals), group, strict=True):
            positions[members] = offset + (group_width - len(members)) / 2 + np.arange(len(members))
        offset += group_width
    return GraphLayout(edges, components, states - (offset - 1) / 2, signals - (offset - 1) / 2)


def _order_component(edges: Array, states: list[int], signals: list[int]) -> OrderedComponent:
    if min(len(states), len(signals)) == 1:
        return OrderedComponent(states, signals)
    block = edges[np.ix_(states, signals)]
    rows, columns = group_twins(block), group_twins(block.T)
    reduced = block[
        np.ix_([identical[0] for identical in rows], [identical[0] for identical in columns])
    ]
    counts = reduced * np.outer(list(map(len, rows)), list(map(len, columns))).astype(float)
    orders = factorial(len(rows)) * factorial(len(columns))
    is_exhaustive = max(reduced.shape) <= _MAX_EXHAUSTIVE_SIDE and orders <= _MAX_PERMUTATION_PAIRS
    row_order, column_order = (
        _find_optimal_orders(counts) if is_exhaustive else _find_barycentre_orders(counts)
    )
    return OrderedComponent(
        [states[row] for group in row_order for row in rows[group]],
        [signals[column] for group in column_order for column in columns[group]],
    )


@cache
def _list_permutations(count: int) -> tuple[Array, Array]:
    """Return every permutation of `count` items, and for each the matrix of "a precedes b"."""
    orders = np.array(list(permutations(range(count))))
    positions = orders.argsort(axis=1)
    return orders, (positions[:, :, None] < positions[:, None, :]).astype(float)


def _find_optimal_orders(counts: Array) -> tuple[Array, Array]:
    (row_orders, row_before), (column_orders, column_before) = map(_list_permutations, counts.shape)
    # The crossings between the edges of columns a and b, if b comes before a.
    costs = (counts.T @ row_before @ counts).mT.reshape(len(row_orders), -1)
    crossings = costs @ column_before.reshape(len(column_orders), -1).T
    best_rows, best_columns = np.unravel_index(crossings.argmin(), crossings.shape)
    return row_orders[best_rows], column_orders[best_columns]


def _find_barycentre_orders(counts: Array) -> tuple[Array, Array]:
    # The second singular vector orders a path exactly, and most other graphs nearly.
    row_sums, column_sums = counts.sum(axis=1), counts.sum(axis=0)
    vectors = np.linalg.svd(counts / np.sqrt(np.outer(row_sums, column_sums)))[0]
    rows = (vectors[:, 1] / np.sqrt(row_sums)).argsort(stable=True)
    candidates = []
    for _ in range(_BARYCENTRE_SWEEPS):
        columns = (rows.argsort() @ counts / column_sums).argsort(stable=True)
        candidates.append((rows, columns))
        rows = (counts @ columns.argsort() / row_sums).argsort(stable=True)
    return min(candidates, key=lambda orders: _count_crossings(counts[np.ix_(*orders)]))


def _count_crossings(counts: Array) -> float:
    above = counts.cumsum(axis=0) - counts
    above_right = above.sum(axis=1, keepdims=True) - above.cumsum(axis=1)
    return float((counts * above_right).sum())
