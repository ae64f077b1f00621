"""Counting and numbering the spanning star forests of a graph that have one colour on each star.

Dynamic programming decides the edges in the order of a `Plan`. An edge is absent, is a star on its
own, or joins a leaf to a centre at its first or at its second end. A vertex is uncovered; closed to
further edges; or the centre of a star of some colour, with one leaf, and so in need of another, or
with several. The states of twins are sorted, which keeps dense symmetric graphs within reach.
"""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mfode.errors import LimitError
from mfode.graphs.edge_lists import Indices, index_edges
from mfode.networks.counting_plan import Step, plan_counting

# The limit on the number of states times the bits of the counts by number of stars.
MAX_COUNTING_BITS = 2 * 10**11

# A centre of colour c has the state 2c + 2 with one leaf, and 2c + 3 with several.
_UNCOVERED, _CLOSED = 0, 1
# For each option of an edge, the role of its two ends.
_ROLES = ((None, None), ("leaf", "leaf"), ("centre", "leaf"), ("leaf", "centre"))

Array = NDArray[Any]


class _Transitions(NamedTuple):
    """The `states` ``[state, vertex]`` of a step's frontier, and the result of each option.

    The other arrays are ``[option, state]``. `targets` has one for each child, of state indices.
    """

    states: Array
    is_valid: Array
    starts_star: Array
    targets: list[Array]


class StarForests:
    """The forests of the graph with `edges` ``[edge, end]`` and their `colours`."""

    def __init__(self, vertex_count: int, edges: Indices, colours: Indices) -> None:
        self._vertex_count, self._edges = vertex_count, edges
        self._plan = plan_counting(vertex_count, edges, colours)
        self._state_type = np.min_scalar_type(2 * colours.max() + 3)

    @cached_property
    def count(self) -> int:
        """The number of forests."""
        return prod(self._counts[root][0] for root in self._plan.roots)

    @cached_property
    def count_by_stars(self) -> dict[int, int]:
        """The number of forests with each number of stars that occurs, in increasing order."""
        # The generating polynomial is evaluated at a power of 2 above all its coefficients.
        width, max_stars = self.count.bit_length(), self._vertex_count // 2
        state_count = sum(len(transitions.states) for transitions in self._transitions)
        if state_count * width * max_stars > MAX_COUNTING_BITS:
            raise LimitError(
                "the graph is too large to count its stable graphs by number of stars: use "
                "stable_graphs(model).count for their total"
            )
        values = self._evaluate(width, keep_all=False)
        packed = prod(values[root][0] for root in self._plan.roots)
        counts = ((packed >> stars * width) % (1 << width) for stars in range(max_stars + 1))
        return {stars: count for stars, count in enumerate(counts) if count}

    def unrank(self, ranks: Sequence[int]) -> NDArray[np.bool_]:
        """Return the forests with `ranks` below `count`, as the mask ``[forest, edge]``."""
        rows = np.arange(len(ranks))
        edge_indices = index_edges(self._vertex_count, self._edges)
        forests = np.zeros((len(ranks), len(self._edges)), bool)
        # Sorting the states of twins permutes vertices. This is the vertex that each stands for.
        images = np.tile(np.arange(self._vertex_count), (len(ranks), 1))
        pending: dict[int, tuple[Array, Array]] = {}
        roots = self._plan.roots
        self._split_ranks(np.array(ranks, object), roots, [0 * rows] * len(roots), pending)
        for index, step in enumerate(self._plan.steps):
            (states, remainders), transitions = pending.pop(index), self._transitions[index]
            counts = transitions.is_valid[:, states].astype(int).astype(object)
            for child, targets in zip(step.children, transitions.targets, strict=True):
                counts = counts * self._counts[child][targets[:, states]]
            offsets = counts.cumsum(axis=0) - counts
            options = (offsets <= remainders).sum(axis=0) - 1
            forests[rows, edge_indices[tuple(images[:, step.ends].T)]] |= options > 0
            columns, successors, _, _ = _apply_options(step, transitions.states[states])
            for group in (g for child in step.children for g in self._plan.steps[child].twins):
                if len(group) > 1:
                    order = successors[options, rows][:, [columns[v] for v in group]].argsort()
                    images[:, group] = np.take_along_axis(images[:, group], order, axis=1)
            child_states = [targets[options, states] for targets in transitions.targets]
            remainders = remainders - offsets[options, rows]
            self._split_ranks(remainders, step.children, child_states, pending)
        return forests

    def _split_ranks(
        self,
        ranks: Array,
        steps: Sequence[int],
        states: Sequence[Array],
        pending: dict[int, tuple[Array, Array]],
    ) -> None:
        """Enter in `pending` the state of each of the independent `steps`, and its own rank."""
        for index, step_states in zip(steps, states, strict=True):
            counts = self._counts[index][step_states]
            pending[index], ranks = (step_states, ranks % counts), ranks // counts

    @cached_property
    def _counts(self) -> dict[int, Array]:
        return self._evaluate(0, keep_all=True)

    def _evaluate(self, shift: int, keep_all: bool) -> dict[int, Array]:
        """Sum 2 to the power `shift` × (number of stars) over the completions of each state."""
        values: dict[int, Array] = {}
        for index, step in reversed(list(enumerate(self._plan.steps))):
            states, is_valid, starts_star, targets = self._transitions[index]
            child_values = [values[c] if keep_all else values.pop(c) for c in step.children]
            values[index] = totals = np.zeros(len(states), object)
            for option, sources in enumerate(map(np.flatnonzero, is_valid)):
                factors = [
                    v[t[option, sources]] for v, t in zip(child_values, targets, strict=True)
                ]
                terms = prod(factors[1:], start=factors[0]) if factors else totals[sources] * 0 + 1
                if shift:
                    terms[starts_star[option, sources]] <<= shift
                totals[sources] += terms
        return values

    @cached_property
    def _transitions(self) -> list[_Transitions]:
        """The reachable states of each step, found from the first step to the last."""
        steps, transitions = self._plan.steps, []
        pending = dict.fromkeys(self._plan.roots, np.zeros((1, 0), self._state_type))
        for index, step in enumerate(steps):
            states = pending.pop(index)
            columns, successors, is_valid, starts_star = _apply_options(step, states)
            successors, targets = successors[is_valid], []
            for child in step.children:
                groups = [[columns[vertex] for vertex in group] for group in steps[child].twins]
                rows = np.hstack([np.sort(successors[:, group]) for group in groups])
                pending[child], row_indices = _deduplicate_rows(rows)
                targets.append(np.zeros(is_valid.shape, np.int32))
                targets[-1][is_valid] = row_indices
            transitions.append(_Transitions(states, is_valid, starts_star, targets))
        return transitions


