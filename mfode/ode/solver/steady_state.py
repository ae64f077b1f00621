"""Integration of each start until its limit is detected or the horizon is reached."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mfode.base.runtime.progress import show_progress_bar
from mfode.model.formulas import Array
from mfode.ode.solver.integrator import compute_rates, integrate_batches
from mfode.ode.solver.system import System

# Only a start this close to a basin boundary could be assigned to the wrong basin.
_TOLERANCE = 1e-7
# Options with nearly equal payoffs diverge slowly, and the steps must resolve that growth rate.
_MIN_GROWTH_PER_STEP = 0.01
_CHECK_TIME_FACTOR = 1.3
_ENTRIES_PER_BLOCK = 2**19

# From states, their rates and the speeds: which starts are settled, and the limit of each.
LimitDetector = Callable[[Array, Array, Array], tuple[Array, Array]]


class SettlingProblem(NamedTuple):
    """The arguments of `find_limits` that depend on the dynamics."""

    system: System
    detect_limits: LimitDetector
    fill_value: Array
    first_check_time: float


def find_limits(
    system: System,
    starts: Array,
    detect_limits: LimitDetector,
    fill_value: Array,
    first_check_time: float,
    horizon: float,
    workers: int | None,
) -> tuple[Array, Array]:
    """Return whether each start ``[start, coordinate]`` settled, and its limit or `fill_value`."""
    settled = np.zeros(len(starts), bool)
    limits = np.repeat(fill_value[None], len(starts), axis=0)
    block_size = max(1, _ENTRIES_PER_BLOCK // starts.shape[1])
    with show_progress_bar("Integrating the starts", len(starts)) as set_done:
        for first in range(0, len(starts), block_size):
            states = starts[first : first + block_size]
            pending = first + np.arange(len(states))
            time, check_time = 0.0, first_check_time
            while len(pending) and time < horizon:
                interval = np.array([min(check_time, horizon) - time])
                trajectory = integrate_batches(
                    system, states, interval, _TOLERANCE, workers, min_growth=_MIN_GROWTH_PER_STEP
                )
                states = trajectory[:, 0]
                time, check_time = check_time, check_time * _CHECK_TIME_FACTOR
                is_settled, detected_limits = detect_limits(states, *compute_rates(system, states))
                settled[pending[is_settled]] = True
                limits[pending[is_settled]] = detected_limits[is_settled]
                states, pending = states[~is_settled], pending[~is_settled]
                set_done(min(first + block_size, len(starts)) - len(pending))
    return settled, limits
