"""The order in which `star_forests` decides the edges, with a bound on its work.

Each *step* decides one edge. The later edges that are connected to it form at most two components,
which are counted independently, and whose first steps are its *children*. A step's *frontier* holds
the vertices of its component that an earlier edge touches. Only their states affect the count.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from math import comb, prod
from typing import NamedTuple

import numpy as np

from mfode.errors import LimitError
from mfode.graphs.edge_lists import Indices, build_sparse_adjacency
from mfode.networks.canonical_form import group_twin_vertices

# The limit on the sum, over the steps, of a bound on the number of states of the frontier.
MAX_COUNTING_STATES = 10_000_000
# Below this bound, planning another order takes longer than counting.
_NEGLIGIBLE_STATES = 20_000


class Step(NamedTuple):
    """The decision on the edge between `ends`, of one `colour`.

    `twins` divides the frontier into the vertices that are interchangeable in the component.
    `later_colours` has the colours of the later edges at each end. `children` has step indices.
    """

    ends: tuple[int, int]
    colour: int
    twins: list[list[int]]
    later_colours: tuple[list[int], ...]
    children: tuple[int, ...]

    @property
    def frontier(self) -> list[int]:
        """The vertices of the frontier, with twins adjacent."""
        return [vertex for group in self.twins for vertex in group]


class Plan(NamedTuple):
    """The `steps`, the first step of each connected component, and the bound on the states."""

    steps: list[Step]
    roots: list[int]
    state_bound: int


def plan_counting(vertex_count: int, edges: Indices, colours: Indices) -> Plan:
    """Return the best plan from several vertex orders, or raise if all exceed the limit."""
    best = None
    for order in _iterate_edge_orders(vertex_count, edges):
        with suppress(LimitError):
            max_states = best.state_bound - 1 if best else MAX_COUNTING_STATES
            best = _plan_order(vertex_count, edges[order], colours[order], max_states)
        if best and best.state_bound < _NEGLIGIBLE_STATES:
            break
    if best is None:
        raise LimitError(
            f"the graph is too wide to count its stable graphs: every vertex order that was tried "
            f"needs over {MAX_COUNTING_STATES:,} states. Use simulate to sample its limit graphs"
        )
    return best


def _plan_order(vertex_count: int, edges: Indices, colours: Indices, max_states: int) -> Plan:
    """Build the steps from the last to the first, joining the components of the later edges."""
    edge_list = list(zip(map(tuple, edges.tolist()), colours.tolist(), strict=True))
    earlier_colours = [Counter[int]() for _ in range(vertex_count)]
    for ends, colour in edge_list:
        for vertex in ends:
            earlier_colours[vertex][colour] += 1
    adjacency: list[dict[int, int]] = [{} for _ in range(vertex_count)]
    # The first step of each vertex's component, and the states that a vertex can have.
    first_steps = np.full(vertex_count, -1)
    vertex_states: dict[int, set[tuple[int, int]]] = {}
    steps: dict[int, Step] = {}
    state_bound = 0
    for index, (ends, colour) in reversed(list(enumerate(edge_list))):
        children = tuple(sorted(set(first_steps[list(ends)].tolist()) - {-1}))
        later_colours = tuple(sorted(set(adjacency[vertex].values())) for vertex in ends)
        for vertex, other in (ends, ends[::-1]):
            adjacency[vertex][other] = colour
            earlier_colours[vertex] -= Counter([colour])
            vertex_states[vertex] = {
                (star_colour, leaf_count)
                for star_colour in adjacency[vertex].values()
                for leaf_count in range(min(earlier_colours[vertex][star_colour], 2))
            }
        for child in children:
            first_steps[first_steps == child] = index
        first_steps[list(ends)] = index
        touched = set(ends).union(*(steps[child].frontier for child in children))
        twins = group_twin_vertices(adjacency, (v for v in sorted(touched) if earlier_colours[v]))
        steps[index] = Step(ends, colour, twins, later_colours, children)
        # Besides the states of a centre, a vertex can be uncovered or closed.
        state_bound += prod(
            comb(
                len(set().union(*map(vertex_states.__getitem__, group))) + 1 + len(group),
                len(group),
            )
            for group in twins
        )
        if state_bound > max_states:
            raise LimitError(f"this order needs over {max_states:,} states")
    roots = np.unique(first_steps).tolist()
    return Plan([steps[index] for index in range(len(steps))], roots, state_bound)


def _iterate_edge_orders(vertex_count: int, edges: Indices) -> Iterator[Indices]:
    """Yield the edges sorted by their first end, and by their last, in several vertex orders."""
    for vertex_order in _iterate_vertex_orders(vertex_count, edges):
        positions = np.sort(vertex_order.argsort()[edges]).T
        yield np.lexsort(positions)
        yield np.lexsort(positions[::-1])


def _iterate_vertex_orders(vertex_count: int, edges: Indices) -> Iterator[Indices]:
    """Yield the given order, the Cuthill-McKee order, and one that keeps the frontier small."""
    yield np.arange(vertex_count)
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    adjacency = build_sparse_adjacency(vertex_count, edges)
    breadth_first_order = reverse_cuthill_mckee(adjacency, symmetric_mode=True)[::-1]
    yield breadth_first_order
    degrees, positions = adjacency.sum(axis=1), breadth_first_order.argsort()
    order, is_pending = [], np.ones(vertex_count, bool)
    for _ in range(vertex_count):
        pending_degrees = adjacency @ is_pending
        growth = (pending_degrees > 0) - adjacency @ (~is_pending & (pending_degrees == 1))
        keys = positions, pending_degrees - degrees, growth, pending_degrees == degrees, ~is_pending
        order.append(np.lexsort(keys)[0])
        is_pending[order[-1]] = False
    yield np.array(order)