def _apply_options(step: Step, states: Array) -> tuple[dict[int, int], Array, Array, Array]:
    """Apply each option of the edge of `step` to the `states` of its frontier.

    Returns the column of each vertex, the new states ``[option, state, column]``, and the masks
    ``[option, state]`` of the valid results and of those that start a star.
    """
    columns = {v: column for column, v in enumerate(dict.fromkeys([*step.frontier, *step.ends]))}
    successors = np.zeros((len(_ROLES), len(states), len(columns)), states.dtype)
    successors[..., : states.shape[1]] = states
    is_valid = np.ones(successors.shape[:2], bool)
    starts_star = np.zeros_like(is_valid)
    starts_star[_ROLES.index(("leaf", "leaf"))] = True
    for end, vertex in enumerate(step.ends):
        end_states = successors[..., columns[vertex]]
        is_uncovered = end_states[0] == _UNCOVERED
        for option, roles in enumerate(_ROLES):
            if roles[end] == "leaf":
                is_valid[option] &= is_uncovered
                end_states[option] = _CLOSED
            elif roles[end] == "centre":
                is_valid[option] &= is_uncovered | (end_states[0] // 2 == step.colour + 1)
                starts_star[option] = is_uncovered
                end_states[option] = 2 * step.colour + 3 - is_uncovered
        later_colours = np.array(step.later_colours[end], int)
        is_final = (end_states > _CLOSED) & ~np.isin(end_states // 2, later_colours + 1)
        is_final |= not later_colours.size
        is_valid &= ~is_final | (end_states % 2 == 1)
        end_states[is_final] = _CLOSED
    return columns, successors, is_valid, starts_star


def _deduplicate_rows(rows: Array) -> tuple[Array, Array]:
    """Return the distinct `rows`, and the index among them of each row."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0]
    _, first_indices, row_indices = np.unique(keys, return_index=True, return_inverse=True)
    return rows[first_indices], row_indices
