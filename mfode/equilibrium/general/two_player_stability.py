"""The eigenvalues of the used options of two players, classified for a whole family at once.

On the used options the Jacobian is [[0, A], [B, 0]], so its eigenvalues are the ± square roots of
those of AB. Here A = M S and B = N R. S and R are constant: they say how the difference between two
used options of one player's urn changes as the other moves between two of its own. M and N are
positive definite, and vary along the family.

If S = R = 0 the face is *flat*, and these eigenvalues are the zeros along the family. Otherwise no
point attracts: they are neutral if AB has only real eigenvalues that are at most 0, and else one
has a positive real part.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from mfode.equilibrium.general.best_response import PlayerGains
from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.linear.double_description import (
    Polyhedron,
    compute_determinant,
    compute_rank,
    find_pivots,
    is_semidefinite,
)
from mfode.model.contraction import Array


class PlayerFace(NamedTuple):
    """One player's part of a family.

    `face` has the vertices (1, σ, v), `best` marks the other's best options at each, and `used`
    marks the player's own used options, of which an off-path urn has none.
    """

    own: PlayerGains
    other: PlayerGains
    face: Polyhedron
    best: Array
    used: Array

    @property
    def strategies(self) -> Array:
        """σ at each vertex."""
        return self.face.corners[:, 1 : -len(self.other.urns)]

    @property
    def best_gains(self) -> Array:
        """v at each vertex: the best gain in each of the other's urns."""
        return self.face.corners[:, -len(self.other.urns) :]

    @property
    def centre(self) -> Array:
        """The mean of the vertices' strategies."""
        return self.strategies.sum(axis=0) / len(self.strategies)

    @property
    def pairs(self) -> Array:
        """Each two used options of one urn, as two rows of indices."""
        pairs = [pair for urn in self.own.urns for pair in combinations(urn[self.used[urn]], 2)]
        return np.array(pairs, dtype=np.intp).reshape(-1, 2).T


def compute_dimension(sides: list[PlayerFace]) -> int:
    """Compute a family's dimension, apart from off-path strategies."""
    return sum(compute_rank(s.strategies[1:, s.used] - s.strategies[0, s.used]) for s in sides)


def classify_mixing(sides: list[PlayerFace]) -> tuple[Stability, str] | None:
    """Return what the eigenvalues show, with a note if undecided; or None on a flat face."""
    S, R = _compute_interaction(*sides), _compute_interaction(*sides[::-1])
    return _classify_nonflat_face(sides, S, R) if (S != 0).any() or (R != 0).any() else None


def _compute_interaction(side: PlayerFace, other: PlayerFace) -> Array:
    differences = np.subtract(*side.own.gains[side.pairs])
    return np.subtract(*differences.T[other.pairs]).T


def _classify_nonflat_face(sides: list[PlayerFace], S: Array, R: Array) -> tuple[Stability, str]:
    # The trace of AB is a sum of these terms, with weights that are positive at every point.
    terms = S * R.T
    has_positive_term, has_negative_term = (terms > 0).any(), (terms < 0).any()
    if has_positive_term and not has_negative_term:
        return "unstable", ""
    size = min(compute_rank(S), compute_rank(R))
    if not has_positive_term and (size <= 1 or _is_zero_sum(S, R)):
        return "neutral", ""
    if _always_has_positive_eigenvalue(S, R, size):
        return "unstable", ""
    hankel = _compute_hankel_at_centre(sides, S, R, size)
    at_centre: Stability = "neutral" if is_semidefinite(hankel) else "unstable"
    coordinates = [np.hstack([side.strategies[:, side.used], side.best_gains]) for side in sides]
    if all((each == each[0]).all() for each in coordinates):
        return at_centre, ""
    return "undecided", f"{at_centre} at its point, and stable nowhere"


def _is_zero_sum(S: Array, R: Array) -> bool:
    """Return True if Rᵀ is a multiple of S. For a negative one, −AB is similar to a square."""
    ratios = R.T[S != 0] / S[S != 0]
    return bool(((S == 0) == (R.T == 0)).all() and (ratios == ratios[:1]).all())


def _compute_hankel_at_centre(sides: list[PlayerFace], S: Array, R: Array, size: int) -> Array:
    """Return the matrix of −tr (AB)^(i+j+1), for i and j below `size`, which bounds the rank of AB.

    By Hermite's theorem, it is semidefinite exactly when all eigenvalues are real and at most 0.
    """
    weights = []
    for side, other in (sides, sides[::-1]):
        first, second = side.pairs
        masses = (side.own.gains @ other.centre)[first]
        weights.append(side.centre[first] * side.centre[second] / masses)
    product = (weights[0][:, None] * S) @ (weights[1][:, None] * R)
    powers = [product]
    while len(powers) < 2 * size - 1:
        powers.append(powers[-1] @ product)
    traces = np.array([-power.trace() for power in powers])
    return traces[np.add.outer(range(size), range(size))]


def _always_has_positive_eigenvalue(S: Array, R: Array, size: int) -> bool:
    """Return True if AB's characteristic polynomial always has a negative coefficient `size`.

    By the Cauchy–Binet formula it is a sum of products of a minor of S and one of −R, with positive
    weights. If S and Rᵀ span the same rows and columns, those products all have one sign.
    """
    if any(compute_rank(join([S, R.T])) > size for join in (np.hstack, np.vstack)):
        return False
    block = np.ix_(list(find_pivots(S.T)), list(find_pivots(S)))
    return bool(compute_determinant(S[block] @ -R.T[block].T) < 0)
