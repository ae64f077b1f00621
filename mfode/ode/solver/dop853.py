"""A compiled integration loop for scipy's DOP853 scheme.

The tableau, the error estimate and the interpolant are scipy's. The loop around them is not,
for three reasons. It costs microseconds a start. It takes steps too short to change the time, which
a state of near-zero mass needs when it invades late. And it stops stepping at a rest point.

The right-hand side is called through its address, so one cached compilation serves every system.
"""

import functools
import math
from typing import Any, NamedTuple

import numba
import numpy as np

from mfode.base.jit import kernel
from mfode.model.formulas import Array
from mfode.ode.solver.system import Context, System
from mfode.ode.solver.vector_math import combine_rows, select_max_abs

_MACHINE_EPSILON = float(np.finfo(float).eps)
# The rounding error of a rate, relative to the speed.
_RATE_NOISE = 128 * _MACHINE_EPSILON
# Well inside the scheme's region of stability, so that a solution converges to the last digit.
_MAX_STEP = 4.0
# Stage 12 is the rate at the end of the step. Three more serve the interpolant alone.
_END_STAGE, _STAGE_COUNT = 12, 16
_INTERPOLANT_TERMS = 7


class SolverWorkspace(NamedTuple):
    """A system, the scheme's coefficients, and the buffers for one start."""

    rates: Any
    context: Context
    min_error_scale: float  # 0 for logarithms
    tableau: Array
    error_weights: Array
    interpolant: Array
    stages: Array
    # The interpolant at one time, as weights of its terms and then of the stages.
    interpolation_weights: Array
    increment: Array
    trial: Array
    weights: Array  # 1 / (the size against which each coordinate's error is measured)


def call_with_workspace(function: Any, system: System, states: Array, *arguments: Any) -> Any:
    """Call `function`, `integrate_starts` or `evaluate_rates`, with a new workspace."""
    size = states.shape[1]
    workspace = SolverWorkspace(
        system.rates,
        system.make_context(),
        system.min_error_scale or 0.0,
        *_load_coefficients(),
        np.empty((_STAGE_COUNT, size)),
        np.empty((2, _STAGE_COUNT)),
        *np.ones((3, size)),
    )
    workspace_type = _get_workspace_type()
    system.rates.compile(workspace_type[0].signature)
    # Left to infer the types, numba would compile anew for each right-hand side, and never cache.
    signature = (workspace_type, *map(numba.typeof, (states, *arguments)))
    return function.compile(signature)(workspace, states, *arguments)


@functools.cache
def _get_workspace_type() -> Any:
    """Return the numba type of every workspace, which holds only the signature of `rates`."""
    number, vector, matrix = numba.float64, numba.float64[::1], numba.float64[:, ::1]
    context = numba.typeof(System(None).make_context())
    rates = numba.types.FunctionType(number(vector, vector, context))
    return numba.types.NamedTuple(
        [rates, context, number, *[matrix] * 5, *[vector] * 3], SolverWorkspace
    )


@functools.cache
def _load_coefficients() -> tuple[Array, Array, Array]:
    from scipy.integrate import DOP853

    tableau = np.zeros((_STAGE_COUNT, _STAGE_COUNT))
    tableau[:_END_STAGE, :_END_STAGE], tableau[_END_STAGE, :_END_STAGE] = DOP853.A, DOP853.B
    tableau[_END_STAGE + 1 :] = DOP853.A_EXTRA
    # The interpolant's terms, each as a combination of the stages.
    first, last = np.eye(_STAGE_COUNT)[[0, _END_STAGE]]
    step_weights = tableau[_END_STAGE]
    interpolant = np.vstack(
        [step_weights, first - step_weights, 2 * step_weights - first - last, DOP853.D]
    )
    return tableau, np.array([DOP853.E5, DOP853.E3]), interpolant


