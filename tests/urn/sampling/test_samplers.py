"""The samplers against their laws, at the sizes where the standard ones fail."""

import mpmath
import numba
import numpy as np
import pytest
from scipy import stats

from mfode.urn.sampling.continuous import (
    sample_exponential,
    sample_gamma,
    sample_normal,
    sample_order_statistic,
)
from mfode.urn.sampling.discrete import compute_log_poisson_mass, sample_binomial, sample_poisson
from mfode.urn.sampling.streams import (
    allocate_stream,
    derive_stream_key,
    generate_bits,
    sample_uniform,
    seed_stream,
)

SAMPLE_COUNT = 400_000
SIGNIFICANCE_LEVEL = 1e-4


@numba.njit
def _fill_samples(values, sampler, stream, arguments):
    for index in range(len(values)):
        values[index] = sampler(stream, *arguments)


def make_stream(seed, run=0, lane=0, start=0):
    stream = allocate_stream()
    seed_stream(stream, derive_stream_key(seed, start), run, lane)
    return stream


def draw_samples(sampler, *arguments, dtype=float):
    values = np.empty(SAMPLE_COUNT, dtype)
    _fill_samples(values, sampler, make_stream(1), arguments)
    return values


def compute_p_value(values, cdf, mean, deviation):
    """Return the chi-square p-value over bins of a fifth of a standard deviation."""
    bin_edges = np.unique(np.floor(mean + deviation * np.linspace(-4, 4, 41)))
    below = cdf(bin_edges)
    usable = (below > 20 / SAMPLE_COUNT) & (below < 1 - 20 / SAMPLE_COUNT)
    expected = SAMPLE_COUNT * np.diff([0, *below[usable], 1])
    observed = np.bincount(np.searchsorted(bin_edges[usable], values), minlength=len(expected))
    return stats.chisquare(observed, expected).pvalue


def make_normal_cdf(mean, deviation):
    """Return a CDF within 10⁻⁵ of a Poisson or binomial one whose variance is 10¹⁰ or more."""
    return lambda bin_edges: stats.norm.cdf((bin_edges + 0.5 - mean) / deviation)


def test_stream_follows_the_published_recurrence():
    stream = np.array([1, 2, 3, 4], np.uint64)
    assert [generate_bits(stream, 0, 1) for _ in range(3)] == [41943041, 58720359, 3588806011781223]


def test_streams_of_neighbouring_runs_lanes_and_seeds_are_unrelated():
    def make_neighbours(k):
        return (
            make_stream(1, k),
            make_stream(1, k + 1, 1),
            make_stream(k + 2),
            make_stream(1, start=k + 1),
        )

    first_draws = np.array([list(map(sample_uniform, make_neighbours(k))) for k in range(2000)])
    assert len(np.unique(first_draws)) == first_draws.size
    assert stats.kstest(first_draws.ravel(), "uniform").pvalue > SIGNIFICANCE_LEVEL
    assert np.abs(np.corrcoef(first_draws.T) - np.eye(4)).max() < 0.1


@pytest.mark.parametrize(
    "mean", [0.01, 3, 9.99, 10, 14.3, 31.5, 100.5, 1e4, 1e10, 1e13, 1e15 - 0.5]
)
def test_poisson_samples_match_cdf(mean):
    deviation = mean**0.5
    cdf = stats.poisson(mean).cdf if mean < 1e10 else make_normal_cdf(mean, deviation)
    assert (
        compute_p_value(draw_samples(sample_poisson, float(mean), dtype=int), cdf, mean, deviation)
        > SIGNIFICANCE_LEVEL
    )


@pytest.mark.parametrize(
    ("trials", "probability"),
    [
        (1, 0.3),
        (19, 0.5),
        (20, 0.5),
        (40, 0.7),
        (1000, 0.013),
        (10**6, 0.25),
        (2**32 + 99, 100.5 / 2**32),
        (10**14, 1e-11),
        (10**15, 3e-14),
        (10**15, 5e-17),
        (10**15, 0.5),
        (10**15, 1 / 3),
    ],
)
def test_binomial_samples_match_cdf(trials, probability):
    mean = trials * probability
    deviation = (mean * (1 - probability)) ** 0.5
    if trials <= 10**6:
        cdf = stats.binom(trials, probability).cdf
    else:
        cdf = stats.poisson(mean).cdf if probability < 1e-7 else make_normal_cdf(mean, deviation)
    values = draw_samples(sample_binomial, trials, probability, 1 - probability, dtype=int)
    assert compute_p_value(values, cdf, mean, deviation) > SIGNIFICANCE_LEVEL


def test_binomial_probability_near_one_uses_complement():
    failures = 10**15 - draw_samples(sample_binomial, 10**15, 1.0, 3e-17 * 100, dtype=int)
    assert compute_p_value(failures, stats.poisson(3).cdf, 3, 3**0.5) > SIGNIFICANCE_LEVEL


def test_chi_square_test_rejects_perturbed_mean():
    assert (
        compute_p_value(
            draw_samples(sample_poisson, 100.2, dtype=int), stats.poisson(100).cdf, 100, 10
        )
        < 1e-9
    )


@pytest.mark.parametrize("mean", [10.5, 40.25, 1e3, 1e9 + 0.5, 1e15 + 0.125])
@pytest.mark.parametrize("deviations", [-3, -0.5, 0, 1, 6])
def test_log_poisson_mass_matches_high_precision_value(mean, deviations):
    count = int(mean + deviations * mean**0.5)
    with mpmath.workdps(50):
        expected = count * mpmath.log(mean) - mean - mpmath.loggamma(count + 1)
    assert compute_log_poisson_mass(count, mean, count - mean) == pytest.approx(
        float(expected), abs=1e-11
    )


@pytest.mark.parametrize(
    ("sampler", "arguments", "law"),
    [
        (sample_exponential, (), stats.expon()),
        (sample_normal, (), stats.norm()),
        (sample_gamma, (1.0,), stats.expon()),
        (sample_gamma, (7.5,), stats.gamma(7.5)),
        (sample_gamma, (1e15,), stats.norm(1e15, 1e15**0.5)),
        (sample_order_statistic, (2, 5), stats.beta(2, 4)),
        (sample_order_statistic, (1, 10**15), stats.expon(scale=1e-15)),
    ],
)
def test_continuous_samples_match_cdf(sampler, arguments, law):
    assert stats.kstest(draw_samples(sampler, *arguments), law.cdf).pvalue > SIGNIFICANCE_LEVEL
