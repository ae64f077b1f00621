"""Confidence intervals for proportions and means, and summary statistics of a sample."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mfode.errors import InputError

_MAX_BETA = 1e10


def compute_normal_quantile(confidence: float) -> float:
    """Return the half-width, in standard errors, of a two-sided normal interval at `confidence`."""
    if not 0 < confidence < 1:
        raise InputError(f"confidence must lie strictly between 0 and 1, not {confidence}")
    return NormalDist().inv_cdf((1 + confidence) / 2)


def compute_wilson_interval(
    successes: ArrayLike, trials: ArrayLike, confidence: float = 0.95, *, unsettled: ArrayLike = 0
) -> tuple[Any, Any]:
    """Compute Wilson's score interval (low, high) for `successes` / `trials`, elementwise.

    `unsettled` counts the trials whose outcome is still unknown. The interval contains Wilson's
    for every assignment of outcomes to them.
    """
    z, trials = compute_normal_quantile(confidence), np.asarray(trials, dtype=float)

    def compute_lower_bound(count: Any) -> Any:
        half_width = z * np.sqrt(count * (trials - count) / trials + z * z / 4)
        # In this form it is exactly 0 for a count of 0.
        return count**2 / (trials * (count + z * z / 2 + half_width))

    successes = np.asarray(successes, dtype=float)
    failures = trials - successes - np.asarray(unsettled)
    return compute_lower_bound(successes), 1 - compute_lower_bound(failures)


def compute_mean_interval(
    mean: Any,
    squared_deviations: Any,
    count: int,
    bounds: tuple[Any, Any],
    confidence: float = 0.95,
) -> tuple[Any, Any]:
    """Return an interval (low, high) for the mean of a variable within `bounds`, elementwise.

    The sample has `count` values, this `mean`, and this sum of `squared_deviations` from it. Each
    end is Gaffke's bound, approximated by a beta distribution with the same mean and variance. For
    a sample with no value strictly between the bounds, this is the Clopper-Pearson interval. An
    infinite bound gives an infinite limit on its side, and a `count` below 2 gives NaN.
    """
    compute_normal_quantile(confidence)
    minimum, maximum = bounds
    mean = np.asarray(mean if count > 1 else np.nan * mean, dtype=float)
    sample = squared_deviations, count, maximum - minimum, (1 - confidence) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        low = minimum + _compute_lower_limit(mean - minimum, *sample)
        high = maximum - _compute_lower_limit(maximum - mean, *sample)
    # Rounding can put the mean just outside the bounds.
    low = np.where(np.isinf(minimum), -np.inf, low)
    return np.minimum(low, mean), np.maximum(np.where(np.isinf(maximum), np.inf, high), mean)


def _compute_lower_limit(
    mean: Any, squared_deviations: Any, count: int, maximum: Any, tail_probability: float
) -> Any:
    """Return a lower confidence limit for the mean of a variable between 0 and `maximum`.

    One value of 0 is added to the sample, for an extreme outcome that it may have missed. The
    limit is a quantile of the mean of these values under uniformly random (Dirichlet) weights.
    """
    from scipy.special import betaincinv, gammaincinv

    center = mean * count / (count + 1)
    variance = (squared_deviations + mean * center) / ((count + 1) * (count + 2))
    fraction, gamma_shape = center / maximum, center**2 / variance
    alpha = gamma_shape * (1 - fraction) - fraction
    beta = alpha * (1 - fraction) / fraction
    # As `beta` grows, the beta distribution tends to a gamma distribution, and `betaincinv` fails.
    limit = np.where(
        beta < _MAX_BETA,
        maximum * betaincinv(alpha, beta, tail_probability),
        center / gamma_shape * gammaincinv(gamma_shape, tail_probability),
    )
    return np.where(variance * center > 0, limit, 0)


def summarise_samples(samples: Any) -> tuple[Any, Any, Any, Any]:
    """Return the mean, the median, and the central 50% and 90% ranges over the first axis."""
    median, *quantiles = np.quantile(samples, [0.5, 0.25, 0.75, 0.05, 0.95], axis=0)
    return samples.mean(axis=0), median, quantiles[:2], quantiles[2:]
