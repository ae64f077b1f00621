"""The flow against closed forms, a 25-digit Taylor solution, scipy, and the urn itself."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

import mfode
from mfode import Game, InputError, LimitError, flow
from mfode.ode.solver import integrator

WEIGHTED = Game(3, 3, prior=[0.5, 0.3, 0.2], reward=[[1, 2, 1], [3, 1, 1], [1, 1, 2]])


def evaluate_printed_field(flat, w):
    """Evaluate equation (6) as the paper prints it, in any numeric type."""
    x = np.reshape(flat, w.shape)
    fitness = w * x / np.outer(x.sum(axis=1), x.sum(axis=0))
    return (x * (fitness - (x * fitness).sum())).ravel()


def solve_with_scipy(game, start, times):
    solution = solve_ivp(
        lambda _, x: evaluate_printed_field(x, game.w_array),
        (0, times[-1]),
        np.ravel(start) / np.sum(start),
        method="DOP853",
        t_eval=times,
        rtol=3e-14,
        atol=1e-100,
        first_step=1e-16,
    )
    return solution.y.T.reshape(-1, *game.shape)


@pytest.mark.parametrize(
    ("game", "start"),
    [
        (Game(2, 2), [[0.3, 0.2], [0.1, 0.4]]),
        (Game(2, 2, prior=[0.7, 0.3]), [[0.6, 1e-12], [0.3, 0.1]]),
    ],
)
def test_flow_matches_25_digit_taylor_solution(game, start):
    times = [0.5, 2, 4]
    with mpmath.workdps(25):
        x0 = np.array([mpmath.mpf(entry) for entry in np.ravel(start)])
        solution = mpmath.odefun(
            lambda _, x: list(evaluate_printed_field(x, game.w_array)),
            0,
            list(x0 / x0.sum()),
            tol=1e-13,
        )
        expected = np.array([solution(time) for time in times], dtype=float)
    np.testing.assert_allclose(flow(game, start, times).x.reshape(3, 4), expected, rtol=1e-8)


@pytest.mark.parametrize("game", [Game(3, 3), WEIGHTED, Game(2, 5), Game(4, 2)], ids=str)
def test_every_entry_is_accurate_even_from_entries_of_1e_minus_12(game):
    generator = np.random.default_rng(1)
    starts = generator.random((4, *game.shape))
    starts[1, 0] *= 1e-12
    starts[2, 0], starts[2, :, 0] = 1e-12 * starts[2, 0], 1e-12 * starts[2, :, 0]
    starts[3] = 10 ** (-12 * starts[3])
    times = np.linspace(0, 20, 41)
    for start, trajectory in zip(starts, flow(game, starts, times).x, strict=True):
        np.testing.assert_allclose(trajectory, solve_with_scipy(game, start, times), rtol=1e-7)


def test_escape_from_saddle_matches_scipy():
    start = 1 + 1e-6 * np.random.default_rng(2).standard_normal((3, 3))
    times = np.linspace(0, 25, 26)
    expected = solve_with_scipy(Game(3, 3), start, times)
    np.testing.assert_allclose(flow(Game(3, 3), start, times).x, expected, atol=1e-7)


@pytest.mark.parametrize("small_share", [0.3, 1e-12, 1e-299])
def test_flow_on_diagonal_face_matches_closed_form(small_share):
    # There dx_ii/dt = w_i − H x_ii with H = 2, and so T = T_0 exp(2t) = T_0 + n.
    times = np.array([0, 1e-9, 0.1, 3, 30])
    result = flow(Game(2, 2, prior=[0.9, 0.1]), 50 * np.diag([1 - small_share, small_share]), times)
    expected = small_share * np.exp(-2 * times) - 0.1 * np.expm1(-2 * times)
    np.testing.assert_allclose(result.x[:, 1, 1], expected, rtol=1e-8)
    np.testing.assert_allclose(result.total_weight, 50 * np.exp(2 * times), rtol=1e-8)
    np.testing.assert_allclose(result.rounds, 50 * np.expm1(2 * times), rtol=1e-8)
    np.testing.assert_allclose(result.expected_success, 1)


@pytest.mark.parametrize("game", [Game(3, 3), WEIGHTED], ids=str)
def test_flow_preserves_simplex_and_face_and_potential_is_monotone(game):
    generator = np.random.default_rng(3)
    starts = generator.random((500, 3, 3)) * (generator.random((500, 3, 3)) < 0.6)
    starts[:, 1, 1] = 0.5
    result = flow(game, starts, np.linspace(0, 20, 101))
    assert np.array_equal(result.x > 0, np.broadcast_to(starts[:, None] > 0, result.x.shape))
    np.testing.assert_allclose(result.x.sum(axis=(-2, -1)), 1, atol=1e-15)
    assert np.diff(result.H).min() > -1e-12


def test_p_equals_derivative_of_potential():
    times = np.linspace(0, 2, 2001)
    result = flow(WEIGHTED, np.arange(1, 10).reshape(3, 3), times)
    np.testing.assert_allclose(np.gradient(result.H, times)[1:-1], result.p[1:-1], rtol=1e-4)


def test_solution_is_independent_of_batch_and_worker_count():
    starts = 10 ** np.random.default_rng(4).uniform(-6, 0, (2, 400, 3, 3))
    batch = flow(Game(3, 3), starts, [1, 5], workers=2)
    assert batch.x.shape == (2, 400, 2, 3, 3)
    assert np.array_equal(batch.x, flow(Game(3, 3), starts, [1, 5], workers=1).x)
    assert np.array_equal(batch.x[1, 399], flow(Game(3, 3), starts[1, 399], [1, 5]).x)


def test_flow_reaches_arbitrarily_large_times():
    starts = np.random.default_rng(5).random((50, 3, 3))
    result = flow(WEIGHTED, starts, [2000, 1e9, 1e300])
    np.testing.assert_allclose(result.x[:, 1:], result.x[:, :2], atol=1e-12)
    assert np.abs(mfode.mean_field(WEIGHTED).numeric.F(result.x[:, -1])).max() < 1e-12
    assert np.all(result.rounds[:, -1] == np.inf)


def test_rounding_preserves_equilibria_and_symmetries():
    product = np.outer([1, 2, 4], [3, 5, 7]) / 105
    np.testing.assert_allclose(flow(Game(3, 3), product, [1e6]).x[0], product)
    end = flow(Game(3, 3), [[3, 1, 1], [1, 2, 2], [1, 2, 2]], [1e6]).x[0]
    np.testing.assert_allclose(8 * end, [[4, 0, 0], [0, 1, 1], [0, 1, 1]], atol=1e-12)


def test_state_and_signal_invade_after_underflow():
    # Both vanish with ρ = 0.49, while the efficiency of the edge between them grows.
    game = Game(2, 2, reward=[[1, 0.49], [0.49, 1]])
    result = flow(game, [[1, 1e-20], [1e-20, 1e-60]], [2000, 2500])
    np.testing.assert_allclose(result.x, [[[1, 0], [0, 0]], np.eye(2) / 2], atol=1e-300)


def test_rewards_only_rescale_time():
    start = [[1, 2], [4, 3]]
    expected = flow(Game(2, 2), start, [1, 5]).x
    for scale in (1e-60, 1e60):
        scaled = flow(Game(2, 2, reward=scale), start, [1 / scale, 5 / scale])
        np.testing.assert_allclose(scaled.x, expected, rtol=1e-9)


def test_rounds_and_times_are_inverse_maps():
    starts = np.random.default_rng(6).random((3, 3, 3)) * [[[1e-3]], [[1]], [[1e5]]]
    rounds = [0, 1, 1e3, 1e15]
    result = flow(WEIGHTED, starts, rounds=rounds)
    for index, start in enumerate(starts):
        in_time = flow(WEIGHTED, start, result.times[index])
        np.testing.assert_allclose(in_time.rounds, rounds, rtol=1e-7)
        np.testing.assert_allclose(in_time.x, result.x[index], rtol=1e-7)
        np.testing.assert_allclose(in_time.total_weight, result.total_weight[index], rtol=1e-7)


def test_mean_of_runs_with_large_weights_matches_flow():
    initial = 5000 * np.array([[1, 3, 2], [2, 1, 1], [2, 1, 3]])
    game = Game(3, 3, WEIGHTED.prior, WEIGHTED.reward, initial)
    rounds = [10**4, 10**5, 10**6, 10**7]
    record = mfode.simulate(game, rounds[-1], 100, rng=1, record=rounds).record
    mean, result = record.x.mean(axis=0), flow(game, rounds=rounds)
    assert np.abs(mean - result.x).max() < 1e-3
    totals = record.weights.sum(axis=(-2, -1)).mean(axis=0)
    np.testing.assert_allclose(totals, result.total_weight, rtol=2e-3)
    assert np.abs(mean - flow(game, rounds=1.5 * np.array(rounds)).x).max() > 1e-2


@pytest.mark.parametrize(
    "start", [[["1/2", Fraction(1, 6)], [0, "1/3"]], sympy.Matrix([[3, 1], [0, 2]]) / 6]
)
def test_exact_starts_are_accepted(start):
    np.testing.assert_allclose(6 * flow(Game(2, 2), start, 0).x, [[[3, 1], [0, 2]]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x0": [[1, -1], [1, 1]]}, "negative"),
        ({"x0": [[1, np.nan], [1, 1]]}, "finite"),
        ({"x0": [[1, "a"], [1, 1]]}, "must be a number"),
        ({"x0": [[1, 1], [1]]}, "equally long"),
        ({"x0": np.ma.masked_equal([[1, 2], [1, 1]], 2)}, "masked"),
        ({"x0": np.zeros((2, 2))}, "positive"),
        ({"x0": np.ones((3, 2))}, "shape"),
        ({"x0": [[1, 1e-310], [1, 1]]}, "at least 1e-300"),
        ({"times": [2, 1]}, "increasing"),
        ({"times": [-1, 1]}, "negative"),
        ({"times": []}, "list of numbers"),
        ({"times": None}, "either times"),
        ({"rounds": [10]}, "not both"),
        ({"tolerance": 0}, "tolerance"),
        ({"workers": 0}, "workers"),
        ({"x0": np.ones((10**4, 2, 2)), "times": np.arange(10**4)}, "fewer starts"),
    ],
)
def test_invalid_flow_arguments_raise(arguments, message):
    with pytest.raises(InputError, match=message):
        flow(Game(2, 2), **{"times": [1]} | arguments)


def test_non_converging_solution_raises_at_step_limit(monkeypatch):
    monkeypatch.setattr(integrator, "MAX_COORDINATE_STEPS", 1)
    with pytest.raises(LimitError, match="had not converged"):
        flow(Game(2, 1, prior=[0.5 + 1e-9, 0.5 - 1e-9]), times=[1e12])
