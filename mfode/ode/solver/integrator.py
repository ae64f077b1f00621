"""Integration of many starts on several threads. No start's result depends on the others."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mfode.base.runtime.executor import Control, call_on_thread, resolve_worker_count, run_tasks
from mfode.base.runtime.progress import show_progress_bar
from mfode.errors import LimitError
from mfode.model.formulas import Array
from mfode.ode import inputs
from mfode.ode.solver.dop853 import call_with_workspace, evaluate_rates, integrate_starts
from mfode.ode.solver.system import System

# Steps × coordinates for one start: about ten seconds of work.
MAX_COORDINATE_STEPS = 10**8
_MIN_STEP_LIMIT = 20_000
_ENTRIES_PER_BATCH = 4_096


def solve_system(
    system: System, starts: Array, times: Array, tolerance: float = 1e-9, workers: int | None = None
) -> Array:
    """Integrate `starts` ``[..., coordinate]``, validating `tolerance` and showing progress."""
    # Doubles can achieve these tolerances, and the error estimate remains valid.
    tolerance = inputs.to_number(tolerance, "tolerance", 1e-13, 1e-3)
    flat = starts.reshape(-1, starts.shape[-1])
    with show_progress_bar("Integrating", len(flat)) as set_done:
        states = integrate_batches(system, flat, times, tolerance, workers, set_done)
    return states.reshape(*starts.shape[:-1], *states.shape[1:])


def compute_rates(system: System, states: Array) -> tuple[Array, Array]:
    """Return the derivatives of `states` ``[start, coordinate]``, and the speed at each."""
    states = np.ascontiguousarray(states)
    rates, speeds = np.empty_like(states), np.empty(len(states))
    call_on_thread(call_with_workspace, evaluate_rates, system, states, rates, speeds)
    return rates, speeds


def integrate_batches(
    system: System,
    starts: Array,
    times: Array,
    tolerance: float,
    workers: int | None,
    set_done: Callable[[float], None] = lambda starts_done: None,
    min_growth: float = 1.0,
) -> Array:
    """Return the states ``[start, time, coordinate]`` at sorted `times`, from `starts` at time 0.

    A step's error is held below `tolerance` times the deviation from the nearest equilibrium.
    A deviation that grows by less than the fraction `min_growth` in a step is underestimated,
    which costs steps and adds accuracy.
    """
    start_count, coordinate_count = starts.shape
    max_steps = max(_MIN_STEP_LIMIT, MAX_COORDINATE_STEPS // coordinate_count)
    batch_size = max(1, _ENTRIES_PER_BATCH // coordinate_count)
    states = np.empty((start_count, len(times), coordinate_count))
    times = np.array(times, float)
    completed_counts: list[int] = []

    def integrate_batch(first: int, control: Control) -> int:
        batch = np.array(starts[first : first + batch_size], float, order="C")
        trajectories = states[first : first + batch_size]
        settings = times, tolerance, min_growth, max_steps
        if not call_with_workspace(
            integrate_starts, system, batch, *settings, trajectories, control
        ):
            raise LimitError(
                f"a solution had not converged after {max_steps:,} steps; request an earlier end"
            )
        return len(batch)

    run_tasks(
        ((first, partial(integrate_batch, first)) for first in range(0, start_count, batch_size)),
        resolve_worker_count(workers),
        on_result=lambda first, completed_count: completed_counts.append(completed_count),
        on_progress=lambda in_progress: set_done(sum(completed_counts)),
    )
    return states
