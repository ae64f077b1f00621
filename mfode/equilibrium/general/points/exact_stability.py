"""The stability of an exact rest point under the paper's rule."""

from fractions import Fraction

import numpy as np

from mfode.equilibrium.general.family import Stability
from mfode.equilibrium.general.rest_point import RestPoint
from mfode.equilibrium.general.stability.decision import (
    SADDLE_REASON,
    TOO_LARGE_REASON,
    decide_stability,
)
from mfode.equilibrium.general.stability.equilibrium_set import EquilibriumSet
from mfode.equilibrium.general.stability.gains import GridLimitError, make_gains
from mfode.model.contraction import Array


def count_off_path_urns(rest_point: RestPoint) -> int:
    """Count the urns in which no allowed option gains anything."""
    return sum(
        int((~((rest_point.gradients[c.name] != 0) & c.allowed).any(axis=-1)).sum())
        for c in rest_point.model.choices
    )


def decide_point_stability(rest_point: RestPoint) -> tuple[Stability, str, dict[str, Array]]:
    """Return the verdict at a Nash equilibrium, its reason, and the strategies that it rests on."""
    gains = make_gains(rest_point.model)
    point = gains.encode_numbers(gains.flatten(rest_point.strategies) * Fraction(1))
    used = (point != 0) & (gains.flatten(rest_point.gradients) != 0)
    equilibria = EquilibriumSet(gains, point, used, is_point=True)
    try:
        mixing = _classify_mixing(equilibria, rest_point)
    except GridLimitError:
        return "undecided", TOO_LARGE_REASON, dict(rest_point.strategies)
    verdict = decide_stability(equilibria, mixing)
    return verdict.stability, verdict.reason, gains.unflatten(gains.decode_numbers(verdict.point))


def _classify_mixing(
    equilibria: EquilibriumSet, rest_point: RestPoint
) -> tuple[Stability, str] | None:
    gains, point, used = equilibria.gains, equilibria.point, equilibria.used
    # One other point of the face usually shows, without an expansion, that the ties are broken.
    weights = np.where(used, np.random.default_rng(0).integers(1, 1000, len(used)), 1)
    weights = weights.astype(object) * point
    other_point = weights / np.add.reduceat(weights, gains.urn_starts)[gains.urn_of]
    margins = equilibria.compute_bounds(other_point).min_margin
    if (margins[used] == 0).all() and equilibria.preserves_ties(point, used):
        return None
    if gains.has_common_interest:
        return "unstable", SADDLE_REASON
    if rest_point.spectrum.positive:
        return "unstable", "an eigenvalue has a positive real part"
    return "neutral", "no eigenvalue has a positive real part, but some are imaginary or 0"
