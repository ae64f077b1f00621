"""The relabellings that preserve w.

A relabelling permutes the states and permutes the signals. Two states, or two signals, are
*twins* when w does not distinguish them. With a nonuniform prior alone, and with most rewards,
every relabelling that preserves w only exchanges twins. Otherwise states and signals are permuted
together, as when the diagonal pays more, and classes need the canonical form of a matrix.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from math import factorial, prod

import numpy as np

from mfode.errors import LimitError
from mfode.graphs.canonical import (
    Colours,
    Groups,
    Labelling,
    compute_canonical_labelling,
    group_twins,
    refine_ranking,
)
from mfode.graphs.supports import Star, Support, build_support
from mfode.model.game import Game

MAX_COUPLED_VERTICES = 200


def rank_weights(game: Game) -> Colours:
    """Replace each w_ij by its rank among the distinct values, which compares exactly."""
    if game.has_constant_w:
        return np.zeros(game.shape, dtype=np.int64)
    rows = [row[:1] for row in game.w] if game.has_constant_reward else game.w
    rank_by_value = {value: rank for rank, value in enumerate(sorted(set().union(*rows)))}
    ranks = np.array([[rank_by_value[value] for value in row] for row in rows], dtype=np.int64)
    return np.broadcast_to(ranks, game.shape).copy()


class SymmetryGroup:
    """The group of relabellings that preserve the w of a game.

    Attributes
    ----------
    colours : ndarray of int
        The ranks of w.
    state_twins, signal_twins : tuple of tuple of int
        The sets of twins. The position of a vertex's set is its *type*.
    state_types, signal_types : list of int
        The type of each vertex.
    """

    def __init__(self, game: Game) -> None:
        self.shape = game.shape
        self.colours = rank_weights(game)
        self.state_twins = group_twins(self.colours)
        self.signal_twins = group_twins(self.colours.T)
        self.state_types = _list_vertex_types(self.state_twins)
        self.signal_types = _list_vertex_types(self.signal_twins)

    @cached_property
    def only_exchanges_twins(self) -> bool:
        """Whether refinement alone shows that nothing but twins can be exchanged."""
        rank_count = len(set(refine_ranking(self.colours)))
        return rank_count == len(self.state_twins) + len(self.signal_twins)

    @cached_property
    def orbits(self) -> tuple[Groups, Groups]:
        """The sets of states, and of signals, that the relabellings exchange."""
        if self.only_exchanges_twins:
            return self.state_twins, self.signal_twins
        return self._labelling.row_orbits, self._labelling.column_orbits

    def to_typed_stars(self, stars: Iterable[Star]) -> tuple[Star, ...]:
        """Replace each vertex by its type, which identifies forests up to exchanging twins."""
        typed_stars = (
            Star(
                tuple(sorted([self.state_types[state] for state in star.states])),
                tuple(sorted([self.signal_types[signal] for signal in star.signals])),
            )
            for star in stars
        )
        return tuple(sorted(typed_stars))

    def build_forest(self, typed_stars: Iterable[Star]) -> Support:
        """Build a forest from stars that name types, using the first free twins."""
        free_states = [iter(group) for group in self.state_twins]
        free_signals = [iter(group) for group in self.signal_twins]
        sorted_stars = sorted(
            typed_stars, key=lambda star: (len(star.states), -len(star.signals), star)
        )
        stars = (
            Star(
                tuple(next(free_states[twin_type]) for twin_type in star.states),
                tuple(next(free_signals[twin_type]) for twin_type in star.signals),
            )
            for star in sorted_stars
        )
        return build_support(stars, self.shape)

    def count_placements(self, typed_stars: Sequence[Star]) -> int:
        """Count the labelled forests made of stars with these types."""
        placements = 1
        for groups, sides in (
            (self.state_twins, [star.states for star in typed_stars]),
            (self.signal_twins, [star.signals for star in typed_stars]),
        ):
            used_counts = Counter(twin_type for side in sides for twin_type in side)
            for twin_type, group in enumerate(groups):
                unused_count = len(group) - used_counts[twin_type]
                placements *= factorial(len(group)) // factorial(unused_count)
            placements //= prod(_count_stabiliser(side) for side in sides if len(side) > 1)
        return placements // _count_stabiliser(typed_stars)

    def compute_canonical_support(self, support: Support) -> tuple[Support, int]:
        """Return the representative of any support's class, and the size of the class."""
        w_labelling = self._labelling
        support_labelling = compute_canonical_labelling(2 * self.colours + support)
        order = np.ix_(support_labelling.rows, support_labelling.columns)
        # That order permutes w as well: a second labelling maps it back to the game's w.
        inverse_labelling = compute_canonical_labelling(self.colours[order])
        permuted = support[order][np.ix_(inverse_labelling.rows, inverse_labelling.columns)]
        representative = np.empty_like(support)
        representative[np.ix_(w_labelling.rows, w_labelling.columns)] = permuted
        return representative, w_labelling.group_order // support_labelling.group_order

    @cached_property
    def _labelling(self) -> Labelling:
        if sum(self.shape) > MAX_COUPLED_VERTICES:
            raise LimitError(
                f"a class can be computed for at most {MAX_COUPLED_VERTICES} states and signals "
                f"in total, not {sum(self.shape)}; use the labelled graphs instead"
            )
        return compute_canonical_labelling(self.colours)


def _list_vertex_types(groups: Groups) -> list[int]:
    type_by_vertex = {
        vertex: twin_type for twin_type, group in enumerate(groups) for vertex in group
    }
    return [type_by_vertex[vertex] for vertex in range(len(type_by_vertex))]


def _count_stabiliser(items: Iterable[object]) -> int:
    """Count the permutations that leave `items` unchanged."""
    return prod(map(factorial, Counter(items).values()))


@lru_cache(maxsize=16)
def get_symmetry_group(game: Game) -> SymmetryGroup:
    """Return the relabellings that preserve the w of `game`."""
    return SymmetryGroup(game)
