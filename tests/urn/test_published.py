"""Published simulations of the n×n game, reproduced within sampling error."""

import math

import pytest

from mfode import Game, simulate

STANDARD_ERRORS = 3


def is_consistent(values, published, published_error):
    error = math.hypot(values.std() / math.sqrt(len(values)), published_error)
    return abs(values.mean() - published) < STANDARD_ERRORS * error


@pytest.mark.parametrize("method", ["auto", "step"])
@pytest.mark.parametrize(
    ("n", "mean", "error"), [(4, 0.914, 0.011), (8, 0.819, 0.008), (12, 0.699, 0.006)]
)
def test_expected_success_matches_steinert_threlkeld(n, mean, error, method):
    """Match "Compositional signaling in a complex world" (2016): 100 runs of 10⁴ rounds."""
    runs = simulate(Game(n, n), 10**4, 1000, rng=1, method=method)
    assert is_consistent(runs.expected_success, mean, error)
    assert not is_consistent(runs.cumulative_success, mean, error)


@pytest.mark.parametrize("method", ["auto", "step"])
def test_success_rates_match_lacroix(method):
    """Match Tables 5, 6 and 8 of "The Correction Game" (2019 draft): 1,000 runs of 10⁵ rounds."""
    runs = simulate(Game(8, 8), 10**5, 1000, rng=1, method=method)
    for values, published in [
        (runs.cumulative_success > 0.875, 0.331),
        (runs.tested_success(1000) > 0.875, 0.548),
        (runs.expected_success, 0.8982),
    ]:
        assert is_consistent(values, published, values.std() / math.sqrt(1000))


def test_success_share_matches_barrett():
    """Match about 0.76, in chapter 2 of "Self-Assembling Games" (2025), as quoted by others."""
    runs = simulate(Game(4, 4), 10**6, 3000, rng=1)
    assert is_consistent(runs.cumulative_success > 0.95, 0.76, 0.005)
