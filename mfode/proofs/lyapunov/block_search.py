"""The search for a point at which a mean payoff falls, in a model too large for formulas.

A *block* is a connected set of overlapping urns, such as one agent's table. Scaling its weights
changes no probability, and divides its terms of the derivative. So if one block's terms have a
negative sum, the whole derivative is negative once every other block is heavy enough.
"""

from fractions import Fraction

import numpy as np

from mfode.fields import formulas
from mfode.fields.drift import Drift
from mfode.graphs.edge_lists import label_components
from mfode.model.formulas import Array
from mfode.model.payoffs import Payoff

POINT_COUNT = 32
# Each weight is a power of 2 below this one.
_MAX_EXPONENT = 8


def find_block_counterexample(drift: Drift, payoff: Payoff) -> tuple[Array, Fraction] | None:
    """Find flat weights at which the mean of `payoff` falls, and its exact derivative there.

    Draws must be proportional, and gain their payoff.
    """
    blocks, generator = _label_blocks(drift), np.random.default_rng(0)
    urn_blocks = np.concatenate([blocks[urns[:, 0]] for urns in drift.urn_coordinates.values()])
    for _ in range(POINT_COUNT):
        weights = 2 ** generator.integers(_MAX_EXPONENT, size=drift.size)
        rates = np.bincount(urn_blocks, _compute_urn_terms(drift, weights.astype(float), payoff))
        if rates.min() < -1e-9 * abs(rates).max():
            scale = 10 ** int(np.ceil(np.log10(2 * abs(rates).sum() / -rates.min())))
            scales = np.array([Fraction(scale), Fraction(1)])[(blocks == rates.argmin()) * 1]
            point = scales * weights.astype(object)
            if (rate := _compute_urn_terms(drift, point, payoff).sum()) < 0:
                return point, rate
    return None


def _compute_urn_terms(drift: Drift, weights: Array, payoff: Payoff) -> Array:
    """Return each urn's term of the derivative. The decay of x changes no share, so is omitted."""
    x = drift.unflatten(weights)
    sigma = formulas.compute_strategies(drift, x)
    gains = drift.flatten(formulas.compute_mean_steps(drift, x, sigma))
    urn_weights, urn_gains = (
        [flat[urns] for urns in drift.urn_coordinates.values()] for flat in (weights, gains)
    )
    return np.concatenate(formulas.compute_rate_terms(drift, sigma, urn_weights, urn_gains, payoff))


def _label_blocks(drift: Drift) -> Array:
    """Return for each coordinate the smallest coordinate of its block."""
    groups = drift.urn_coordinates.values()
    members = np.concatenate([urns.ravel() for urns in groups])
    firsts = np.concatenate([urns[:, 0].repeat(urns.shape[1]) for urns in groups])
    return label_components(drift.size, np.column_stack([firsts, members]))
