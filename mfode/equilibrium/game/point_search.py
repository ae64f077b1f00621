"""The search for a point of Γ or Λ near a point of floats.

An entry within the tolerance of 0 may or may not be an edge. Supports are tried from the sparsest
up, and bounds on the efficiencies rule most of them out. Floating-point results only indicate that
a support carries an equilibrium; `check_support` confirms it exactly.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import numpy as np

from mfode.base.tolerance import FLOAT_TOLERANCE
from mfode.equilibrium.classification_base import MAX_NEARBY_DISTANCE
from mfode.equilibrium.game.family import Family
from mfode.equilibrium.game.projection import Floats, Projection
from mfode.equilibrium.game.support_check import check_support
from mfode.errors import LimitError
from mfode.graphs.supports import Support
from mfode.model import formulas
from mfode.model.game import Game

MAX_SUPPORTS = 2_000
MAX_LINEAR_PROGRAMS = 200
_MAX_VISITED_ENTRIES = 10**7
_NEAR_ZERO_MASS = 1e-100  # represents an edge of zero mass, whose efficiency is a limit


class UndecidedError(Exception):
    """The search ended before it had found a point or ruled all out."""


@dataclass(frozen=True, eq=False)
class Nearby:
    """An equilibrium near a point.

    Attributes
    ----------
    family : Family
    point : ndarray of float
    distance : float
        The greatest difference in an entry.
    """

    family: Family
    point: Floats
    distance: float


def find_nearby_equilibrium(
    game: Game, x: Floats, tolerance: float, free_masses: bool
) -> Nearby | None:
    """Find a point of Γ, or of Λ if `free_masses`, within `tolerance` of `x`, or return None."""
    # An entry whose error equals the tolerance must be accepted despite rounding.
    radius = tolerance * (1 + 1e-6) + 1e-15
    w, positive_support = game.w_array, x > 0
    # Tiny entries that are as efficient as the others are edges, not noise.
    efficiencies = formulas.compute_efficiency(x, w)[positive_support]
    spread = 1 - efficiencies.min() / efficiencies.max()
    if spread <= min(radius, FLOAT_TOLERANCE) and (
        family := check_support(game, positive_support).family
    ):
        return Nearby(family, x, 0.0)

    # The searches run round-robin, so that one borderline support cannot exhaust the budget.
    searches: deque[tuple[Family, Iterator[Floats | None]]] = deque()
    supports = _iterate_candidate_supports(x, w, radius, free_masses)
    unvisited = islice(supports, min(MAX_SUPPORTS, 2 + _MAX_VISITED_ENTRIES // x.size))
    families = (check_support(game, edges).family for edges in unvisited if edges is not None)
    for family in filter(None, families):
        projection = Projection(x, w, np.array(family.support, bool), free_masses)
        points = projection.iterate_candidates(radius)
        if nearby := _find_first_within(family, islice(points, 2), x, radius):
            return nearby
        searches.append((family, points))
        if len(searches) == MAX_LINEAR_PROGRAMS:
            break
    for _ in range(MAX_LINEAR_PROGRAMS):
        while searches and not (step := list(islice(searches[0][1], 1))):
            searches.popleft()
        if not searches:
            break
        if nearby := _find_first_within(searches[0][0], iter(step), x, radius):
            return nearby
        searches.rotate(-1)
    if searches or list(islice(supports, 1)):
        raise UndecidedError
    return None


def _find_first_within(
    family: Family, points: Iterator[Floats | None], x: Floats, radius: float
) -> Nearby | None:
    candidates = (Nearby(family, y, float(abs(y - x).max())) for y in points if y is not None)
    return next((nearby for nearby in candidates if nearby.distance <= radius), None)


def _iterate_candidate_supports(
    x: Floats, w: Floats, radius: float, free_masses: bool
) -> Iterator[Support | None]:
    """Yield each support that the efficiency bounds allow, and None for each that they exclude."""
    low, high, certain_edges = (x - radius).clip(_NEAR_ZERO_MASS), x + radius, x > radius

    def compute_efficiency(entry: Floats, others: Floats) -> Floats:
        in_row, in_column = _sum_other_entries(others)
        return w * formulas.compute_entry_efficiency(entry, entry + in_row, entry + in_column)

    # An efficiency falls as other entries rise, and is unimodal in its own entry.
    max_efficiency = compute_efficiency(
        np.sqrt(np.multiply(*_sum_other_entries(low))).clip(low, high), low
    )

    def filter_candidates(edges: Support, candidates: Support) -> Support:
        """Return the `candidates` that could match `edges` in efficiency, given no other edge."""
        min_efficiency = np.minimum(
            compute_efficiency(low, high * candidates), compute_efficiency(high, high * candidates)
        )
        lower_bound = np.where(edges, min_efficiency, 0)
        upper_bound = np.where(edges, max_efficiency, np.inf)
        if free_masses:
            lower_bound = np.maximum(
                lower_bound.max(axis=1, keepdims=True), lower_bound.max(axis=0)
            )
            upper_bound = np.minimum(
                upper_bound.min(axis=1, keepdims=True), upper_bound.min(axis=0)
            )
        else:
            lower_bound, upper_bound = lower_bound.max(), upper_bound.min()
        return candidates & (
            np.maximum(lower_bound, min_efficiency)
            <= np.minimum(max_efficiency, upper_bound) * (1 + 1e-12)
        )

    descending_indices = np.argsort(-x, axis=None, kind="stable")

    def iterate_children(edges: Support, candidates: Support) -> Iterator[tuple[Support, Support]]:
        while not np.array_equal(candidates, candidates := filter_candidates(edges, candidates)):
            if (edges > candidates).any():
                return
        for entry in descending_indices[(candidates > edges).flat[descending_indices]]:
            added = (np.arange(x.size) == entry).reshape(x.shape)
            yield edges | added, candidates
            candidates = candidates & ~added

    queue: deque[Iterator[tuple[Support, Support]]] = deque(
        [iter([(certain_edges, np.ones_like(certain_edges))])]
    )
    while queue:
        for edges, candidates in queue.popleft():
            yield (
                edges
                if edges.any() and np.array_equal(filter_candidates(edges, edges), edges)
                else None
            )
            queue.append(iterate_children(edges, candidates))


def _sum_other_entries(x: Floats) -> tuple[Floats, Floats]:
    """Return for each entry the sum of the others in its row, and in its column."""
    return x.sum(axis=1, keepdims=True) - x, x.sum(axis=0) - x


def find_nearby(game: Game, x: Floats) -> Nearby | None:
    """Return the closest equilibrium on a few likely supports, within `MAX_NEARBY_DISTANCE`.

    A run's small entries vanish slowly, and some entries of its limit are small too. So these
    supports keep the edges of high efficiency. A larger one must at least halve the distance.
    """
    supports = {}
    # As shares of H, and of the mean mass of a state or signal.
    for min_efficiency, min_mass in product((0.9, 0.5, 0.0), (0.0, 0.05)):
        retained_states = x.sum(axis=1, keepdims=True) * len(x) >= min_mass
        retained_signals = x.sum(axis=0) * x.shape[1] >= min_mass
        retained = x * retained_states * retained_signals
        retained /= retained.sum()
        threshold = min_efficiency * formulas.compute_potential(retained, game.w_array)
        support = formulas.compute_efficiency(retained, game.w_array) > threshold
        supports[support.tobytes()] = support

    best, max_distance = None, min(MAX_NEARBY_DISTANCE, x.max() / 2)
    for support in sorted(supports.values(), key=np.count_nonzero):
        point = Projection(x, game.w_array, support, free_masses=False).solve_least_squares()
        if point is None or (distance := float(abs(point - x).max())) > max_distance:
            continue
        try:
            family = check_support(game, support).family
        except LimitError:  # too large to confirm, so it is skipped
            continue
        if family is not None:
            best, max_distance = Nearby(family, point, distance), distance / 2
    return best