@kernel(_nrt=False)
def evaluate_rates(workspace: SolverWorkspace, states: Array, rates: Array, speeds: Array) -> None:
    """Fill in the rates and the speed at each row of `states`."""
    for start in range(len(states)):
        speeds[start] = workspace.rates(states[start], rates[start], workspace.context)


@kernel(_nrt=False)
def integrate_starts(
    workspace: SolverWorkspace,
    starts: Array,
    times: Array,
    tolerance: float,
    min_growth: float,
    max_steps: int,
    states: Array,
    stop: Array,
) -> bool:
    """Fill in `states` ``[start, time, coordinate]``, overwriting `starts`.

    Return whether every start reached the last time within `max_steps`, with ``stop[0]`` unset.
    """
    stages = workspace.stages
    for start in range(len(starts)):
        state, trajectory = starts[start], states[start]
        speed = workspace.rates(state, stages[0], workspace.context)
        step = 0.2 / (
            speed
            + (
                0
                if workspace.min_error_scale
                else _compute_weighted_norm(stages[0], workspace.weights)
            )
        )
        time, filled_count, step_count = 0.0, 0, 0
        while filled_count < len(times):
            step_count += 1
            if step_count > max_steps or stop[0]:
                return False
            if step * speed > _MAX_STEP:
                step = _MAX_STEP / speed
            end_speed = _evaluate_stages(state, step, 1, _END_STAGE + 1, workspace.trial, workspace)
            if workspace.min_error_scale:
                for index in range(len(state)):
                    size = max(
                        abs(state[index]), abs(workspace.trial[index]), workspace.min_error_scale
                    )
                    workspace.weights[index] = 1 / size
            change = _compute_weighted_distance(stages[_END_STAGE], stages[0], workspace.weights)
            # Near a saddle a small deviation decides the solution, so it scales the tolerance.
            deviation = (
                step
                * change
                / (
                    _estimate_step_growth(change, min_growth, workspace) ** 2
                    if min_growth < 1
                    else 1
                )
            )
            deviation = deviation if deviation < 1 else 1.0
            error_ratio = (
                step
                * _estimate_error_rate(workspace)
                / (tolerance * deviation + 4 * _MACHINE_EPSILON)
            )
            if error_ratio <= 1:  # false for NaN, when a trial step has overflowed
                if times[filled_count] <= time + step:
                    filled_count = _interpolate_step(
                        state, time, step, times, trajectory, filled_count, workspace
                    )
                for index in range(len(state)):
                    state[index] = workspace.trial[index]
                    stages[0, index] = stages[_END_STAGE, index]
                time, speed = time + step, end_speed
                noise = _RATE_NOISE * speed
                if change <= noise and _extrapolate_linearly(
                    state, time, noise, times, trajectory, filled_count, workspace
                ):
                    break
            factor = 0.85 / math.sqrt(math.sqrt(math.sqrt(error_ratio)))
            step *= 5.0 if factor > 5 else factor if factor > 0.2 else 0.2
    return True


@kernel(_nrt=False)
def _evaluate_stages(
    state: Array, step: float, first: int, last: int, point: Array, workspace: SolverWorkspace
) -> float:
    """Evaluate the stages from `first` up to `last`. Return the speed at the final `point`."""
    speed = 0.0
    for stage in range(first, last):
        combine_rows(workspace.tableau[stage], stage, workspace.stages, point, state, step)
        speed = workspace.rates(point, workspace.stages[stage], workspace.context)
    return speed


@kernel(_nrt=False)
def _estimate_error_rate(workspace: SolverWorkspace) -> float:
    """Return DOP853's estimate of the error per unit of step, in the worst coordinate."""
    combine_rows(workspace.error_weights[0], _END_STAGE + 1, workspace.stages, workspace.increment)
    fifth = _compute_weighted_norm(workspace.increment, workspace.weights)
    combine_rows(workspace.error_weights[1], _END_STAGE + 1, workspace.stages, workspace.increment)
    third = _compute_weighted_norm(workspace.increment, workspace.weights)
    return 0.0 if fifth == 0 else fifth / math.sqrt(1 + (0.1 * third / fifth) ** 2)


