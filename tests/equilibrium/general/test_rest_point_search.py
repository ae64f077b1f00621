"""`find_rest_points` keeps distinct points apart, and finds the limits of an independent ODE."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from mfode import Choice, Game, Model, classify, models
from mfode.equilibrium import find_rest_points
from mfode.rules import RothErev

SKEWED_GAME = Game(2, 2, prior=[0.9, 0.1])


def integrate_log_weights(prior, payoff, signal_count, power, start_count=12):
    """Solve x' = σG − x for a sender and a receiver, and return the final σ of each start."""
    state_count, act_count = np.shape(payoff)
    with np.errstate(divide="ignore"):
        log_gain = np.log(np.array(prior)[:, None] * payoff)[:, None]

    def compute_log_strategies(u):
        sender, receiver = np.split(
            power * u.reshape(start_count, -1), [state_count * signal_count], 1
        )
        log_intensities = (
            sender.reshape(-1, state_count, signal_count),
            receiver.reshape(-1, signal_count, act_count),
        )
        return [each - np.logaddexp.reduce(each, -1, keepdims=True) for each in log_intensities]

    def compute_rates(_, u):
        P, Q = compute_log_strategies(u)
        terms = log_gain + P[..., None] + Q[:, None]
        gains = [np.logaddexp.reduce(terms, axis).reshape(start_count, -1) for axis in (3, 1)]
        return np.expm1((np.hstack(gains).ravel() - u).clip(max=50))

    size = start_count * signal_count * (state_count + act_count)
    start = np.random.default_rng(1).normal(-2, 1, size)
    end = solve_ivp(compute_rates, (0, 100 + 12 / abs(1 - power)), start, rtol=1e-6).y[:, -1]
    return np.exp(
        np.hstack([each.reshape(start_count, -1) for each in compute_log_strategies(end)])
    )


@pytest.mark.parametrize(
    ("prior", "payoff", "signal_count", "rule"),
    [
        ([0.9, 0.1], np.eye(2, dtype=int), 2, RothErev(power=0.99)),
        ([0.9, 0.1], np.eye(2, dtype=int), 2, RothErev(power=0.6)),
        ([0.9, 0.1], np.eye(2, dtype=int), 2, RothErev(power=1.5)),
        ([0.7, 0.3], np.eye(2, dtype=int), 3, RothErev(power=0.3)),
        ([0.5, 0.3, 0.2], np.eye(3, dtype=int), 2, RothErev(power=0.98)),
        ([0.6, 0.3, 0.1], np.eye(3, dtype=int), 3, RothErev(power=0.95, forgetting=0.01)),
        ([0.2, 0.3, 0.5], [[4, 2, 1], [2, 4, 2], [1, 2, 4]], 2, RothErev(power=0.98)),
    ],
)
def test_search_finds_limits_of_independent_ode(prior, payoff, signal_count, rule):
    model = models.sender_receiver(payoff, signal_count, prior=prior)
    attractors = [
        np.sort(np.concatenate([each.ravel() for each in point.strategies.values()]))
        for point in find_rest_points(model, rule)
        if point.stable
    ]
    for limit in integrate_log_weights(prior, payoff, signal_count, rule.power):
        assert min(abs(np.sort(limit) - each).max() for each in attractors) < 1e-3


@pytest.mark.parametrize("power", [0.99, 0.999, 0.9999])
def test_pooling_attractor_with_tiny_weights_is_found(power):
    found = find_rest_points(SKEWED_GAME, RothErev(power=power), starts=40)
    assert [point.H for point in found if point.stable] == pytest.approx([1, 0.9])


def test_pooling_attractor_matches_its_closed_form_and_classify_agrees():
    rule = RothErev(power=0.99)
    [_, point] = [each for each in find_rest_points(SKEWED_GAME, rule, starts=40) if each.stable]
    # The rare state sends one signal, after which its act gains 0.1 against 0.45.
    expected = [0, (2 / 9) ** 99]
    assert sorted(point.strategies["act"][:, 1]) == pytest.approx(expected, rel=1e-9, abs=0)
    assert classify(point.x, SKEWED_GAME.model, rule=rule).stable
    assert classify(point.strategies, SKEWED_GAME.model, rule=rule).stable


def test_isolated_points_with_one_support_and_one_payoff_are_not_merged():
    model = Model(
        [
            Choice("a", 2, payoff=lambda a, b, c: 3 if a else 16 * (1 - b) * (1 - c)),
            Choice("b", 2, payoff=lambda a, b, c: 1 if b else 2 - a - c),
            Choice("c", 2, payoff=lambda a, b, c: 1 if c else 1 - a + b),
        ]
    )
    profiles = [[each[0] for each in p.strategies.values()] for p in find_rest_points(model)]
    mixed = sorted(each for each in profiles if min(each) > 0.01 and max(each) < 0.99)
    assert np.array(mixed) == pytest.approx(np.array([[1, 1, 3], [3, 3, 1]]) / 4)


def test_relabellings_and_continua_are_merged():
    found = find_rest_points(Game(2, 2))
    assert [point.H for point in found if point.stable] == pytest.approx([1])
    is_interior = [all(each.min() > 1e-6 for each in p.strategies.values()) for p in found]
    assert sum(is_interior) == 1
