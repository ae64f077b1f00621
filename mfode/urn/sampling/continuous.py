"""Exponential, normal, gamma and beta samplers that stay accurate at shapes up to 10¹⁵."""

import math

from mfode.base.jit import kernel
from mfode.urn.sampling.streams import Stream, sample_uniform


@kernel(_nrt=False, forceinline=True)
def sample_exponential(stream: Stream) -> float:
    """Return an exponential variate with mean 1."""
    return -math.log(1.0 - sample_uniform(stream))


@kernel(_nrt=False)
def sample_normal(stream: Stream) -> float:
    """Return a standard normal variate, by Marsaglia's polar method."""
    while True:
        first, second = 2.0 * sample_uniform(stream) - 1.0, 2.0 * sample_uniform(stream) - 1.0
        square = first * first + second * second
        if 0.0 < square < 1.0:
            return first * math.sqrt(-2.0 * math.log(square) / square)


@kernel(_nrt=False)
def sample_gamma(stream: Stream, shape: float) -> float:
    """Return a gamma variate for `shape` ≥ 1, by Marsaglia and Tsang's method.

    Their test subtracts terms of the order of the shape. Here it is reduced to the remainder of
    log(1 + step) after three terms, whose Taylor bound decides nearly every draw at large shapes.
    """
    centre = shape - 1.0 / 3.0
    scale = 1.0 / math.sqrt(9.0 * centre)
    while True:
        step = scale * sample_normal(stream)
        if step <= -1.0:
            continue
        height = 1.0 - sample_uniform(stream)
        if is_under_gamma_density(centre, step, height):
            return centre * (1.0 + step) ** 3


@kernel(_nrt=False, forceinline=True)
def is_under_gamma_density(centre: float, step: float, height: float) -> bool:
    """Return whether `height` times the normal hat is under the density of the gamma's `step`."""
    square = step * step
    if (1.0 - height) * min(1.0, 1.0 + step) >= 0.75 * centre * square * square:
        return True
    remainder = math.log1p(step) - step + square / 2.0 - square * step / 3.0
    return math.log(height) < 3.0 * centre * remainder


@kernel(_nrt=False)
def sample_order_statistic(stream: Stream, rank: int, count: int) -> float:
    """Return the `rank`-th smallest of `count` uniform variates, which is a beta variate."""
    lower_part = sample_gamma(stream, float(rank))
    return lower_part / (lower_part + sample_gamma(stream, float(count + 1 - rank)))