@kernel(_nrt=False)
def _estimate_step_growth(change: float, min_growth: float, workspace: SolverWorkspace) -> float:
    """Estimate hλ, clamped to [min_growth, 1], for a deviation δ that grows at the rate λ.

    Over the step h the rates `change` by hλ²δ, and their mean is off their midpoint by h²λ³δ/12.
    """
    combine_rows(workspace.interpolant[2], _END_STAGE + 1, workspace.stages, workspace.increment)
    growth = 6 * _compute_weighted_norm(workspace.increment, workspace.weights) / change
    return max(growth, min_growth) if growth < 1 else 1.0


@kernel(_nrt=False)
def _interpolate_step(
    state: Array,
    time: float,
    step: float,
    times: Array,
    trajectory: Array,
    filled_count: int,
    workspace: SolverWorkspace,
) -> int:
    """Fill in `trajectory` at the times within this step, and return the new `filled_count`."""
    _evaluate_stages(state, step, _END_STAGE + 1, _STAGE_COUNT, workspace.increment, workspace)
    term_weights = workspace.interpolation_weights[0]
    stage_weights = workspace.interpolation_weights[1]
    while filled_count < len(times) and times[filled_count] <= time + step:
        fraction, weight = (times[filled_count] - time) / step, 1.0
        for term in range(_INTERPOLANT_TERMS):
            weight *= 1 - fraction if term % 2 else fraction
            term_weights[term] = weight
        combine_rows(term_weights, _INTERPOLANT_TERMS, workspace.interpolant, stage_weights)
        combine_rows(
            stage_weights, _STAGE_COUNT, workspace.stages, trajectory[filled_count], state, step
        )
        filled_count += 1
    return filled_count


@kernel(_nrt=False)
def _extrapolate_linearly(
    state: Array,
    time: float,
    noise: float,
    times: Array,
    trajectory: Array,
    filled_count: int,
    workspace: SolverWorkspace,
) -> bool:
    """Fill in the rest of `trajectory` along a line, if the rates will not change again.

    At rest each coordinate follows a line, as does the logarithm of a share that decays at a
    constant rate. The rates at the last time show whether a negligible coordinate would regrow.
    """
    rates, drift, final_rates = workspace.stages[0], workspace.increment, workspace.stages[1]
    for index in range(len(state)):
        drift[index] = rates[index] if abs(rates[index]) * workspace.weights[index] > noise else 0.0
        workspace.trial[index] = state[index] + (times[-1] - time) * drift[index]
        if workspace.min_error_scale:
            workspace.weights[index] = min(
                workspace.weights[index], 1 / abs(workspace.trial[index])
            )
    final_speed = workspace.rates(workspace.trial, final_rates, workspace.context)
    # In the middle of a blow-up the present noise is enormous, and would hide any difference.
    noise = min(noise, _RATE_NOISE * final_speed)
    if not _compute_weighted_distance(final_rates, rates, workspace.weights) <= noise:
        return False
    for time_index in range(filled_count, len(times)):
        for index in range(len(state)):
            trajectory[time_index, index] = state[index] + (times[time_index] - time) * drift[index]
    return True


@kernel(_nrt=False)
def _compute_weighted_norm(values: Array, weights: Array) -> float:
    """Return the maximum weighted absolute value, or NaN if there is one."""
    norm = 0.0
    for index in range(len(values)):
        norm = select_max_abs(norm, values[index] * weights[index])
    return norm


@kernel(_nrt=False)
def _compute_weighted_distance(first: Array, second: Array, weights: Array) -> float:
    """Return the maximum weighted absolute difference, or NaN if there is one."""
    norm = 0.0
    for index in range(len(first)):
        norm = select_max_abs(norm, (first[index] - second[index]) * weights[index])
    return norm
