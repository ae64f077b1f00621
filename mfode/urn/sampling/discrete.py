"""Poisson and binomial samplers that stay accurate up to 10¹⁵.

Small means use inversion. Large ones use Hörmann's transformed rejection (PTRS and BTRS), with a
*hat* above the mass function and a *squeeze* below it. The standard versions fail at such sizes
because they subtract log-factorials. Here a variate is an offset from the integer part of the mean,
and its probability is computed in the saddle-point form, which has no large terms to cancel.
"""

import math

import numpy as np
from numpy.typing import NDArray

from mfode.base.jit import kernel
from mfode.urn.sampling.streams import Stream, sample_uniform

_MIN_REJECTION_MEAN = 10.0
POISSON_SHIFT, BINOMIAL_SHIFT = 0.43, 0.5
SQUEEZE_MARGIN, POISSON_TAIL_MARGIN = 0.07, 0.013
_LOG_ROOT_TWO_PI = 0.5 * math.log(2.0 * math.pi)
_SMALL_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(32)])


@kernel(_nrt=False, forceinline=True)
def search_cumulative(cumulative_sums: NDArray[np.float64], position: float) -> int:
    """Return the first index at which `cumulative_sums` exceeds `position`, without branches."""
    first, size = 0, len(cumulative_sums)
    while size > 1:
        half = size >> 1
        first += half * (cumulative_sums[first + half - 1] <= position)
        size -= half
    return first


@kernel(_nrt=False)
def compute_log_poisson_mass(count: int, mean: float, offset: float) -> float:
    """Return log P(Poisson(mean) = count), given `offset` = count − mean free of rounding."""
    if count < len(_SMALL_LOG_FACTORIALS):
        return count * math.log(mean) - mean - _SMALL_LOG_FACTORIALS[count]
    relative_offset = offset / (count + mean)
    if abs(relative_offset) < 0.02:
        square = relative_offset * relative_offset
        series = 1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9 + square / 11)))
        deviance = offset * relative_offset + 2.0 * count * relative_offset * square * series
    else:
        deviance = count * math.log(count / mean) - offset
    inverse = 1.0 / count
    square = inverse * inverse
    stirling = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))
    return -deviance - stirling - 0.5 * math.log(count) - _LOG_ROOT_TWO_PI


@kernel(_nrt=False, forceinline=True)
def compute_poisson_envelope(mean: float) -> tuple[float, float, float, float]:
    """Return the hat's width, tail and area, and the squeeze as a fraction of its height."""
    width = 0.931 + 2.53 * math.sqrt(mean)
    # The published hat is up to 0.6% too low, and the squeeze as much too high, at small means.
    area = 1.01 * (1.1239 + 1.1328 / (width - 3.4))
    squeeze = 0.98 * (0.9277 - 3.6224 / (width - 2.0))
    return width, -0.059 + 0.02483 * width, area, squeeze


@kernel(_nrt=False, forceinline=True)
def compute_binomial_envelope(mean: float, probability: float) -> tuple[float, float, float, float]:
    """Return the hat and squeeze as for a Poisson law, for a binomial scaled to 1 at its mode."""
    deviation = math.sqrt(mean * (1.0 - probability))
    width = 1.15 + 2.53 * deviation
    tail = -0.0873 + 0.0248 * width + 0.01 * probability
    return width, tail, (2.83 + 5.1 / width) * deviation, 0.92 - 4.2 / width


@kernel(_nrt=False)
def sample_poisson(stream: Stream, mean: float) -> int:
    """Return a Poisson variate with the given `mean`."""
    if mean < _MIN_REJECTION_MEAN:
        return _sample_by_inversion(stream, math.exp(-mean), mean, 0.0)
    integer_part = int(mean)
    fractional_part = mean - integer_part
    width, tail, area, squeeze = compute_poisson_envelope(mean)
    while True:
        position, height = sample_uniform(stream) - 0.5, 1.0 - sample_uniform(stream)
        margin = 0.5 - abs(position)
        if margin < POISSON_TAIL_MARGIN and height > margin:
            continue
        offset = math.floor(
            (2.0 * tail / margin + width) * position + fractional_part + POISSON_SHIFT
        )
        if margin >= SQUEEZE_MARGIN and height <= squeeze:
            return integer_part + offset
        if integer_part + offset >= 0:
            hat = area / (tail / (margin * margin) + width)
            log_mass = compute_log_poisson_mass(
                integer_part + offset, mean, offset - fractional_part
            )
            if math.log(height * hat) <= log_mass:
                return integer_part + offset


