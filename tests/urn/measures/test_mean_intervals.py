"""Coverage of the confidence interval of a mean, even when rare runs dominate the variance."""

import math

import numpy as np
import pytest
from scipy import stats

import mfode
from mfode import Chance, Choice, Game, Model, models
from mfode.base.intervals import compute_mean_interval
from mfode.process import make_process


def compute_intervals(samples, bounds):
    count = samples.shape[1]
    return compute_mean_interval(samples.mean(axis=1), count * samples.var(axis=1), count, bounds)


@pytest.mark.parametrize(("game", "run_count"), [(Game(2, 2), 100), (Game(3, 5), 1000)])
def test_interval_covers_the_mean_where_students_does_not(game, run_count):
    runs = mfode.simulate(game, 10**6, 6000, rng=1)
    indices = np.random.default_rng(0).integers(len(runs), size=(1000, run_count))
    for name in runs.to_dict()["means"]:
        values = runs.measure(name)
        low, high = compute_intervals(values[indices], make_process(game).get_measure(name).range)
        assert np.mean((low <= values.mean()) & (values.mean() <= high)) >= 0.94
        estimate = runs.mean(name)
        expected = compute_intervals(values[None], make_process(game).get_measure(name).range)
        assert [estimate.low, estimate.high] == pytest.approx(np.ravel(expected))
    values = runs.expected_success
    assert np.mean(stats.ttest_1samp(values[indices], values.mean(), axis=1).pvalue > 0.05) < 0.85


def test_interval_is_nearly_as_narrow_as_students_for_common_outcomes():
    runs = mfode.simulate(Game(3, 3), 10**6, 1000, rng=1)
    for name in runs.to_dict()["means"]:
        low, high = stats.ttest_1samp(runs.measure(name), 0).confidence_interval()
        estimate = runs.mean(name)
        assert 1 < (estimate.high - estimate.low) / (high - low) < 1.2


@pytest.mark.parametrize("count", [2, 7, 1000, 10**7])
def test_two_valued_sample_gives_the_clopper_pearson_interval(count):
    for hit_count in {0, 1, count // 2, count - 1, count}:
        share = hit_count / count
        squared_deviations = 25 * count * share * (1 - share)
        low, high = compute_mean_interval(5 * share - 2, squared_deviations, count, (-2, 3), 0.9)
        expected = stats.binomtest(hit_count, count).proportion_ci(0.9)
        assert ((low + 2) / 5, (high + 2) / 5) == pytest.approx(expected, abs=1e-10)


def test_limits_approximate_quantiles_of_dirichlet_weighted_means():
    rng = np.random.default_rng(0)
    values = rng.beta(5, 1, 30)
    weights = rng.dirichlet(np.ones(31), 20_000)
    expected = [np.quantile(weights @ [*values, end], q) for end, q in [(0, 0.025), (1, 0.975)]]
    assert np.ravel(compute_intervals(values[None], (0, 1))) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("mean", [0, 1e-300, 1e-17, 1e-8, 0.5, 1 - 1e-16, 1, 1 + 1e-15])
@pytest.mark.parametrize("count", [2, 10**9])
def test_constant_sample_has_an_interval_of_order_one_over_count(mean, count):
    low, high = compute_mean_interval(mean, 0.0, count, (0, 1))
    assert 0 <= low <= mean <= high <= max(1, mean)
    assert 1 / count < high - low < 4 / count


def test_constant_measure_has_an_interval_of_zero_width():
    estimate = mfode.simulate(Game(3, 1), 10, 5, rng=1).mean("mutual_information")
    assert [estimate.low, estimate.high] == pytest.approx([0, 0], abs=1e-12)


def test_unbounded_measure_has_no_finite_upper_limit():
    estimate = mfode.simulate(Game(2, 2), 100, 50, rng=1).mean("p")
    assert 0 < estimate.low < estimate.value < estimate.high == math.inf
    assert estimate.to_dict()["high"] is None


@pytest.mark.parametrize(
    "game",
    [
        Game(3, 2, prior=[0.5, 0.3, 0.2], reward=[[1, 4], [2, 1], [9, 1]]),
        Game(2, 3, prior=[0.9, 0.1]),
        models.costly_signal(),
    ],
    ids=str,
)
def test_runs_stay_within_the_range_of_each_measure(game):
    runs = mfode.simulate(game, 3000, 100, rng=1, record=[1, 10, 3000]).record
    names = {
        *make_process(game).measures,
        *(f"information_in_{name}" for name in make_process(game).signal_names),
    }
    for name in sorted(names - {"tested_success"}):
        minimum, maximum = make_process(game).get_measure(name).range
        assert minimum - 1e-12 <= runs.measure(name).min()
        assert runs.measure(name).max() <= maximum + 1e-12
        assert math.isfinite(maximum) == (name != "p")


def test_range_of_an_expected_payoff_averages_over_chance_moves():
    moves = [Choice("bet", 2), Chance("draw", 2, ["999/1000", "1/1000"])]
    model = Model(moves, payoff=lambda bet, draw: 3000 * draw if bet else 1)
    assert make_process(model).get_measure("expected_payoff").range == pytest.approx((1, 3))
    assert make_process(model).get_measure("cumulative_payoff").range == (0, 3000)


def test_sweep_uses_the_range_of_each_cell():
    result = mfode.sweep(["3x2", "2x2"], rounds=1000, runs=20, rng=1)
    for size, game in [("3x2", Game(3, 2)), ("2x2", Game(2, 2))]:
        maximum = make_process(game).get_measure("expected_success").range[1]
        cell = result.sel(size=size)
        assert cell.expected_success.item() < cell.expected_success_high.item() < maximum


def test_small_payoff_is_printed_with_significant_digits():
    reward = 0.00147
    result = mfode.sweep("2x2", reward=reward, initial=reward, rounds=10**6, runs=100, rng=1)
    [[entry]] = mfode.sweeps.sweep_table(result, "expected_payoff").rows
    assert entry == "0.001470 (0.001417, 0.001470)"
    runs = mfode.simulate(Game(2, 2, reward=reward, initial=reward), 10**6, 100, rng=1)
    assert "0.00147  0.00142  0.00147" in str(runs.summary())
