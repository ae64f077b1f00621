"""The class of a limit graph.

A *limit graph* is a forest of stars with w constant on each star. It may omit states,
which have *dropped out*, and signals, which are *unused*. Its *class* is its orbit under the
relabellings that preserve w. Its H is the sum of w over its stars, one term for each.
"""

import html
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from mfode.errors import InputError
from mfode.graphs.class_labels import label_forest
from mfode.graphs.property_p import is_stable_support
from mfode.graphs.supports import (
    Star,
    SupportRows,
    build_support,
    deduplicate_supports,
    split_into_stars,
    to_support,
    to_supports,
    to_tuples,
)
from mfode.graphs.symmetry import get_symmetry_group
from mfode.model.game import Game


@dataclass(frozen=True, repr=False)
class GraphClass:
    """A limit graph up to relabelling. Classes are hashable, and sort with the greatest H first.

    Attributes
    ----------
    shape : tuple of int
        The numbers of states and signals.
    stars : tuple of Star
        The stars of a representative, the same for every graph in the class.
    H : Fraction
        The communication potential of the equilibria on these graphs.
    label : str
        A short name, which no other class of the game has.
    copies : int
        The orbit size: the number of labelled graphs in the class.
    """

    shape: tuple[int, int]
    stars: tuple[Star, ...]
    H: Fraction
    label: str = field(compare=False)
    copies: int = field(compare=False)

    @property
    def support(self) -> SupportRows:
        """The representative as a 0/1 matrix, with states as rows."""
        return to_tuples(build_support(self.stars, self.shape))

    @property
    def synonyms(self) -> tuple[int, ...]:
        """The number of signals in each synonym, largest first."""
        return _list_sizes_above_one(star.signals for star in self.stars)

    @property
    def bottlenecks(self) -> tuple[int, ...]:
        """The number of states in each bottleneck, largest first."""
        return _list_sizes_above_one(star.states for star in self.stars)

    @property
    def dropped_states(self) -> tuple[int, ...]:
        """The indices of the states that the representative omits."""
        return _find_omitted_indices((star.states for star in self.stars), self.shape[0])

    @property
    def unused_signals(self) -> tuple[int, ...]:
        """The indices of the signals that the representative omits."""
        return _find_omitted_indices((star.signals for star in self.stars), self.shape[1])

    @property
    def is_interior(self) -> bool:
        """Whether every state and signal has an edge, so that the graph has (P)."""
        return not self.dropped_states and not self.unused_signals

    @property
    def is_perfect(self) -> bool:
        """Whether every state has signals of its own, so that every round succeeds."""
        return len(self.stars) == self.shape[0]

    def __lt__(self, other: "GraphClass") -> bool:
        return (-self.H, self.label) < (-other.H, other.label)

    def __str__(self) -> str:
        return self.label

    def __repr__(self) -> str:
        return f"<GraphClass H = {self.H}: {self.label}>"

    def _repr_html_(self) -> str:
        return f"<p><i>H</i> = {self.H}: {html.escape(self.label)}</p>"


def _list_sizes_above_one(sides: Iterable[tuple[int, ...]]) -> tuple[int, ...]:
    return tuple(sorted((len(side) for side in sides if len(side) > 1), reverse=True))


def _find_omitted_indices(sides: Iterable[tuple[int, ...]], count: int) -> tuple[int, ...]:
    return tuple(sorted(set(range(count)).difference(*sides)))


def graph_class(game: Game, support: ArrayLike) -> GraphClass:
    """Find the class of a limit graph.

    Parameters
    ----------
    game : Game
    support : array_like
        A 0/1 forest of stars with w constant on each star. Rows and columns may be empty.

    Returns
    -------
    GraphClass
        Equal for two graphs exactly when a relabelling that preserves w maps one to the other.
    """
    return graph_classes(game, to_support(support, game)[np.newaxis])[0]


def graph_classes(game: Game, supports: ArrayLike) -> list[GraphClass]:
    """Find the class of each limit graph in ``[graph, states, signals]``, sharing the work."""
    forests = to_supports(supports, game).reshape(-1, *game.shape)
    if not len(forests):
        return []
    distinct, indices = deduplicate_supports(forests)
    is_limit_graph = distinct.any(axis=(1, 2)) & is_stable_support(game, distinct)
    if not is_limit_graph.all():
        invalid_support = distinct[is_limit_graph.argmin()].astype(int).tolist()
        raise InputError(
            "support must be a limit graph: a non-empty forest of stars with w constant on each, "
            f"not {reprlib.repr(invalid_support)}"
        )

    group = get_symmetry_group(game)
    class_by_types: dict[object, GraphClass] = {}
    classes = []
    for forest in distinct:
        stars = split_into_stars(forest)
        types = group.to_typed_stars(stars)
        if types not in class_by_types:
            class_by_types[types] = build_class_from_types(game, types)
        classes.append(class_by_types[types])
    return [classes[index] for index in indices.tolist()]


def build_class_from_types(game: Game, typed_stars: tuple[Star, ...]) -> GraphClass:
    """Find the class of the forests whose stars have these types of twins."""
    group = get_symmetry_group(game)
    representative = group.build_forest(typed_stars)
    if group.only_exchanges_twins:
        copies = group.count_placements(typed_stars)
    else:
        representative, copies = group.compute_canonical_support(representative)
    stars = tuple(split_into_stars(representative))
    potential = sum((game.w[star.states[0]][star.signals[0]] for star in stars), Fraction(0))
    dropped_states = _find_omitted_indices((star.states for star in stars), game.shape[0])
    unused_signals = _find_omitted_indices((star.signals for star in stars), game.shape[1])
    label = label_forest(game, stars, dropped_states, unused_signals)
    return GraphClass(game.shape, stars, potential, label, copies)
