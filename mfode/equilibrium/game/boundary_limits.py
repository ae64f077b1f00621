"""The families on ∂Δ to which learning can converge, found without a census.

Such a family is stable within its face, so its graph is a star forest. An unused state i that is
*assigned* to signal j, and so sends only j, grows like time to the power ρ = w_ij / v_j, where
v_j = H x_j. An unused signal j that is assigned to state i has the exponent σ = w_ij / u_i. A
family is listed if, at one of its points, each unused vertex can be assigned to a partner with an
exponent below 1, and ρ + σ > 1 for each unused state and unused signal, so that the edge between
them stays bounded.

The condition is decided exactly. That it marks the limits is tested against runs, and not proved.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import product
from math import prod

import numpy as np
from numpy.typing import NDArray

from mfode.equilibrium.game.family import Family
from mfode.errors import LimitError
from mfode.graphs.canonical import Groups
from mfode.graphs.classes import GraphClass, build_class_from_types
from mfode.graphs.supports import Star, split_into_stars
from mfode.graphs.symmetry import get_symmetry_group
from mfode.graphs.weighted_forests import WeightedForests, list_typed_forests
from mfode.model.game import Game

MAX_SEARCH_STEPS = 100_000
# The cost in steps to set up a face, and to test and label one forest of a few vertices.
_STEPS_PER_FACE = _STEPS_PER_FOREST = 10

Weights = Sequence[Sequence[Fraction]]


@lru_cache(maxsize=8)
def find_boundary_limits(game: Game) -> tuple[Family, ...] | None:
    """Return one family for each class, greatest H first, or None beyond the search limit."""
    if game.has_constant_w:  # every exponent is then at least 1
        return ()
    try:
        classes = sorted(set(_BoundarySearch(game).list_classes()))
    except LimitError:
        return None
    return tuple(
        Family(
            game,
            limit_class.support,
            limit_class.H,
            len(limit_class.stars),
            len(limit_class.stars),
            False,
            limit_class.copies,
        )
        for limit_class in classes
    )


class _BoundarySearch:
    """A search of the faces of Δ, which raises `LimitError` after `MAX_SEARCH_STEPS`."""

    def __init__(self, game: Game) -> None:
        self._game, self._group, self._step_count = game, get_symmetry_group(game), 0
        self._transposed_w = tuple(zip(*game.w, strict=True))

    def list_classes(self) -> Iterator[GraphClass]:
        game, group = self._game, self._group
        state_ranges = _compute_unused_ranges(group.colours, group.state_twins)
        signal_ranges = _compute_unused_ranges(group.colours.T, group.signal_twins)
        self._count_steps(_STEPS_PER_FACE * prod(map(len, state_ranges + signal_ranges)))
        for unused in product(product(*state_ranges), product(*signal_ranges)):
            if not any(unused[0] + unused[1]):
                continue
            forests = WeightedForests(game, unused)
            self._count_steps(forests.move_count)
            for types in filter(None, list_typed_forests(forests)):
                self._count_steps(_STEPS_PER_FOREST + sum(game.shape))
                if self._can_attract(split_into_stars(group.build_forest(types))):
                    yield build_class_from_types(game, types)

    def _can_attract(self, stars: Sequence[Star]) -> bool:
        state_exponent = self._find_exponent(self._game.w, stars)
        transposed_stars = [Star(star.signals, star.states) for star in stars]
        return (
            state_exponent > 0
            and state_exponent + self._find_exponent(self._transposed_w, transposed_stars) > 1
        )

    def _find_exponent(self, w: Weights, stars: Sequence[Star]) -> Fraction:
        """Return the supremum of the minimum exponent of an unused row, with all below 1.

        It is 0 if they cannot all be below 1, and 1 if no row is unused. If no column is unused,
        only its sign is right. On a star, v is any positive vector whose sum is the star's w.
        """
        used_rows = {row for star in stars for row in star.states}
        rows = list(dict.fromkeys(row for i, row in enumerate(w) if i not in used_rows))
        has_unused_column = sum(len(star.signals) for star in stars) < len(w[0])
        totals = [w[star.states[0]][star.signals[0]] for star in stars]

        def search_assignments(index: int, assigned: dict[int, tuple[Fraction, ...]]) -> Fraction:
            """Extend `assigned`, the w of the first `index` rows by their assigned column."""
            self._count_steps(1)
            exponent = min(
                (min(each) / max(each) for each in assigned.values()), default=Fraction(1)
            )
            for star, total in zip(stars, totals, strict=True):
                entries = [assigned[column] for column in star.signals if column in assigned]
                if sum(map(max, entries)) >= total:
                    return Fraction(0)
                if len(entries) == len(star.signals):  # no free column absorbs the remainder
                    exponent = min(exponent, sum(map(min, entries)) / total)
            if index == len(rows):
                return exponent
            best = Fraction(0)
            for column in (column for star in stars for column in star.signals):
                extended = (*assigned.get(column, ()), rows[index][column])
                best = max(best, search_assignments(index + 1, assigned | {column: extended}))
                if best and not has_unused_column:  # any positive exponent then suffices
                    break
            return best

        return search_assignments(0, {})

    def _count_steps(self, step_count: int) -> None:
        self._step_count += step_count
        if self._step_count > MAX_SEARCH_STEPS:
            raise LimitError(f"the search of the boundary needs over {MAX_SEARCH_STEPS:,} steps")


def _compute_unused_ranges(ranks: NDArray[np.int64], twins: Groups) -> list[range]:
    """Return the possible counts of unused rows in each set of `twins`, given the ranks of w.

    A row that has the greatest w in every column has no exponent below 1.
    """
    is_dominant = (ranks == ranks.max(axis=0)).all(axis=1)
    return [range(1 if is_dominant[group[0]] else len(group) + 1) for group in twins]
