"""The envelopes of the rejection samplers: the hat must be above the law, and the squeeze below.

A bound that fails by 1% moves too little probability for any test of samples to detect.
"""

import math

import mpmath
import numpy as np
import pytest
from scipy import stats

from mfode.urn.sampling import continuous, discrete

# The ratios change fastest at small means, and with the mean's fractional part.
MEANS = [*np.arange(10, 60, 0.02), *np.geomspace(60, 1e9, 400)]


def list_counts_near(mean, deviation, max_count=np.inf):
    return np.unique(np.clip(np.round(mean + deviation * np.linspace(-15, 15, 3001)), 0, max_count))


def compute_max_ratios(envelope, centre, counts, masses):
    """Return the maxima of law/hat, of squeeze/law, and of law/(hat × margin) in the far tails."""
    width, tail, area, squeeze = envelope

    def compute_margin(distance):
        # The root of (2 tail/margin + width)(1/2 − margin) = distance.
        linear = distance + 2 * tail - width / 2
        return 2 * tail / (linear + np.sqrt(linear**2 + 4 * tail * width))

    def compute_acceptance(margin):
        return masses * (tail / margin**2 + width) / area

    # A count comes from an interval of margins, and each ratio is extreme at one of its ends.
    left, right = counts - centre, counts + 1 - centre
    outer = compute_margin(np.maximum(-left, right))
    inner = compute_margin(np.maximum(0, np.maximum(left, -right)))
    squeezed = compute_acceptance(inner)[inner >= discrete.SQUEEZE_MARGIN]
    far = (compute_acceptance(outer) / outer)[outer < discrete.POISSON_TAIL_MARGIN]
    return compute_acceptance(outer).max(), squeeze / squeezed.min(), far.max(initial=0)


def compute_poisson_ratios(mean, envelope):
    counts = list_counts_near(mean, mean**0.5)
    masses = stats.poisson.pmf(counts, mean)
    return compute_max_ratios(envelope, mean + discrete.POISSON_SHIFT, counts, masses)


def test_poisson_bounds_hold():
    envelope = discrete.compute_poisson_envelope.py_func
    assert np.max([compute_poisson_ratios(mean, envelope(mean)) for mean in MEANS]) < 1


def test_published_poisson_bounds_would_fail():
    def compute_published_ratios(mean):
        width, tail, area, squeeze = discrete.compute_poisson_envelope.py_func(mean)
        return compute_poisson_ratios(mean, (width, tail, area / 1.01, squeeze / 0.98))

    hat, squeeze, _ = np.max([compute_published_ratios(mean) for mean in MEANS[:1500:3]], axis=0)
    assert 1.004 < hat < 1.007 and 1.004 < squeeze < 1.007


def compute_binomial_ratios(trials, probability):
    mean = trials * probability
    counts = list_counts_near(mean, (mean * (1 - probability)) ** 0.5, trials)
    peak, *masses = stats.binom.pmf([math.floor(mean + probability), *counts], trials, probability)
    envelope = discrete.compute_binomial_envelope.py_func(mean, probability)
    return compute_max_ratios(
        envelope, mean + discrete.BINOMIAL_SHIFT, counts, np.array(masses) / peak
    )[:2]


def test_binomial_bounds_hold():
    rng = np.random.default_rng(0)
    cases = [
        (n, probability) for n in range(20, 100) for probability in np.linspace(10 / n, 0.5, 12)
    ]
    for mean in MEANS[::5] + MEANS[-400::5]:
        trials = math.ceil(2 * mean * 10 ** rng.exponential())
        cases.append((trials, mean / trials))
    assert np.max([compute_binomial_ratios(*case) for case in cases]) < 1


def test_normal_squeeze_brackets_the_binomial_law():
    rng, max_error_ratio = np.random.default_rng(0), 0
    for mean in MEANS[::10] + MEANS[-400:-100:2]:
        trials = math.ceil(2 * mean * 10 ** rng.choice([0, rng.exponential()]))
        probability = mean / trials
        variance, mode = mean * (1 - probability), math.floor(mean + probability)
        counts = list_counts_near(mean, variance**0.5, trials)[::3]
        exact = np.log(
            stats.binom.pmf(counts, trials, probability)
            / stats.binom.pmf(mode, trials, probability)
        )
        squeeze = np.vectorize(discrete.compute_normal_squeeze.py_func)
        approximation, error = squeeze(abs(counts - mode), variance)
        max_error_ratio = max(max_error_ratio, np.max(abs(exact - approximation) / (error + 1e-12)))
    assert 0.9 < max_error_ratio < 1


@pytest.mark.parametrize("shape", [1, 1.5, 2, 7, 100, 1e4, 1e9, 1e15])
@mpmath.workdps(60)
def test_gamma_accepts_exactly_the_points_under_its_density(shape):
    centre = shape - 1 / 3
    exact_centre, accepts = mpmath.mpf(centre), continuous.is_under_gamma_density.py_func

    def compute_log_density(step):
        value = exact_centre * (1 + step) ** 3
        return (
            (exact_centre - mpmath.mpf(2) / 3) * mpmath.log(value) - value + 2 * mpmath.log1p(step)
        )

    for normal in np.linspace(-8, 8, 161):
        if (step := normal / math.sqrt(9 * centre)) > -1:
            exact = mpmath.mpf(step)
            log_hat = compute_log_density(mpmath.mpf(0)) - 9 * exact_centre * exact**2 / 2
            probability = float(mpmath.exp(compute_log_density(exact) - log_hat))
            assert probability <= 1
            assert accepts(centre, step, probability * (1 - 1e-7))
            assert probability > 1 - 1e-7 or not accepts(centre, step, probability * (1 + 1e-7))


@pytest.mark.parametrize("radius", [0, 1e-6, 0.3, 0.999999, 1.000001, 1.2])
def test_polar_method_maps_the_disc_onto_the_normal_law(radius, monkeypatch):
    # It has no hat: a uniform point of the disc, at radius r, goes to the normal pair whose length
    # is exceeded with probability r². Any other point is rejected, and the next one here gives 0.
    angle = 0.7
    point = [radius * math.cos(angle), radius * math.sin(angle), 0, 0.5]
    monkeypatch.setattr(continuous, "sample_uniform", lambda stream: (next(stream) + 1) / 2)
    expected = stats.rayleigh.isf(radius**2) * math.cos(angle) if 0 < radius < 1 else 0
    assert continuous.sample_normal.py_func(iter(point)) == pytest.approx(expected, rel=1e-8)
