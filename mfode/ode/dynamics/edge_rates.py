"""The right-hand side of a game's mean-field ODE, compiled, and in logarithms of shares.

**The mean field.** With u = log x, the ODE (6) reads du_ij/dt = w_ij y_ij − H. No entry can then
turn negative, a zero (u = −∞) stays zero, and 1e-300 is tracked as accurately as any other share.

**Rounds and time.** In the mean, a round adds H/m to the total weight T and 1/(mT) to the time t.
So dT/dt = H T and dn/dt = m T, where n counts rounds. Both grow exponentially. They are carried
as s = log(1 + n/(m T_ref)) and z = log(T/T_ref) − s, for which ds/dt = e^z and dz/dt = H − e^z.
"""

import math
from typing import Any

import numpy as np

from mfode.base.jit import callee, kernel
from mfode.model.formulas import Array, compute_entry_efficiency
from mfode.ode.solver.system import Context, System
from mfode.ode.solver.vector_math import add_in_any_order, fill_exponentials

# Where x_i x_j is less than this, underflow could spoil y_ij.
_MIN_MASS_PRODUCT = 1e-280
# A state and a signal that invade together from smaller masses would overflow y. Capping y at 1e302
# delays them by a time below the resolution of a double.
_MAX_LOG_EFFICIENCY = 695.0

callee(compute_entry_efficiency)


def build_edge_system(rates: Any, w: Array) -> System:
    """Return the system for one of the three right-hand sides below, with `w` of order 1."""
    return System(rates, w, w.shape, (4, w.size), min_error_scale=None)


@kernel(_nrt=False)
def compute_rates_in_rounds(state: Array, rates: Array, context: Context) -> float:
    """Compute the derivatives of u, z and t in s, and return the speed."""
    speed = compute_rates_in_time(state, rates, context)
    s_rate, rates[-1] = rates[-1], 1
    for index in range(len(rates)):
        rates[index] /= s_rate
    return speed / s_rate


@kernel(_nrt=False, forceinline=True)
def compute_rates_in_time(state: Array, rates: Array, context: Context) -> float:
    """Compute the derivatives of u, z and s in t, and return the speed."""
    potential, s_rate = compute_log_rates(state, rates, context), math.exp(state[-2])
    rates[-2], rates[-1] = potential - s_rate, s_rate
    return potential if potential > s_rate else s_rate


@kernel(_nrt=False, forceinline=True)
def compute_log_rates(logs: Array, rates: Array, context: Context) -> float:
    """Compute the derivative of u in t, and return H as the speed."""
    potential = _compute_fitness(logs, rates, context)
    for edge in range(len(context.numbers)):
        rates[edge] -= potential
    return potential


@kernel(_nrt=False, forceinline=True)
def _compute_fitness(logs: Array, fitness: Array, context: Context) -> float:
    """Fill in w y for each edge, and return its mean H."""
    w, shape, scratch = context
    states, signals = shape[0], shape[1]
    x, state_mass, signal_mass = scratch[0], scratch[1], scratch[2]
    fill_exponentials(logs, len(w), x)
    for j in range(signals):
        signal_mass[j] = 0
    for i in range(states):
        mass, row = 0.0, x[i * signals :]
        for j in range(signals):
            mass = add_in_any_order(mass, row[j])
            signal_mass[j] += row[j]
        state_mass[i] = mass

    potential, has_near_zero_mass = 0.0, False
    for i in range(states):
        mass, gains = state_mass[i], 0.0
        for j in range(signals):
            edge, masses = np.uint64(i * signals + j), mass * signal_mass[j]
            has_near_zero_mass |= (masses < _MIN_MASS_PRODUCT) & (logs[edge] > -np.inf)
            fitness[edge] = gain = (
                0.0
                if masses < _MIN_MASS_PRODUCT
                else w[edge] * compute_entry_efficiency(x[edge], mass, signal_mass[j])
            )
            gains = add_in_any_order(gains, x[edge] * gain)
        potential += gains
    return _compute_rescaled_fitness(logs, fitness, context) if has_near_zero_mass else potential


@kernel(_nrt=False)
def _compute_rescaled_fitness(logs: Array, fitness: Array, context: Context) -> float:
    """Compute the fitness where a state or signal has a mass near underflow, and could invade.

    Each row and each column is rescaled by its own maximum entry.
    """
    w, shape, scratch = context
    states, signals = shape[0], shape[1]
    state_max, state_mass, signal_max, signal_mass = scratch[0], scratch[1], scratch[2], scratch[3]
    for i in range(states):
        state_max[i], state_mass[i] = _compute_max_and_scaled_mass(logs, i * signals, 1, signals)
    for j in range(signals):
        signal_max[j], signal_mass[j] = _compute_max_and_scaled_mass(logs, j, signals, states)
    potential = 0.0
    for edge in range(w.size):
        if logs[edge] > -np.inf:
            i, j = divmod(edge, signals)
            lower, upper = state_max[i], signal_max[j]
            if lower > upper:  # subtracting the lower first loses no digits
                lower, upper = upper, lower
            exponent = logs[edge] - lower - upper
            if exponent > _MAX_LOG_EFFICIENCY:
                exponent = _MAX_LOG_EFFICIENCY
            entry = math.exp(exponent)
            fitness[edge] = w[edge] * compute_entry_efficiency(entry, state_mass[i], signal_mass[j])
            potential += math.exp(logs[edge]) * fitness[edge]
    return potential


@kernel(_nrt=False)
def _compute_max_and_scaled_mass(
    logs: Array, first: int, stride: int, count: int
) -> tuple[float, float]:
    """Return the maximum of a strided slice of `logs`, and its mass relative to that entry."""
    max_log, mass = -np.inf, 0.0
    for index in range(count):
        if logs[first + index * stride] > max_log:
            max_log = logs[first + index * stride]
    for index in range(count):
        mass += math.exp(logs[first + index * stride] - max_log)
    return max_log, mass
