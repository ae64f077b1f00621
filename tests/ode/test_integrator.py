"""The integrator on equations that are not the package's own, against their closed forms."""

import numba
import numpy as np
import pytest

from mfode import LimitError
from mfode.ode.solver import dop853, integrator
from mfode.ode.solver.integrator import solve_system
from mfode.ode.solver.steady_state import find_limits
from mfode.ode.solver.system import System
from mfode.ode.solver.vector_math import exp


@numba.njit
def compute_logistic_rates(state, rates, context):
    growth, capacity = context.numbers[0], context.numbers[1]
    rates[0] = growth * state[0] * (1 - state[0] / capacity)
    return growth


@numba.njit
def compute_rotation_rates(state, rates, context):
    rates[0], rates[1] = -state[1], state[0]
    return 1


@pytest.mark.parametrize("capacity", [1e-30, 5, 1e30])
def test_logistic_growth_is_accurate_at_any_scale_and_converges(capacity):
    starts = capacity * np.array([[1e-200], [1e-20], [0.3], [1], [4]])
    times = np.append(np.linspace(0, 300, 601), 1e300)
    expected = capacity / (1 + (capacity / starts - 1) * np.exp(-2 * times))
    states = solve_system(System(compute_logistic_rates, [2, capacity]), starts, times)
    np.testing.assert_allclose(states[..., 0], expected, rtol=1e-6)


def test_coordinates_may_start_at_zero_and_change_sign():
    times = np.linspace(0, 30, 61)
    states = solve_system(System(compute_rotation_rates), np.array([[3, 0], [0, 0]]), times)
    np.testing.assert_allclose(states[0].T, [3 * np.cos(times), 3 * np.sin(times)], atol=1e-7)
    assert not states[1].any()


def test_min_error_scale_allows_cancellation_in_vanishing_coordinate():
    @numba.njit
    def compute_cascade_rates(state, rates, context):
        rates[0], rates[1] = 1 - state[1] - state[0], 1 - state[1]
        return 1

    times = np.array([1, 5, 50, 1e9])
    states = solve_system(System(compute_cascade_rates, min_error_scale=1), np.zeros(2), times)
    np.testing.assert_allclose(states.T, [times * np.exp(-times), -np.expm1(-times)], atol=1e-9)


def test_periodic_orbit_raises_at_step_limit(monkeypatch):
    monkeypatch.setattr(integrator, "MAX_COORDINATE_STEPS", 1)
    with pytest.raises(LimitError, match="had not converged"):
        solve_system(System(compute_rotation_rates), np.array([1, 0]), [1e9])


def test_find_limits_accepts_custom_detector():
    def detect_limits(states, rates, speeds):
        return np.abs(rates[:, 0]) <= 1e-9 * states[:, 0], states[:, 0]

    starts = np.array([[0], [1], [1e-100]])
    settled, limits = find_limits(
        System(compute_logistic_rates, [1, 5]), starts, detect_limits, np.array(np.nan), 1, 100, 1
    )
    assert settled.tolist() == [True, True, False]
    np.testing.assert_allclose(limits, [0, 5, np.nan])


def test_integrator_compiles_once_for_all_systems():
    solve_system(System(compute_logistic_rates, [1, 1]), np.ones(1), [1])
    solve_system(System(compute_rotation_rates), np.ones(2), [1])
    assert len(dop853.integrate_starts.signatures) == 1


def test_vectorised_exp_matches_numpy_within_one_ulp():
    x = np.r_[np.linspace(-750, 715, 20_001), 0, 1e-20, -1e300, 1e300, -np.inf, np.inf]
    with np.errstate(over="ignore"):
        np.testing.assert_array_max_ulp(np.array([exp(value) for value in x]), np.exp(x), 1)
    assert exp(0.0) == 1
    assert exp(-np.inf) == 0
    assert np.isnan(exp(np.nan))