@kernel(_nrt=False)
def sample_binomial(stream: Stream, trials: int, probability: float, complement: float) -> int:
    """Return a binomial variate. `complement` is 1 − `probability`, possibly more precise."""
    min_probability = min(probability, complement)
    if trials == 0 or min_probability <= 0.0:
        successes = 0
    elif trials * min_probability < _MIN_REJECTION_MEAN:
        odds = min_probability / (1.0 - min_probability)
        successes = _sample_by_inversion(
            stream, math.exp(trials * math.log1p(-min_probability)), trials * odds, odds
        )
        successes = min(successes, trials)
    else:
        successes = _sample_binomial_by_rejection(stream, trials, min_probability)
    return successes if probability <= complement else trials - successes


@kernel(_nrt=False)
def _sample_by_inversion(stream: Stream, first_mass: float, intercept: float, slope: float) -> int:
    """Return a variate of the law with P(k + 1) = P(k) (intercept − slope k) / (k + 1)."""
    while True:
        remainder, mass, count = sample_uniform(stream), first_mass, 0
        while mass > 0.0:
            if remainder < mass:
                return count
            remainder -= mass
            mass *= (intercept - slope * count) / (count + 1)
            count += 1


@kernel(_nrt=False)
def _sample_binomial_by_rejection(stream: Stream, trials: int, probability: float) -> int:
    mean = trials * probability
    integer_part = int(mean)
    fractional_part = mean - integer_part
    width, tail, area, squeeze = compute_binomial_envelope(mean, probability)
    while True:
        position, height = sample_uniform(stream) - 0.5, 1.0 - sample_uniform(stream)
        margin = 0.5 - abs(position)
        candidate = (2.0 * tail / margin + width) * position + fractional_part + BINOMIAL_SHIFT
        if not -integer_part <= candidate < trials - integer_part + 1:
            continue
        offset = math.floor(candidate)
        if margin >= SQUEEZE_MARGIN and height <= squeeze:
            return integer_part + offset
        hat = area / (tail / (margin * margin) + width)
        log_height, mode = math.log(height * hat), int(fractional_part + probability)
        log_ratio, error = compute_normal_squeeze(abs(offset - mode), mean * (1.0 - probability))
        if abs(log_height - log_ratio) <= error:
            peak = _compute_log_binomial_mass(trials, mean, mode)
            log_ratio = _compute_log_binomial_mass(trials, mean, offset) - peak
        if log_height <= log_ratio:
            return integer_part + offset


@kernel(_nrt=False, forceinline=True)
def compute_normal_squeeze(distance: int, variance: float) -> tuple[float, float]:
    """Approximate the log of a binomial mass at `distance` from its mode over that at the mode.

    Return the approximation and Kachitvichyanukul and Schmeiser's bound on its error, with which
    most draws avoid the exact form.
    """
    share = distance / variance
    error = share * (0.5 + share * (distance / 3.0 + 0.625) + 1.0 / (6.0 * variance))
    return -0.5 * share * distance, error if distance < variance / 2.0 - 1.0 else math.inf


@kernel(_nrt=False)
def _compute_log_binomial_mass(trials: int, mean: float, offset: int) -> float:
    """Return log P(⌊mean⌋ + offset) up to a constant, from Poisson counts given their sum."""
    integer_part = int(mean)
    successes, excess = integer_part + offset, offset - (mean - integer_part)
    log_success_mass = compute_log_poisson_mass(successes, mean, excess)
    log_failure_mass = compute_log_poisson_mass(trials - successes, trials - mean, -excess)
    return log_success_mass + log_failure_mass
